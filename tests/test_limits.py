# SPDX-License-Identifier: GPL-2.0
"""Each limit holds what it promises, and one step above it gets a refusal that names it."""

import contextlib
import errno
import io
import tarfile

import pytest

from harness.elf import build_id, workload
from peers import wire
from peers.host import Module, hold_request, open_request, refusal
from peers.records import Attr
from peers.target import Target
from peers.wire import Hold, Type
from vm.wait import wait_until

MAX_SESSIONS = 16
PAGE = 4096


@pytest.fixture
def module(guest):
    with contextlib.closing(Module(guest)) as loaded:
        loaded.listen()
        yield loaded


@pytest.fixture
def peer(module):
    recording = module.dial()
    recording.begin()
    return recording


def assert_names(refused, figure):
    assert "limit" in refused.sentence and str(figure) in refused.sentence, refused


def spin_id():
    return bytes.fromhex(build_id(workload("spin")))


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
    # The refusal comes unasked, and a reset follows it.
    assert_names(refusal(module.dial().answer), MAX_SESSIONS)

    hosts.pop().close()
    wait_until(lambda: guest.read("/proc/perfnet").count("link:") < MAX_SESSIONS, "a free place")
    assert module.dial().ask(Type.INFO)


def test_the_size_of_a_reply(host):
    receiver = host.receive("-e", "cpu-clock")
    target = Target().call().wait_until_running()
    target.link.send(wire.FUTURE_NOTICE, bytes(wire.MAX_REPLY), wire.FRAME_OPTIONAL)
    target.send_samples(10)
    target.link.write(wire.FRAME.pack(wire.MAX_REPLY + 1, Type.REPLY, 0))
    assert "limit of 8 MiB" in receiver.wait(1).stderr
    assert len(host.data().samples()) == 10


def test_the_cpus_that_a_target_claims(host):
    receiver = host.receive("-e", "cpu-clock")
    Target(nr_cpus=wire.MAX_CPUS + 1).call()
    wait_until(lambda: f"limit is {wire.MAX_CPUS}" in receiver.stderr, "the refusal")
    assert not (host.folder / "perf.data").exists()


def test_the_size_that_a_target_claims_for_a_file(host):
    def hold(request):
        handle, _, *rest = wire.HELD.unpack(target.reply(Type.HOLD, request))
        return wire.HELD.pack(handle, wire.MAX_FILE + 1, *rest)

    receiver = host.receive("-e", "cpu-clock")
    target = Target(hooks={Type.HOLD: hold})
    assert Type.READ not in target.record().asked
    assert "4 GiB" in receiver.wait().stderr
