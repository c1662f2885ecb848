# SPDX-License-Identifier: GPL-2.0
"""A refused event gets its real cause. Where that is a guess, the kernel's answer comes first."""

import errno
import os

import pytest

from harness.plan_dump import Target

FILTERED = "-e sched:sched_switch --filter prev_pid==1"


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    return Target.saved(tmp_path_factory.mktemp("target"), "server")


def refusal(target, line, code):
    """The kernel refuses every fallback too."""
    said = target.record(line, status=1, refusals=" ".join([str(code)] * 9)).stderr
    assert said.count("\n") == 1
    return said


@pytest.mark.parametrize("clock", ["realtime", "boottime", "tai"])
@pytest.mark.parametrize("events", [FILTERED, "-b -e cycles:pp", "-e mem:0x10", "-e cycles:S ls"])
def test_a_clock_that_only_software_events_have(target, clock, events):
    """perf_event_set_clock() in kernel/events/core.c"""
    assert refusal(target, f"-k {clock} {events}", errno.EINVAL).endswith(
        ": only software events can use the clock of -k; use -k mono or -k raw\n")


@pytest.mark.parametrize("line, code, named, innocent", [
    (FILTERED, errno.EINVAL, ["settings"], "filter"),
    ("-k mono -e cycles", errno.EINVAL, ["settings"], "clock"),
    ("-b -e cycles:pp", errno.EOPNOTSUPP, ["branches", "precise"], "group"),
    ("-e cs:S ls", errno.EINVAL, ["settings"], "inherit"),
    ("-e cycles -G box", errno.ENOENT, ["cgroup", "no PMU"], "breakpoint"),
    ("-e msr/tsc/", errno.EINVAL, ["takes no samples"], "settings"),
    ("-e cycles", errno.EBUSY, ["another user"], "settings"),
    ("-e cs", errno.EACCES, ["lockdown"], "settings"),
])
def test_a_guess_says_what_was_seen(target, line, code, named, innocent):
    seen, guesses = refusal(target, line, code).split("; perhaps ")
    assert seen.endswith(f'says "{os.strerror(code)}"')
    assert all(word in guesses for word in named) and innocent not in guesses


@pytest.mark.parametrize("line, code, words", [
    ("-e cs", errno.EMFILE, "descriptors"), ("-e cs", errno.ENFILE, "descriptors"),
    ("-e cs", errno.ENOMEM, "memory"), ("-e cs -G box", errno.EBADF, "no cgroup"),
])
def test_a_known_cause(target, line, code, words):
    said = refusal(target, line, code)
    assert words in said and "perhaps" not in said


def test_an_events_own_frequency_is_lowered_like_that_of_the_option(target):
    dump = target.record("-e cpu-clock/freq=100001/")
    assert dump.attrs[0]["period"] == 100000 and "lowering 100001 Hz" in dump.stderr
