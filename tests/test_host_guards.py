# SPDX-License-Identifier: GPL-2.0
"""The host trusts no target."""

import contextlib
import errno
import re
import secrets
import signal
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import numbered
from harness.elf import build_id, cache_entry, unique_copy
from harness.perf import hottest
from peers import machine, records, wire
from peers.machine import Program
from peers.target import Target, connect
from peers.wire import Refused, Type
from vm.network import DEST
from vm.wait import wait_until

CLOCK = ("-e", "cpu-clock")
ESCAPES = "\x1b]0;title\x07\x9b2J\r"
MB = 1 << 20


def assert_whole(host, receiver, samples=10):
    assert receiver.wait().summary.samples == samples
    found = host.data().samples()
    assert (len(found), hottest(found)[0]) == (samples, "spin_loop")


def files_under(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.quick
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


def frame(kind, payload):
    return wire.FRAME.pack(len(payload), kind, 0) + payload


def data(target, payload, ring=0, skip=0):
    return frame(Type.DATA, wire.POSITION.pack(ring, target.sent[0] + skip) + payload)


def resized(record, size):
    return record[:6] + struct.pack("<H", size) + record[8:]


BAD_FRAMES = {
    "data without a position": lambda target: frame(Type.DATA, bytes(8)),
    "data longer than a ring": lambda target: wire.FRAME.pack(2**32 - 1, Type.DATA, 0) + bytes(16),
    "a gap": lambda target: data(target, target.sample(), skip=8),
    "a repeat": lambda target: data(target, target.sample(), skip=-len(target.sample())),
    "no such ring": lambda target: frame(Type.DATA,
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
    "an endless call chain": lambda target: data(
        target, target.sample()[:-24] + wire.VALUE.pack(2**61) + bytes(16)),
    "an empty map": lambda target: data(target, records.record(records.MMAP2, b"")),
    "an endless name": lambda target: data(target, records.record(records.MMAP2, b"x" * 256)),
    # perf takes records from 64 up as the file's own, and 66 says that a payload follows.
    "a record of the file's own": lambda target: data(target,
                                                      records.record(66, wire.VALUE.pack(MB))),
    "a round ahead of the data": lambda target: frame(
        Type.ROUND, wire.VALUE.pack(1) + wire.positions({0: 1 << 40})),
    "a short state": lambda target: frame(Type.STATE, bytes(4)),
    "an unknown frame": lambda target: frame(wire.FUTURE_NOTICE, b""),
    "answers to nothing": lambda target: frame(Type.FILE, b"x") * 8,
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


DONE = wire.CURSOR.pack(0, 0, wire.WALK_DONE, 0, 0, 0)
BAD_REPLIES = {
    "no ids": (Type.OPEN, b""),
    "a short clock": (Type.CLOCK, bytes(4)),
    "no cursor": (Type.WALK, bytes(8)),
    "a task record of size 0": (Type.WALK, DONE + resized(records.task(1, "init"), 0)),
    "an endless task name": (Type.WALK, DONE + records.record(records.COMM, b"x" * 24)),
}


@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_a_bad_reply_in_the_set_up_drops_the_target(host, fault):
    kind, reply = BAD_REPLIES[fault]
    receiver = host.receive(*CLOCK)
    Target(hooks={kind: lambda _: reply}).call().wait_until_ended()
    Target().record()
    assert_whole(host, receiver)
    assert "protocol" in receiver.stderr


def test_a_bad_reply_at_the_end_spares_the_file(host):
    receiver = host.receive(*CLOCK)
    Target(hooks={Type.COUNTS: lambda _: b""}).record()
    assert "protocol" in receiver.wait(1).stderr
    assert len(host.data().samples()) == 10


@pytest.mark.parametrize("option", ["-o", "--output", "--serve", "--symfs", "--keyfile"])
def test_a_target_names_no_path(host, option):
    planted = host.folder / "planted"
    receiver = host.receive()
    target = Target(options=("cpu-clock", "", "", f"{option} {planted}")).call()
    target.wait_until_ended()
    assert receiver.wait(None).popen.returncode in (1, 2)
    assert option in target.verdict and option in receiver.stderr
    assert Type.OPEN not in target.asked
    assert not planted.exists()


@pytest.mark.parametrize("path", ["/../escaped", "/../../escaped", "/opt/../../../escaped",
                                  "../../escaped", "/opt/../..", "/.build-id/../../escaped"])
def test_a_file_name_stays_inside_the_cache(host, path):
    receiver = host.receive(*CLOCK)
    Target(program=Program(path=path)).record()
    receiver.wait()
    assert [entry.name for entry in host.home.iterdir()] == [".debug"]
    assert set(host.folder.iterdir()) == {host.home, host.folder / "perf.data"}


@pytest.mark.parametrize("content", ["another build", "no ELF file"])
def test_a_file_with_another_build_id_is_not_cached(host, content):
    claimed = secrets.token_bytes(20)
    served = Program().content if content == "another build" else b"#!/bin/sh\n" + claimed
    receiver = host.receive(*CLOCK)
    target = Target(program=Program(content=served, build_id=claimed)).record()
    assert Type.READ in target.asked
    assert target.program.path in receiver.wait().stderr
    assert not cache_entry(host.home, claimed.hex()).exists()
    assert served not in [path.read_bytes() for path in files_under(host.home)]


def test_an_entry_of_the_cache_is_never_replaced(host):
    honest = unique_copy(host, "spin")
    forged = honest.read_bytes().replace(b"spin_loop", b"fake_loop")
    for program in (Program(content=honest.read_bytes()), Program(content=forged),
                    Program(content=forged, path="/opt/elsewhere")):
        receiver = host.receive(*CLOCK)
        Target(program=program).record()
        assert_whole(host, receiver)
        assert cache_entry(host.home, build_id(honest)).read_bytes() == honest.read_bytes()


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
    target.call() if status else target.record()
    receiver.wait(status)
    shown = (host.folder / "terminal").read_bytes().decode()
    assert "\\x1b" in shown
    assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f]", shown)


def memory_of(pid, file, name):
    """In bytes; 0 once the process has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        found = re.search(rf"^{name}:\s+(\d+) kB", Path(f"/proc/{pid}/{file}").read_text(), re.M)
        return int(found[1]) << 10 if found else 0
    return 0


def test_a_long_recording_takes_little_memory(host):
    receiver = host.receive("-g", "-m", "4M", *CLOCK)
    target = Target().call().wait_until_running()
    for turn in range(400):
        sample = target.sample(turn % machine.CPUS, depth=57)
        target.send_data(sample * 2048, turn % machine.CPUS)

    peaks = [memory_of(receiver.popen.pid, "status", "VmHWM")]
    target.finish()
    wait_until(lambda: peaks.append(memory_of(receiver.popen.pid, "status", "VmHWM"))
               or not receiver.running(), "the end", interval=0.002)
    assert 0 < max(peaks) < 32 * MB
    assert receiver.wait().summary.samples == 400 * 2048
    assert host.data().path.stat().st_size > sum(target.sent) > 380 * MB
    host.data().path.unlink()


def family_of(pid):
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *map(int, children.split())]


def test_two_hundred_targets_at_once(guest, host):
    server = host.receive("--serve", "served")
    options = ("cpu-clock", "", "", "")
    targets = [Target(f"target{number}", options=options).call() for number in range(198)]
    for number, target in enumerate(targets):
        target.wait_until_running().send_samples(1 + number)
    memory = sum(memory_of(pid, "smaps_rollup", "Pss") for pid in family_of(server.popen.pid))
    assert memory < 2 * MB * len(targets)

    # The first is stuck in a request until all the others are done.
    stalled, *others = targets
    stalled.hooks[Type.STOP] = lambda _: None
    stalled.finish()
    wait_until(lambda: Type.STOP in stalled.asked, "the stall")

    for _ in range(2):
        guest.insmod(f"{DEST} events={numbered.EVENT}")
        guest.run("count 1000")
        guest.rmmod()
    for target in others:
        target.finish()
    for target in others:
        target.wait_until_ended()
        assert target.verdict == ""
    stalled.link.send(Type.REPLY)
    stalled.wait_until_ended()
    server.signal(signal.SIGINT)
    server.wait()

    def contents(path):
        samples = host.data(path).samples()
        return samples[0].comm, len(samples), samples[0].symbol == "spin_loop"

    with ThreadPoolExecutor(2) as pool:
        found = sorted(pool.map(contents, files_under(host.folder / "served")))
    assert found == [("app", 1 + number, True) for number in range(198)] + [
        ("count", 1000, False)] * 2
