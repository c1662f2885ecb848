# SPDX-License-Identifier: GPL-2.0
"""A recording serves perf's deeper tools, and readers other than perf."""

import json
import re

import pytest

from lab.perf import hottest
from vm import tools


def test_dwarf_unwinds_through_libc_and_annotate_shows_the_loop(guest, host, record):
    host.use_empty_home()
    with record("-e", "cpu-clock", "-F", "99", "--call-graph", "dwarf"):
        guest.run("sorter 1000")

    data = host.data()
    assert hottest(data.samples("sorter")) == ("weigh", "/guest/bin/sorter")
    stacks = [" ".join(stack) for stack in data.stacks("sorter") if stack[:1] == ["weigh"]]
    assert len(stacks) > 20
    for stack in stacks:
        assert re.match(r"weigh compare .*qsort.* sort_all main ", stack), stack

    listing = data.perf("annotate", "--stdio", "-s", "weigh")
    hot = re.findall(r"^ +(\d+\.\d+) +: +[0-9a-f]+: +(\w+)", listing, re.M)
    assert sum(float(share) for share, _ in hot) == pytest.approx(100, abs=1)
    assert [name for _, name in hot if name.startswith("j")]


@pytest.mark.parametrize("options", [
    "-g", "--call-graph dwarf", "-e cpu-clock,sched:sched_switch",
])
def test_hotspot_counts_the_same_samples(guest, host, record, options):
    with record("-F", "199", *options.split()) as receiver:
        guest.run("sorter 300")
    parser = tools.launcher("hotspot", "hotspot-perfparser")
    stats = host.spawn(parser, "--input", "perf.data", "--print-stats").wait().stdout
    assert int(re.search(r"^samples: (\d+)", stats, re.M)[1]) == \
        len(host.data().samples()) == receiver.summary.samples > 0


@pytest.mark.slow
def test_samply_counts_the_same_samples(guest, host, record):
    with record("-e", "cpu-clock", "-F", "199", "-g"):
        guest.run("spin 300; runtime dump load=jitted run=100")
    host.spawn(tools.launcher("samply"), "import", "perf.data", "--save-only", "-o",
               "out.json").wait()
    threads = json.loads((host.folder / "out.json").read_text())["threads"]
    # It makes a new thread of each exec, and of the samples after an exit.
    pid = host.data().samples("spin")[0].pid
    assert sum(thread["samples"]["length"] for thread in threads
               if str(thread["tid"]).split(".")[0] == str(pid)) == len(host.data().samples(pid=pid))
