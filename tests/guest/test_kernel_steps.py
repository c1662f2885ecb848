# SPDX-License-Identifier: GPL-2.0
"""The kernel's half of an unwound chain is perf's, though the module takes the steps itself."""

from collections import Counter
from itertools import takewhile

import pytest

from harness.burner import load_burner
from harness.stacks import UNWIND

pytestmark = [pytest.mark.kernels("6.12"), pytest.mark.all_kernels("6.1", "rt")]

TRACING = "/sys/kernel/tracing"
# Sleeps, page faults, forks, signals, and a module that is preempted.
WORK = ("waits 1; spin 100 & echo 20 > /sys/module/burner/parameters/ticks; wait; "
        "ls -R /etc /sys/kernel/mm | sort; sleep 9 & kill $!; wait")


def kernel_halves(data):
    """By event, how often each thread has each."""
    found = {}
    for block in filter(str.strip, data.script("-F", "tid,event,ip").split("\n\n")):
        tid, event, *frames = block.split()
        half = tuple(takewhile(lambda frame: frame.startswith("ffffffff"), frames))
        found.setdefault(event.rstrip(":"), Counter())[tid, half] += 1
    return found


def add_probe(guest, definition):
    guest.defer(f"cd {TRACING}; echo 0 > events/kprobes/enable; echo > kprobe_events; echo > trace")
    guest.run(f"cd {TRACING}; echo '{definition}' >> kprobe_events; echo 1 > events/kprobes/enable")


@pytest.mark.parametrize("variant, probe", [("first", None), ("second", "r:back schedule")])
def test_each_chain_is_the_one_that_perf_makes(guest, host, remote, variant, probe):
    names = ["sched:sched_switch", "kmem:mm_page_alloc", "raw_syscalls:sys_enter",
             "signal:signal_generate", "timer:hrtimer_start"]
    events = ",".join(f"{name}/call-graph={mode},name={mode}{number}/"
                      for number, name in enumerate(names) for mode in ("unwind", "fp"))
    load_burner(guest, variant)
    if probe:
        add_probe(guest, probe)
    remote.run("record", "-e", events, "-m", "4M", "taskset", "1", "sh", "-c", WORK)

    found = kernel_halves(host.data())
    for number in range(len(names)):
        assert found[f"unwind{number}"] == found[f"fp{number}"]
    assert len({half for _, half in found["fp0"]}) > 5
    assert any("set_ticks" in stack for stack in host.data().stacks("sh"))


def test_perf_is_not_asked_for_a_chain_that_it_has_made_before(guest, host, remote):
    add_probe(guest, "p:asked perf_callchain_kernel")
    recorder = remote.run("record", "-e", "sched:sched_switch", *UNWIND, "count", "-g", "100",
                          "1000")
    asked = int(guest.read(f"{TRACING}/kprobe_profile").split()[1])
    assert 0 < asked < recorder.summary.samples / 4 and recorder.summary.samples > 500
