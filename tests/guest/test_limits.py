# SPDX-License-Identifier: GPL-2.0
"""Each of the target's limits holds, and one step above it gets a refusal that names it."""

import errno
import io
import select
import tarfile

import pytest

from lab.elf import build_id, workload
from lab.shaping import Qdisc
from peers import wire
from peers.host import hold_request, open_request, refusal
from peers.records import Attr
from peers.wire import Hold, Type
from vm.network import GUEST
from vm.wait import wait_until

MAX_SESSIONS = 16
MAX_GREETINGS = 32
MAX_PARAMETER = 1024
PAGE = 4096


@pytest.fixture
def module(guest, module):
    """pytest finds the guest only through this fixture, and not the one that it overrides."""
    module.listen()
    return module


@pytest.fixture
def peer(module):
    recording = module.dial()
    recording.begin()
    return recording


def assert_names(refused, figure):
    assert "limit" in refused.sentence and str(figure) in refused.sentence, refused


def spin_id():
    return bytes.fromhex(build_id(workload("spin")))


@pytest.mark.mini
def test_the_size_of_a_request(guest, peer):
    peer.link.send(wire.FUTURE_REQUEST, bytes(wire.MAX_REQUEST), wire.FRAME_OPTIONAL)
    assert peer.ask(Type.INFO)
    # The header is enough: the module must not wait for the rest.
    peer.stop_heartbeat()
    peer.link.write(wire.FRAME.pack(wire.MAX_REQUEST + 1, Type.META, 0))
    peer.link.until_hangup()
    assert [line for line in guest.module_log() if "limit of 128 KiB" in line]


def test_the_size_of_a_read(peer):
    handle = peer.hold(Hold.PATH, build_id=spin_id(), path="/guest/bin/spin")
    assert peer.ask(Type.READ, wire.READ.pack(handle, 0, wire.MAX_READ))
    assert_names(refusal(peer.ask, Type.READ, wire.READ.pack(handle, 0, wire.MAX_READ + 1)),
                 "256 KiB")


@pytest.mark.mini
def test_the_size_of_a_file(guest, peer):
    guest.run(f"cp /guest/bin/spin /tmp/big; truncate -s {wire.MAX_FILE} /tmp/big")
    handle = peer.hold(Hold.PATH, build_id=spin_id(), path="/tmp/big")
    assert peer.ask(Type.READ, wire.READ.pack(handle, wire.MAX_FILE - 8, 64)) == bytes(8)

    guest.run("echo >> /tmp/big")
    assert_names(refusal(peer.hold, Hold.PATH, build_id=spin_id(), path="/tmp/big"), "4 GiB")
    assert_names(refusal(peer.hold, Hold.AGAIN, address=handle), "4 GiB")
    assert_names(refusal(peer.ask, Type.READ, wire.READ.pack(handle, wire.MAX_FILE + 1, 1)),
                 "4 GiB")


def test_the_size_of_a_ring(peer):
    most = wire.MAX_RING // PAGE
    for pages in (most + 1, 2 * most):
        assert_names(refusal(peer.begin, pages=pages), "1 GiB")
        assert_names(refusal(peer.begin, backward_pages=pages), "1 GiB")

    # Within the limit, but too much for this guest.
    peer.begin(pages=most)
    refused = refusal(peer.open, Attr(period=1000))
    assert (refused.errno, "quarter" in refused.sentence) == (errno.ENOMEM, True)
    peer.begin()
    assert peer.open(Attr(period=1000))


def test_the_time_to_resume(peer):
    peer.begin(resume_ms=wire.MAX_RESUME_MS)
    assert_names(refusal(peer.begin, resume_ms=wire.MAX_RESUME_MS + 1), "one day")
    peer.end()


def test_the_number_of_events(peer):
    requests = [open_request(index, Attr()) for index in range(wire.MAX_EVENTS + 1)]
    peer.ask_many(Type.OPEN, requests[:-1])
    assert_names(refusal(peer.ask, Type.OPEN, requests[-1]), wire.MAX_EVENTS)
    peer.end()


def test_the_number_of_slots(peer):
    # Nine CPUs let the threads fit one request.
    refused = refusal(peer.open, Attr(), cpus=range(9), tids=[1] * (wire.MAX_SLOTS // 9 + 1))
    assert_names(refused, wire.MAX_SLOTS)


def test_the_number_of_a_cpu(peer):
    assert f"no CPU {wire.MAX_CPUS}" in refusal(peer.open, Attr(), cpus=[wire.MAX_CPUS]).sentence


def test_the_number_of_held_files(guest, peer):
    # The notes lie in a program's first kilobyte.
    head = workload("spin").read_bytes()[:1024]
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for number in range(wire.MAX_HOLDS + 1):
            entry = tarfile.TarInfo(f"held/{number}")
            entry.size = len(head)
            tar.addfile(entry, io.BytesIO(head))
    guest.put("/tmp/held.tar.gz", archive.getvalue())
    guest.run("tar -xzf /tmp/held.tar.gz -C /tmp")

    identity = spin_id()
    requests = [hold_request(build_id=identity, path=f"/tmp/held/{number}")
                for number in range(wire.MAX_HOLDS + 1)]
    held = peer.ask_many(Type.HOLD, requests[:-1])
    assert_names(refusal(peer.ask, Type.HOLD, requests[-1]), wire.MAX_HOLDS)
    peer.ask(Type.RELEASE, held[0][:wire.VALUE.size])
    assert peer.ask(Type.HOLD, requests[-1])
    peer.end()


def test_the_number_of_probes(guest, peer):
    requests = [wire.PROBE.pack(index, 0) + wire.texts(f"probe{index}", "vfs_read")
                for index in range(wire.MAX_PROBES + 1)]
    peer.ask_many(Type.PROBE, requests[:-1])
    assert_names(refusal(peer.ask, Type.PROBE, requests[-1]), wire.MAX_PROBES)
    probes = "/sys/kernel/tracing/kprobe_events"
    assert len(guest.read(probes).splitlines()) == wire.MAX_PROBES
    peer.end()
    wait_until(lambda: not guest.read(probes), "the probes to go", interval=0.2)


def test_the_number_of_hosts(guest, module):
    hosts = [module.dial() for _ in range(MAX_SESSIONS)]
    assert all(host.ask(Type.INFO) for host in hosts)
    # On a slow link, TCP holds the refusal back behind the greeting, and a reset would drop it.
    slow = Qdisc(guest, "tbf", "rate 16kbit burst 300 limit 64k")
    assert_names(refusal(module.dial().answer), MAX_SESSIONS)
    assert_names(refusal(module.dial().ask, Type.INFO), MAX_SESSIONS)
    slow.remove()

    hosts.pop().close()
    wait_until(lambda: guest.read("/proc/perfnet").count("link:") < MAX_SESSIONS, "a free place")
    assert module.dial().ask(Type.INFO)


def is_in(link):
    return not select.select([link.sock], [], [], 0)[0]


def test_the_oldest_of_too_many_callers_makes_room(guest, module):
    """The target is too patient to hang up on any of them for being slow."""
    def call():
        link = module.connect()
        link.read(wire.HELLO.size)
        return link

    oldest = call()
    # Its turn must come first even if the others' time is up sooner.
    guest.set_parameter("patience_ms", "50000")
    others = [call() for _ in range(MAX_GREETINGS)]
    assert not is_in(oldest) and oldest.until_hangup() == b""
    assert all(map(is_in, others))


@pytest.mark.mini
def test_the_refused_make_room_first(module):
    hosts = [module.dial() for _ in range(MAX_SESSIONS)]
    assert all(host.ask(Type.INFO) for host in hosts)

    silent = module.connect()
    silent.read(wire.HELLO.size)
    for _ in range(MAX_GREETINGS):
        assert_names(refusal(module.dial().answer), MAX_SESSIONS)
    assert is_in(silent)


def test_the_length_of_a_parameter(guest, module):
    def write(length):
        guest.put("/tmp/value", "x" * length)
        return guest.run("cat /tmp/value > /sys/module/perfnet/parameters/events", check=False)

    assert write(MAX_PARAMETER).status == 0
    assert write(MAX_PARAMETER + 1).status != 0
    assert [line for line in guest.module_log() if f"limit of {MAX_PARAMETER}" in line]


def test_the_length_of_a_command(module, host):
    (host.folder / "key").write_text(module.key.hex())
    half = "x" * (wire.MAX_REQUEST // 2)
    run = host.run("--remote", GUEST, "--keyfile", "key", "stat", "echo", half, half, status=1)
    assert "limit of 128 KiB" in run.stderr
