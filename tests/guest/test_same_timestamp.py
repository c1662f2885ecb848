# SPDX-License-Identifier: GPL-2.0
"""With a coarse clock on the target, events keep their order and their names."""

import pytest

from harness import numbered
from lab.elf import unique_copy
from vm.wait import wait_until


@pytest.mark.machine(cmdline="clocksource=jiffies")
@pytest.mark.parametrize("options", [(), ("--overwrite",)], ids=["stream", "snapshot"])
def test_a_clock_that_ticks_in_jiffies(guest, host, record, options):
    with record("-e", numbered.EVENT, "-k", "monotonic", "-m", "512", *options):
        guest.run("taskset 1 count 10000")

    assert len(set(host.data().script("-F", "time", "--ns").split())) < 5000
    assert numbered.streams(host.data()) == {0: list(range(10000))}


@pytest.mark.machine(cmdline="clocksource=jiffies")
def test_programs_that_end_in_the_tick_of_their_only_sample(guest, host, record):
    """On one CPU, since nothing orders a fork and another CPU's exec in the same tick."""
    paths = [f"/tmp/brief{number}" for number in range(20)]
    for path in paths:
        guest.put(path, unique_copy(host, "spin"))
    with record("-e", "syscalls:sys_enter_exit_group", "-g", "-k", "monotonic", "-v") as receiver:
        guest.run(f"taskset 1 sh -c 'for path in {' '.join(paths)}; do $path 1; done'")

    assert set(paths) <= set(receiver.fetched)
    exits = [sample for sample in host.data().samples() if sample.comm.startswith("brief")]
    assert [sample.dso for sample in exits] == paths


@pytest.fixture
def slow_the_clock(guest):
    """A command after which the monotonic clock stands still between ticks."""
    source = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
    guest.defer(f"echo {guest.read(source).strip()} > {source}")
    return f"echo jiffies > {source} && read now < {source} && [ $now = jiffies ]"


@pytest.mark.machine(cmdline="highres=off nohz=off")
def test_the_modules_sample_follows_a_task_record_of_its_time(guest, host, record, slow_the_clock):
    """churn makes an event right after each exec."""
    with record("-e", numbered.EVENT, "-k", "monotonic", "--writer=module", "-m", "16M"):
        guest.run(f"{slow_the_clock} && cp /guest/bin/churn /tmp/other")
        churn = guest.start_ready("exec taskset 1 churn /tmp/other")
        wait_until(lambda: numbered.count_so_far(host.data(), 0) > 100, "events", interval=0.1)
        churn.kill()

    events = [event for event in numbered.events(host.data()) if event.comm != "other"]
    assert events and [event.comm for event in events] == [f"t{event.number}" for event in events]


@pytest.mark.machine(cmdline="highres=off nohz=off")
def test_the_modules_sample_precedes_a_task_record_of_its_time(guest, host, record, slow_the_clock):
    """Builtins make no task record, so both samples stay in the module's ring."""
    with record("-e", "syscalls:sys_enter_umask", "-k", "monotonic", "--writer=module"):
        guest.run(f"""taskset 1 sh -ec 'exec 3> /proc/$$/comm; printf before >&3; umask 22
                      {slow_the_clock} || exit; umask 22; printf after >&3'""")

    names = {sample.comm for sample in host.data().samples()}
    assert "before" in names and "after" not in names
