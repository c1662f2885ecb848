# SPDX-License-Identifier: GPL-2.0
"""The host expands compact records, chooses each event's writer, and trusts no such record."""

import errno
import struct

import pytest

from peers import compact, machine, records, wire
from peers.compact import ALONE, REST, SITE, TASK
from peers.machine import KERNEL_TEXT, PID
from peers.target import Target
from peers.wire import Refused, Type
from vm.wait import wait_until

ALL = REST | TASK | SITE
FORMAT = b"""name: pair
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:u64 middle;\toffset:8;\tsize:8;\tsigned:0;
\tfield:u32 tail;\toffset:16;\tsize:4;\tsigned:0;

print fmt: "middle=%llu tail=%u", REC->middle, REC->tail
"""
PAIR = ("-e", "test:pair")
SECOND = 1_000_000_000


def target(**traits):
    metadata = machine.METADATA | {"tracing/events/test/pair/format": FORMAT,
                                   "tracing/events/test/pair/id": b"7\n",
                                   "tracing/events/kvm/pair/format": FORMAT,
                                   "tracing/events/kvm/pair/id": b"7\n"}
    return Target(**{"caps": wire.CAP_COMPACT, "metadata": metadata, **traits})


def pair(parts, time, middle=0, tail=0, pid=PID, index=0, **site):
    site = {"ip": KERNEL_TEXT, **site}
    return compact.sample(index, parts, time, struct.pack("<H2xiQI", 7, pid, middle, tail), pid,
                          **site)


def finish(board, receiver):
    board.finish()
    board.wait_until_ended()
    return receiver.wait()


def lines(host):
    text = host.data().script("--ns", "-F", "trace:tid,cpu,time,period,ip,trace")
    return [" ".join(line.split()) for line in text.splitlines()]


def test_a_part_that_is_left_out_is_that_of_the_last_sample_that_did_not_stand_alone(host):
    receiver = host.receive(*PAIR)
    board = target().call().wait_until_running()
    board.send_data(pair(ALL, 5 * SECOND, 1, 10) + pair(0, 5 * SECOND + 1, 2)
                    + pair(ALL | ALONE, 5 * SECOND + 2, 3, 30, pid=9, period=4), compact.RING)
    board.send_data(pair(ALL, 5 * SECOND + 3, 4, 40, pid=8), compact.RING + 1)
    board.cut_and_resume()
    board.send_data(pair(0, 5 * SECOND + 4, 5) + pair(SITE, 5 * SECOND + 5, 6, period=7)
                    + pair(REST | TASK, 9 * SECOND, 7, 70, pid=6), compact.RING)
    finish(board, receiver)

    assert lines(host) == [f"{line} {KERNEL_TEXT:x}" for line in [
        "100 [000] 5.000000000: 1 middle=1 tail=10", "100 [000] 5.000000001: 1 middle=2 tail=10",
        "9 [000] 5.000000002: 4 middle=3 tail=30", "8 [001] 5.000000003: 1 middle=4 tail=40",
        "100 [000] 5.000000004: 1 middle=5 tail=10", "100 [000] 5.000000005: 7 middle=6 tail=10",
        "6 [000] 9.000000000: 7 middle=7 tail=70"]]


def test_a_loss_becomes_perfs_record(host):
    receiver = host.receive(*PAIR)
    board = target().call().wait_until_running()
    board.send_data(compact.lost(0, SECOND, 0) + compact.lost(0, SECOND, 12) + pair(ALL, SECOND),
                    compact.RING)
    finish(board, receiver)

    data = host.data()
    data.loss_expected = True
    assert data.records()["LOST"] == 1
    assert "lost 12" in data.script("--show-lost-events", "-F", "tid")


def test_records_that_grow_sevenfold_all_arrive(host):
    receiver = host.receive(*PAIR)
    board = target().call().wait_until_running()
    board.send_data(pair(ALL, SECOND) + compact.record(0, SECOND) * 100_000, compact.RING)
    assert finish(board, receiver).summary.samples == 100_001


MALFORMED = {
    "size 0": compact.HEADER.pack(0, 0, 0),
    "size not in words": compact.HEADER.pack(0, 0, 12) + bytes(8),
    "too long to expand": compact.record(0, body=bytes(compact.MAX_SIZE)),
    "no such event": compact.record(4095),
    "an event with the kernel's writer": compact.record(1),
    "a part is cut": compact.record(SITE, body=bytes(16)),
    "alone without all parts": compact.record(ALONE | REST, body=bytes(16)),
    "no CPU mode": compact.record(SITE, body=compact.SITE_PART.pack(0, 0, 1 << 13) + bytes(8)),
    "no chain": compact.record(0),
    "a chain past the end": compact.record(0, body=struct.pack("<QQ", 2, 0)),
    "a chain whose size wraps": compact.record(0, body=struct.pack("<QQ", 2**61 + 1, 0)),
    "a long loss": compact.record(ALONE, body=bytes(32)),
    "a short loss": compact.record(ALONE, body=bytes(16)),
}


@pytest.mark.parametrize("record", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_record_ends_the_recording_and_keeps_those_before_it(host, record):
    receiver = host.receive(*PAIR, "-g")
    board = target().call().wait_until_running()
    board.link.send(Type.DATA, wire.POSITION.pack(compact.RING, 0)
                    + pair(ALL, SECOND, chain=bytes(8)) + record)
    assert "a compact record is malformed" in receiver.wait(1).stderr
    assert host.data().records()["SAMPLE"] == 1


@pytest.mark.parametrize("options, ring", [
    ((), compact.RING + machine.CPUS), ((), compact.RING + wire.MAX_CPUS),
    (("-C", "0"), compact.RING + 1), (("--writer=kernel",), compact.RING),
], ids=["no such CPU", "backward", "another CPU", "no such writer"])
def test_a_record_in_the_wrong_ring_is_malformed(host, options, ring):
    receiver = host.receive(*PAIR, *options)
    board = target().call().wait_until_running()
    board.link.send(Type.DATA, wire.POSITION.pack(ring, 0) + pair(ALL, SECOND))
    assert "a compact record is malformed" in receiver.wait(1).stderr


def test_lost_task_records_cause_a_new_walk_though_no_record_tells_of_them(host):
    """perf's LOST record waits for the ring's next record, and the samples go elsewhere."""
    def all_have_lost_one(payload):
        return wire.COUNT.pack(0, 0, 0, 1) * (len(board.reply(Type.COUNTS, payload))
                                              // wire.COUNT.size)

    receiver = host.receive(*PAIR, "-m", "16K")
    board = target(hooks={Type.COUNTS: all_have_lost_one}).call().wait_until_running()
    record = board.tracked(records.exec_of(PID, "old"), PID)
    board.send_data(record * (board.ring_sizes[0] // len(record)))

    wait_until(lambda: board.asked.count(Type.WALK) == 2, "another walk")
    finish(board, receiver)


def coarse_clock(_):
    raise Refused(errno.ETIME)


def arm64(_):
    return wire.INFO.pack(KERNEL_TEXT, 4096, machine.CPUS, 0, 2, b"board", b"6.12.0", b"aarch64")


OBSTACLES = [
    ("-e cpu-clock", {}, "it is no tracepoint"),
    ("-e test:pair --call-graph dwarf", {}, "stack dumps"),
    ("-e test:pair -d", {}, "data addresses"),
    ("-e test:pair:S", {}, "counts"),
    ("-e kvm:pair", {"hooks": {Type.INFO: arm64}}, "may give its samples to a guest"),
    ("-e test:pair", {"caps": 0}, "the mini recorder or an older module"),
    ("-e test:pair", {"hooks": {Type.RINGS: coarse_clock}}, "clock is too coarse"),
]


@pytest.mark.parametrize("options, traits, cause", OBSTACLES)
def test_what_the_module_cannot_write_goes_to_the_kernel_or_is_refused(host, options, traits,
                                                                       cause):
    receiver = host.receive(*options.split(), "-v")
    board = target(**traits).call().wait_until_running()
    told = [line for line in finish(board, receiver).stderr.splitlines() if "'s writer" in line]
    assert len(told) == 1 and "has the kernel's writer: " in told[0] and cause in told[0]

    receiver = host.receive(*options.split(), "--writer=module")
    target(**traits).call().wait_until_ended()
    assert cause in receiver.wait(1).stderr and "use --writer=auto" in receiver.stderr


@pytest.mark.parametrize("options, kib", [
    ("-e test:pair", (256, 0, 1024, 0)),
    ("-e test:pair,cpu-clock", (1024, 0, 1024, 0)),
    ("-e test:pair --switch-events", (1024, 0, 1024, 0)),
    ("-e test:pair -m 64K", (64, 0, 64, 0)),
    ("-e test:pair -m 64M", (4096, 0, 65536, 0)),
    ("-e test:pair -m 8M --overwrite", (256, 2048, 0, 8192)),
    ("-e test:pair --writer=kernel", (1024, 0, 0, 0)),
])
def test_a_ring_for_task_records_alone_is_smaller(host, options, kib):
    receiver = host.receive(*options.split())
    board = target().call().wait_until_running()
    finish(board, receiver)
    assert tuple(size >> 10 for size in board.ring_sizes) == kib
