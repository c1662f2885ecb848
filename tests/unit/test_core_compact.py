# SPDX-License-Identifier: GPL-2.0
"""The core treats a compact ring like any other, and opens only the events that fit one."""

import errno
from contextlib import closing

import pytest

from harness.core import CoreHost, Step
from peers import records, wire
from peers.compact import RING
from peers.records import ADDR, CALLCHAIN, INHERIT, RAW, REGS_USER, WRITE_BACKWARD
from peers.wire import Refused, Type

# How many of the simulator's samples fit into a page.
CAPACITY = 4096 // 24


@pytest.fixture
def core(tmp_path):
    with closing(CoreHost(tmp_path, 0)) as host:
        host.begin()
        yield host


def rings(core, *pages):
    core.ask(Type.RINGS, wire.RINGS.pack(*pages))


def error_of(function, *args, **options):
    with pytest.raises(Refused) as refusal:
        function(*args, **options)
    return refusal.value.errno


def test_a_compact_ring_is_acked_resumed_and_counted(core):
    rings(core, 1, 0, 1, 0)
    core.open_compact()
    core.enable()
    core.sample(CAPACITY + 5)
    core.step(Step.CUT, 0)
    core.rings[RING] = core.rings[RING][:240]
    core.resume()
    core.sample(12)
    core.ask(Type.STOP)

    assert core.serials(RING) == [*range(CAPACITY), *range(CAPACITY + 5, CAPACITY + 15)]
    assert core.lost() == [7] and not core.rings[0]


def test_a_snapshot_holds_a_compact_ring_until_its_ack(core):
    rings(core, 1, 1, 0, 1)
    core.open_compact(attr_flags=WRITE_BACKWARD)
    core.enable()
    core.sample(1000)
    core.ask(Type.SNAPSHOT, wire.VALUE.pack(1))
    core.sample(3)
    core.ack()
    core.sample(1)

    assert core.serials(RING + wire.MAX_CPUS) == list(range(999, 999 - CAPACITY, -1))
    assert core.lost() == [3]


def test_sizes_may_be_repeated_but_not_changed_once_an_event_is_open(core):
    rings(core, 1, 0, 2, 0)
    core.open_compact()
    rings(core, 1, 0, 2, 0)
    assert error_of(rings, core, 1, 0, 4, 0) == errno.EBADMSG


@pytest.mark.parametrize("pages, error", [
    ((0, 0, 1, 0), errno.EBADMSG), ((1, 0, 0, 1), errno.EBADMSG), ((1, 0, 3, 0), errno.EBADMSG),
    ((1, 0, 1 << 19, 0), errno.E2BIG)])
def test_sizes_that_are_refused(core, pages, error):
    assert error_of(rings, core, *pages) == error


@pytest.mark.parametrize("event", [
    {"sample_type": 0}, {"sample_type": RAW | ADDR}, {"sample_type": RAW | CALLCHAIN | REGS_USER},
    {"cpus": (), "tids": (5,)}, {"attr_flags": WRITE_BACKWARD}],
    ids=["no raw data", "a field", "registers", "any CPU", "no such ring"])
def test_a_tracepoint_that_does_not_fit(core, event):
    rings(core, 1, 1, 1, 0)
    assert error_of(core.open_compact, **event) == errno.EBADMSG


def test_an_event_that_comes_with_no_raw_data(core):
    rings(core, 1, 0, 1, 0)
    assert error_of(core.open, flags=wire.OPEN_COMPACT, sample_type=RAW,
                    config=records.CPU_CLOCK) == errno.EBADMSG


def test_a_failed_allocation_at_any_step_leaves_no_event_hooked(tmp_path):
    """The simulator aborts if an event is closed, or anything is left, while it is hooked."""
    def opens(allocation):
        with closing(CoreHost(tmp_path, 0)) as core:
            core.begin()
            rings(core, 1, 0, 1, 0)
            core.step(Step.NO_MEMORY, allocation)
            try:
                return core.open_compact((0, 1), (5, 6), INHERIT, RAW | CALLCHAIN)
            except Refused as refusal:
                assert refusal.errno == errno.ENOMEM

    assert 15 < next(filter(opens, range(1, 100)))
