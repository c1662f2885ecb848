# SPDX-License-Identifier: GPL-2.0
"""The host trusts no target."""

import contextlib
import ctypes
import errno
import os
import re
import secrets
import signal
import struct
import time

import pytest

from lab.elf import build_id, cache_entry, unique_copy
from lab.perf import hottest
from peers import machine, records, wire
from peers.machine import Program
from peers.target import Target, connect
from peers.wire import Refused, Type
from vm.wait import wait_until

CLOCK = ("-e", "cpu-clock")
ESCAPES = "\x1b]0;title\x07\x9b2J\r"
MB = 1 << 20
IN_OPEN = 0x20


def assert_whole(host, receiver, samples=10):
    assert receiver.wait().summary.samples == samples
    found = host.data().samples()
    assert (len(found), hottest(found)[0]) == (samples, "spin_loop")


def files_under(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def test_a_simulated_target_is_recorded(host):
    receiver = host.receive(*CLOCK)
    assert Target().record().verdict == ""
    assert_whole(host, receiver)
    assert "hostname : simulated" in host.data().header()


def test_strangers_are_dropped_and_a_recording_goes_on(host):
    def pester():
        for junk in (b"SSH-2.0-OpenSSH_9.2\r\n", secrets.token_bytes(4096),
                     wire.HELLO.pack(wire.MAGIC, 0, 0, 0, b"", b"", b""),
                     wire.HELLO.pack(wire.MAGIC, 1, wire.HELLO_HOST, 0, b"", b"", b"")):
            with contextlib.closing(connect()) as stranger:
                stranger.write(junk)
                assert len(stranger.until_hangup()) <= wire.HELLO.size

    receiver = host.receive(*CLOCK)
    pester()
    connect().close()
    # One that stays silent must not keep the target out.
    with contextlib.closing(connect()):
        target = Target().call().wait_until_running()
    pester()
    target.send_samples(10)
    target.finish()
    assert_whole(host, receiver)


def test_a_newer_target_is_recorded(host):
    def with_extras(kind):
        def hook(payload):
            target.link.send(wire.FUTURE_NOTICE, b"skip me", wire.FRAME_OPTIONAL)
            return target.reply(kind, payload) + bytes(64)
        return hook

    receiver = host.receive(*CLOCK)
    target = Target(version=wire.VERSION + 7, caps=wire.CAP_SPLICE | 1 << 31,
                    hooks={kind: with_extras(kind) for kind in (Type.INFO, Type.RUNNING)})
    target.record()
    assert_whole(host, receiver)


def test_a_big_endian_target_is_told_apart(host):
    receiver = host.receive(*CLOCK)
    link = connect()
    link.write(wire.HELLO.pack(wire.MAGIC, wire.VERSION, wire.HELLO_BIG_ENDIAN, 0, bytes(32),
                               wire.NO_ID, wire.NO_ID))
    wait_until(lambda: "both sides must be little-endian" in receiver.stderr, "the reason")
    link.close()


def test_with_a_key_only_its_holder_is_recorded(host):
    key = secrets.token_bytes(32)
    (host.folder / "key").write_text(key.hex())
    receiver = host.receive("--keyfile", "key", *CLOCK)
    for other in (None, secrets.token_bytes(32)):
        stranger = Target(key=other).call()
        stranger.wait_until_ended()
        assert stranger.asked == []
    Target(key=key).record()
    assert_whole(host, receiver)
    assert "has no key" in receiver.stderr and "different key" in receiver.stderr


def test_an_altered_frame_is_not_obeyed(host):
    key = secrets.token_bytes(32)
    (host.folder / "key").write_text(key.hex())
    receiver = host.receive("--keyfile", "key", "--resume-timeout", "0.1", *CLOCK)
    target = Target(key=key).call().wait_until_running()
    frame = bytearray(target.link.frame(Type.STATE, bytes(wire.STATE.size)))
    frame[wire.FRAME.size] = wire.STATE_ENDING
    target.link.write(frame)
    assert "altered" in receiver.wait(1).stderr
    assert Type.STOP not in target.asked


def data(target, payload, skip=0):
    return wire.frame(Type.DATA, wire.POSITION.pack(0, target.sent[0] + skip) + payload)


def resized(record, size):
    return record[:6] + struct.pack("<H", size) + record[8:]


BAD_FRAMES = {
    "data without a position": lambda target: wire.frame(Type.DATA, bytes(8)),
    "data longer than a ring": lambda target: wire.FRAME.pack(2**32 - 1, Type.DATA, 0) + bytes(16),
    "a gap": lambda target: data(target, target.sample(), skip=8),
    "a repeat": lambda target: data(target, target.sample(), skip=-len(target.sample())),
    "no such ring": lambda target: wire.frame(Type.DATA,
                                              wire.POSITION.pack(2**32 - 1, 0) + target.sample()),
    "a record of size 0": lambda target: data(target, resized(target.sample(), 0)),
    "a record of size 4": lambda target: data(target, resized(target.sample(), 4)),
    "an odd size": lambda target: data(target, resized(target.sample(), 27)[:27]),
    "a record beyond its frame": lambda target: data(target, resized(target.sample(), 0xfff8)),
    "half a header": lambda target: data(target, bytes(4)),
    "an empty sample": lambda target: data(target, records.record(records.SAMPLE, b"")),
    "a short sample": lambda target: data(
        target, records.record(records.SAMPLE, target.sample()[8:-8])),
    "a sample of no event": lambda target: data(
        target, records.record(records.SAMPLE, wire.VALUE.pack(999) + target.sample()[16:])),
    "a throttle of no event": lambda target: data(
        target, records.record(records.THROTTLE, wire.VALUE.pack(999) * 6)),
    "a loss with no count": lambda target: data(
        target, target.tracked(records.record(records.LOST_SAMPLES, b""), machine.PID)),
    "an endless call chain": lambda target: data(
        target, target.sample()[:-24] + wire.VALUE.pack(2**61) + bytes(16)),
    "an empty map": lambda target: data(target, records.record(records.MMAP2, b"")),
    "an endless name": lambda target: data(target, records.record(records.MMAP2, b"x" * 256)),
    # perf takes records from 64 up as the file's own, and 66 says that a payload follows.
    "a record of the file's own": lambda target: data(target,
                                                      records.record(66, wire.VALUE.pack(MB))),
    "a round ahead of the data": lambda target: wire.frame(
        Type.ROUND, wire.VALUE.pack(1) + wire.positions({0: 1 << 40})),
    "a short state": lambda target: wire.frame(Type.STATE, bytes(4)),
    "an unknown frame": lambda target: wire.frame(wire.FUTURE_NOTICE, b""),
    "answers to nothing": lambda target: wire.frame(Type.FILE, b"x") * 8,
}


@pytest.mark.parametrize("fault", BAD_FRAMES)
def test_a_bad_frame_ends_the_recording_and_spares_the_file(host, fault):
    receiver = host.receive(*CLOCK, *["-g"] * ("call chain" in fault))
    target = Target().call().wait_until_running()
    target.send_samples(10)
    target.link.write(BAD_FRAMES[fault](target))
    with contextlib.suppress(OSError):
        target.finish()
    assert "protocol" in receiver.wait(1).stderr
    assert len(host.data().samples()) == 10


@pytest.mark.parametrize("kind", [Type.INFO, Type.OPEN, Type.CLOCK], ids=lambda kind: kind.name)
def test_a_short_reply_in_the_set_up_drops_the_target(host, kind):
    receiver = host.receive(*CLOCK)
    Target(hooks={kind: lambda _: bytes(4)}).call().wait_until_ended()
    Target().record()
    assert_whole(host, receiver)
    assert "protocol" in receiver.stderr


DONE = wire.CURSOR.pack(0, 0, wire.WALK_DONE, 0, 0, 0)
BAD_WALKS = {
    "no cursor": bytes(8),
    "a record of size 0": DONE + resized(records.task(1, "init"), 0),
    "an endless name": DONE + records.record(records.COMM, b"x" * 24),
}


@pytest.mark.parametrize("fault", BAD_WALKS)
def test_a_bad_walk_ends_the_recording(host, fault):
    receiver = host.receive(*CLOCK)
    target = Target(hooks={Type.WALK: lambda _: BAD_WALKS[fault]}).call()
    assert "protocol" in receiver.wait(1).stderr
    assert Type.RUNNING not in target.asked
    assert "hostname : simulated" in host.data().header()


def test_a_bad_reply_at_the_end_spares_the_file(host):
    receiver = host.receive(*CLOCK)
    Target(hooks={Type.COUNTS: lambda _: b""}).record()
    assert "protocol" in receiver.wait(1).stderr
    assert len(host.data().samples()) == 10


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


# For each option, what it adds to the end of a sample: whole, and with a wrong length.
SAMPLE_ENDS = {
    "-b": (words(1, 7, 8, 0), words(2, 7, 8, 0)),
    "--call-graph=dwarf": (words(0, 0, 0, 16, 7, 7, 16, 0), words(0, 0, 0, 16, 7, 7, 24, 0)),
    "-d": (words(0, 0), words(0)),
}


@pytest.mark.parametrize("option", SAMPLE_ENDS)
def test_a_sample_is_checked_to_its_last_field(host, option):
    receiver = host.receive(option, "--sample-cpu", "-c", "1000", *CLOCK)
    target = Target().call().wait_until_running()
    start = words(1, machine.hot_address(), machine.PID << 32 | machine.PID, 1, 0)
    for end in SAMPLE_ENDS[option]:
        with contextlib.suppress(OSError):
            target.send_data(records.record(records.SAMPLE, start + end, records.MISC_USER))
    assert "protocol" in receiver.wait(1).stderr
    assert host.data().records()["SAMPLE"] == 1


def be_rejected(target):
    """A receiver waits for a second try, which busybox's insmod makes."""
    for _ in range(2):
        target.call().wait_until_ended()


@pytest.mark.parametrize("option", ["-o", "--output", "--serve", "--symfs", "--keyfile"])
def test_a_target_names_no_path(host, option):
    planted = host.folder / "planted"
    receiver = host.receive()
    target = Target(options=("cpu-clock", "", "", f"{option} {planted}"))
    be_rejected(target)
    assert receiver.wait(None).popen.returncode in (1, 2)
    assert option in target.verdict and option in receiver.stderr
    assert not planted.exists()


@pytest.mark.parametrize("path", ["/../escaped", "/../../escaped", "/opt/../../../escaped",
                                  "../../escaped", "/opt/../..", "/.build-id/../../escaped"])
def test_a_file_name_stays_inside_the_cache(host, path):
    receiver = host.receive(*CLOCK)
    Target(program=Program(path=path)).record()
    receiver.wait()
    assert [entry.name for entry in host.home.iterdir()] == [".debug"]
    assert set(host.folder.iterdir()) == {host.home, host.folder / "perf.data"}


def test_a_file_name_opens_nothing_that_the_hosts_kernel_makes(host):
    def is_opened(path):
        libc = ctypes.CDLL(None)
        with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
            assert libc.inotify_add_watch(events.fileno(), os.fsencode(path), IN_OPEN) >= 0
            receiver = host.receive(*CLOCK)
            Target(program=Program(path=str(path), build_id=secrets.token_bytes(20))).record()
            receiver.wait()
            return bool(events.read(4096))

    (host.folder / "plain").write_text("text")
    (host.folder / "link").symlink_to(f"/proc/{os.getpid()}/limits")
    assert is_opened(host.folder / "plain")
    assert not is_opened(host.folder / "link")


@pytest.mark.parametrize("content", ["another build", "no ELF file"])
def test_a_file_with_another_build_id_is_not_cached(host, content):
    claimed = secrets.token_bytes(20)
    served = Program().content if content == "another build" else b"#!/bin/sh\n" + claimed
    receiver = host.receive(*CLOCK)
    target = Target(program=Program(content=served, build_id=claimed)).record()
    assert target.bytes_read
    assert target.program.path in receiver.wait().stderr
    assert not cache_entry(host.home, claimed.hex()).exists()
    assert served not in [path.read_bytes() for path in files_under(host.home)]


def test_an_entry_of_the_cache_is_never_replaced(host):
    honest = unique_copy(host, "spin")
    forged = honest.read_bytes().replace(b"spin_loop", b"fake_loop")
    for program, name in ((Program(content=honest.read_bytes()), "spin_loop"),
                          (Program(content=forged), "fake_loop"),
                          (Program(content=forged, path="/opt/elsewhere"), "fake_loop"),
                          (Program(content=honest.read_bytes()), "spin_loop")):
        receiver = host.receive(*CLOCK)
        Target(program=program).record()
        receiver.wait()
        assert hottest(host.data().samples())[0] == name
        assert cache_entry(host.home, build_id(honest)).read_bytes() == honest.read_bytes()


def with_address(sample, ip):
    return sample[:16] + wire.VALUE.pack(ip) + sample[24:]


def test_a_sample_in_the_first_page_fetches_nothing(host):
    receiver = host.receive(*CLOCK)
    target = Target().call().wait_until_running()
    target.send_data(with_address(target.sample(), 8))
    target.finish()
    assert receiver.wait().summary.samples == 1
    assert not cache_entry(host.home, target.program.build_id.hex()).exists()


@pytest.mark.parametrize("order", [(0, 40, 5), (5, 0, 40), (40, 5, 0)])
def test_a_caller_is_fetched_in_whatever_order_the_rings_come(host, order):
    """The file is mapped at 20 ms, so only the call chain at 40 ms is in it."""
    receiver = host.receive(*CLOCK, "-g")
    target = Target(hooks={Type.WALK: lambda _: wire.CURSOR.pack(0, 0, wire.WALK_DONE, 0, 0, 0)
                           + records.task(machine.PID, "spin")}).call().wait_until_running()
    program, start = target.program, time.monotonic_ns()
    mapped = records.mapping(machine.PID, machine.MAP_START, MB, program.build_id, program.path)
    target.send_data(target.tracked(mapped, machine.PID, start + 20 * 10**6) + b"".join(
        with_address(target.sample(when=start + ms * 10**6), 1 << 40) for ms in order))
    target.finish()
    receiver.wait()
    assert cache_entry(host.home, program.build_id.hex()).exists()


def test_a_cut_after_ctrl_c_is_resumed(host):
    receiver = host.receive(*CLOCK)
    target = Target(hooks={Type.STOP: lambda _: None}).call().wait_until_running()
    target.send_samples(10)
    target.wait_until_acked()
    receiver.signal(signal.SIGINT)
    wait_until(lambda: Type.STOP in target.asked, "the stop")
    target.hooks.clear()
    target.cut_and_resume()
    assert_whole(host, receiver)


def test_an_empty_file_does_not_lend_its_mode(host):
    path = host.folder / "perf.data"
    path.touch()
    path.chmod(0o666)
    receiver = host.receive(*CLOCK)
    Target().record()
    assert_whole(host, receiver)
    assert path.stat().st_mode & 0o777 == 0o600
    assert not path.with_suffix(".data.old").exists()


def test_a_symbols_name_has_no_control_character(host):
    receiver = host.receive(*CLOCK)
    names = machine.KALLSYMS.replace(b"simulated_idle", b"a\x1bb\xc2\x9bc")
    Target(hooks={Type.KALLSYMS: lambda _: wire.VALUE.pack(0) + names}).record()
    receiver.wait()
    assert any(b"a?b??c" in path.read_bytes() for path in files_under(host.home))


def refuse_with_escapes(_):
    raise Refused(errno.EACCES, f"no{ESCAPES}")


@pytest.mark.parametrize("traits, status", [
    ({"hostname": ESCAPES, "hooks": {Type.HOLD: refuse_with_escapes}}, 0),
    ({"hooks": {Type.OPEN: refuse_with_escapes}}, 1),
    ({"options": (f"event{ESCAPES}", "", "", "")}, 2),
    ({"options": ("", "", "", f"'--option{ESCAPES}'")}, 2),
], ids=["names", "refusal", "event", "option"])
def test_control_characters_never_reach_the_terminal(host, traits, status):
    with open(host.folder / "terminal", "wb") as terminal:
        receiver = host.receive("-v", stdout=terminal, stderr=terminal)
    target = Target(program=Program(comm=ESCAPES, path=f"/opt/{ESCAPES}"), **traits)
    be_rejected(target) if status else target.record()
    receiver.wait(status)
    shown = (host.folder / "terminal").read_bytes().decode()
    assert "\\x1b" in shown
    assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f]", shown)
