# SPDX-License-Identifier: GPL-2.0
"""With a coarse clock on the target, events keep their order and their names."""

import pytest

from harness import numbered
from lab.elf import unique_copy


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
