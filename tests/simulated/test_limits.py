# SPDX-License-Identifier: GPL-2.0
"""Each of the host's limits holds, and one step above it gets a refusal that names it."""

import pytest

from peers import machine, records, wire
from peers.target import Target
from peers.wire import Hold, Type
from vm.wait import wait_until

MAX_IDS = 8174
MB = 1 << 20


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
    assert not target.record().bytes_read
    assert "limit of 4096 MiB" in receiver.wait().stderr


def test_the_size_that_a_target_claims_for_a_jit_map(host):
    def hold(request):
        kind, _, address, *_ = wire.HOLD.unpack_from(request)
        if kind == Hold.JIT or (kind, address) == (Hold.AGAIN, 9):
            return wire.HELD.pack(9, 256 * MB + 1, 0, 0, b"")
        return target.reply(Type.HOLD, request)

    receiver = host.receive("-e", "cpu-clock")
    target = Target(hooks={Type.HOLD: hold, Type.WALK: lambda _: (
        wire.CURSOR.pack(0, 0, wire.WALK_DONE, 0, 0, 0) + records.task(machine.PID, "jit")
        + records.mapping(machine.PID, machine.MAP_START, MB, b"", "//anon"))})
    target.record()
    assert "limit of 256 MiB" in receiver.wait().stderr


def test_the_size_of_the_kernels_symbols(host):
    def endless(request):
        address = wire.VALUE.unpack(request)[0]
        return wire.VALUE.pack(address + 1) + b"%x 1 %s\n" % (address, b"x" * 4 * MB)

    host.sanitized = False
    receiver = host.receive("-e", "cpu-clock")
    target = Target(hooks={Type.KALLSYMS: endless}).record()
    assert target.asked.count(Type.KALLSYMS) == 64
    assert "limit of 256 MiB" in receiver.wait().stderr
    assert not list(host.home.rglob("kallsyms"))


@pytest.mark.parametrize("ids", [MAX_IDS, MAX_IDS + 2])
def test_the_ids_of_one_event(host, ids):
    def open_event(request):
        slots = target.reply(Type.OPEN, request)
        if wire.OPEN.unpack_from(request)[0]:
            return slots
        return b"".join(wire.SLOT.pack(100 + number, 0) for number in range(ids))

    receiver = host.receive("-e", "cpu-clock:S")
    target = Target(hooks={Type.OPEN: open_event})
    target.call()
    if ids == MAX_IDS:
        target.wait_until_running().finish()
        receiver.wait()
        assert host.data().events() == ["cpu-clock:S"]
    else:
        target.wait_until_ended()
        assert f"limit of {MAX_IDS}" in target.verdict
