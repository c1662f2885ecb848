# SPDX-License-Identifier: GPL-2.0
"""The sender's priority, on the simulator.

Its hog starves real-time tasks and leaves ordinary ones 5% of each second, as
sched_rt_runtime_exceeded() in kernel/sched/rt.c and the fair server in deadline.c do.
"""

import contextlib

import pytest

from harness.core import CoreHost, Load, Step
from peers import wire
from peers.wire import Type

HALF = 85


@pytest.fixture
def core(tmp_path):
    with contextlib.closing(CoreHost(tmp_path)) as host:
        yield host


def is_real_time(core):
    """Whether a pass is made at once, where an ordinary task must wait."""
    core.step(Step.LOAD, Load.IDLE)
    core.wait(150 - core.now % 100)
    core.ask(Type.FLUSH)
    core.ack()
    core.step(Step.LOAD, Load.CROWD)
    before = len(core.passes)
    core.sample(HALF)
    at_once = len(core.passes) > before
    core.step(Step.LOAD, Load.IDLE)
    core.ack()
    return at_once


def pass_seconds(core, seconds):
    for _ in range(seconds):
        core.sample(20)
        core.wait(1000)
        core.ack()


def test_the_sender_stays_ahead_of_a_crowd_of_ordinary_tasks(core):
    core.start()
    core.step(Step.LOAD, Load.CROWD)
    pass_seconds(core, 20)
    assert is_real_time(core)
    core.ask(Type.STOP)
    core.step(Step.LOAD, Load.CROWD)
    core.send(Type.CLOCK)
    pytest.raises(AssertionError, core.answer)


def test_under_a_hog_the_sender_makes_a_pass_each_second_until_the_hog_has_gone(core):
    core.start()
    core.step(Step.LOAD, Load.HOG)
    pass_seconds(core, 60)
    assert core.passes == list(range(1950, 60000, 1000))
    assert not is_real_time(core)
    assert b"sender: ordinary" in core.ask(Type.STATUS)
    pass_seconds(core, 6)
    assert is_real_time(core) and core.lost() == [0]
    assert b"sender: ordinary" not in core.ask(Type.STATUS)


def test_a_short_burst_costs_the_sender_nothing(core):
    core.start()
    core.step(Step.LOAD, Load.HOG)
    core.sample(HALF)
    core.wait(1100)
    assert is_real_time(core)


@pytest.mark.parametrize("cut", [False, True])
def test_unloading_is_heard_under_a_hog(core, cut):
    core.start()
    if cut:
        core.step(Step.CUT, 60000)
    core.step(Step.LOAD, Load.HOG)
    core.step(Step.UNLOAD)
    core.wait(2000)
    assert cut or core.state == wire.STATE_ENDING
    core.send(Type.ACK)
    core.wait(7000)
    assert "cut short" in core.log
