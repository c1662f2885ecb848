# SPDX-License-Identifier: GPL-2.0
"""The end of a recording on a slow link, with a socket that takes everything at once."""

import contextlib
import re

import pytest

from harness.core import SAMPLE, UNLIMITED, CoreHost, Load, Step
from peers import wire
from peers.wire import Type

PATIENCE, LIMIT, LONGEST = 5000, 120_000, 3600_000
RING_PAGES = 512
BACKLOG = 2_000_000
BATCH = 10_000


@pytest.fixture
def core(tmp_path):
    with contextlib.closing(CoreHost(tmp_path)) as host:
        host.start(pages=RING_PAGES)
        yield host


def unload_with_backlog(core, kbits, size=BACKLOG):
    core.step(Step.RATE, kbits)
    for _ in range(size // SAMPLE.size // BATCH):
        core.sample(BATCH)
    core.send(Type.STOP)
    core.step(Step.UNLOAD)


@pytest.mark.parametrize("kbits", [1000, 100])
def test_bytes_that_drain_are_progress(core, kbits):
    unload_with_backlog(core, kbits)
    core.wait_for(core.has_answered)
    assert core.now > (PATIENCE if kbits == 1000 else LIMIT)
    assert len(core.serials()) == 8 * BATCH and not core.log


def test_a_heartbeat_that_brings_the_end_is_waited_for(core):
    core.step(Step.RATE, 100)
    core.wait(1000 * wire.HEARTBEAT_SECONDS - 1)
    core.sample(BATCH)
    # The sender is held up until both are due.
    core.step(Step.LOAD, Load.HOG)
    core.wait(1)
    core.step(Step.UNLOAD)
    core.step(Step.LOAD, Load.IDLE)
    core.wait_for(lambda: core.state == wire.STATE_ENDING)
    assert not core.log


def test_a_link_that_stops_is_given_up_and_the_log_says_what_was_left(core):
    unload_with_backlog(core, 1000)
    core.wait(8000)
    core.step(Step.RATE, 0)
    core.wait(PATIENCE - 1)
    assert not core.log
    core.wait(1)
    left = re.search(r"no progress .* in 5000 ms \(patience_ms=\), with (\d+) bytes", core.log)
    assert left and 920_000 < int(left[1]) < 921_000


@pytest.mark.parametrize("kbits", [UNLIMITED, 100])
def test_heartbeats_that_drain_are_no_progress(core, kbits):
    """The TCP of a host that is stopped takes them."""
    core.step(Step.RATE, kbits)
    core.step(Step.UNLOAD)
    core.wait_for(lambda: core.log)
    assert core.now <= PATIENCE + 1000 and "with 0 bytes" in core.log


def test_a_host_that_never_finishes_gains_little_by_small_replies(core):
    core.step(Step.RATE, 100)
    core.step(Step.UNLOAD)
    core.wait_for(lambda: core.log or core.send(Type.CLOCK))
    assert LIMIT <= core.now < LIMIT + 5000 and "still at work after 12" in core.log


def test_a_link_that_never_stops_is_given_up_after_an_hour(core):
    requests = wire.frame(Type.STATUS, b"") * 500
    core.step(Step.RATE, 20)
    core.step(Step.UNLOAD)
    while not core.log:
        core.step(Step.SEND, len(requests), requests)
        core.wait(20_000)
    assert core.now == LONGEST and "still at work after 3600 s" in core.log
