# SPDX-License-Identifier: GPL-2.0
"""Each loss is put down to its own cause, and the rings fit the target."""

import re
import struct

import pytest

from peers import machine, records, wire
from peers.target import Target
from peers.wire import Type

EVENT = ("-e", "cpu-clock")


def counts_of_the_first_event(target, *rows):
    """Each row is a CPU's enabled time, running time and lost samples."""
    def answer(payload):
        honest = target.reply(Type.COUNTS, payload)
        ours = b"".join(wire.COUNT.pack(0, *row) for row in rows)
        return ours + honest[len(ours):] if not wire.RANGE.unpack(payload)[0] else honest

    target.hooks[Type.COUNTS] = answer
    return target


def record_with(host, kind, body):
    receiver = host.receive(*EVENT)
    target = Target().call().wait_until_running()
    target.send_data(target.sample() * 10 + target.tracked(records.record(kind, body), machine.PID))
    target.finish()
    return receiver.wait()


def test_samples_that_the_hardware_dropped_are_not_blamed_on_the_rings(host):
    """perf_log_lost_samples() in kernel/events/core.c writes this record. Its callers are
    intel_pmu_drain_pebs_nhm() in arch/x86/events/intel/ds.c, and AMD's IBS handler."""
    receiver = record_with(host, records.LOST_SAMPLES, wire.VALUE.pack(10))
    assert receiver.summary.lost == 10
    assert "10 samples (50.0%) were dropped by the target's PMU" in receiver.stderr
    assert "rings" not in receiver.stderr


def test_throttling_is_told(host):
    receiver = record_with(host, records.THROTTLE, bytes(24))
    assert "paused sampling 1 times" in receiver.stderr and receiver.summary.lost == 0


@pytest.mark.parametrize("memory_kb, remedy", [(1 << 22, "-m 4M, a lower rate"),
                                               (1 << 14, "a lower rate")])
def test_larger_rings_are_advised_only_if_they_fit(host, memory_kb, remedy):
    receiver = host.receive(*EVENT, "-m", "1M")
    target = Target(metadata=machine.METADATA | {"proc/meminfo": b"MemTotal: %d kB" % memory_kb})
    counts_of_the_first_event(target, (1, 1, 30)).record()
    assert f"30 samples (75.0%) were lost to full rings; try {remedy}" in receiver.wait().stderr


@pytest.mark.parametrize("told, count", [(0, "an unknown number"), (7, "at least 7")])
def test_a_cut_recording_claims_no_exact_loss(host, told, count):
    receiver = host.receive(*EVENT, "--resume-timeout", "0")
    target = Target().call().wait_until_running()
    lost = records.record(records.LOST, struct.pack("<QQ", 1, told))
    target.send_data(target.sample() + target.tracked(lost, machine.PID) * bool(told))
    target.wait_until_acked()
    target.close()
    assert f"1 samples, {count} lost" in receiver.wait(1).stderr


def test_an_event_that_never_got_a_counter_fails_the_recording(host):
    """merge_sched_in() in kernel/events/core.c leaves a group inactive if the PMU has no room.
    Its enabled time then runs on, and its running time does not."""
    receiver = host.receive(*EVENT)
    counts_of_the_first_event(Target(), (100, 50, 0), (100, 0, 0)).record()
    assert "CPU 1: cpu-clock never got a counter" in receiver.wait(1).stderr
    assert "cpu-clock had a counter for only 50% of the time" in receiver.stderr


@pytest.mark.parametrize("gap, words", [
    (wire.GAP.pack(0, 1, 22), r"CPU 1: it came online, but cpu-clock could not be opened there"),
    (wire.GAP.pack(99, 1, 22), "CPU 1: it came online, but an event could not"),
    (wire.GAP.pack(0, 2, 22), "a gap is malformed"),
    (bytes(5), "a gap is malformed"),
], ids=["event", "no such event", "no such cpu", "short"])
def test_a_gap_fails_the_recording_even_with_q(host, gap, words):
    receiver = host.receive(*EVENT, "-q")
    target = Target(hooks={Type.GAPS: lambda _: gap}).call().wait_until_running()
    target.send_samples(3)
    target.link.send(Type.STATE, wire.STATE.pack(wire.STATE_ENDING | wire.STATE_GAPS, 0, 0, 0, 0))
    assert words in receiver.wait(1).stderr
    assert len(host.data().samples()) == 3


@pytest.mark.parametrize("meminfo, kib", [
    (b"MemTotal: 1048576 kB\n", 1024),
    (b"MemTotal: 1048576 kB\nMemAvailable: 10240 kB\nCmaFree: 8192 kB\n", 256),
])
def test_default_rings_are_sized_by_the_cpus_and_the_memory_that_are_there(record, meminfo, kib):
    """With hotplug, x86's topology_init_possible_cpus() counts every entry of the firmware's
    tables as possible, and hypervisors list hundreds."""
    receiver = record("-v", nr_cpus=240, metadata=machine.METADATA | {"proc/meminfo": meminfo})
    assert re.search(rf"a ring has {kib} KiB", receiver.stderr)
