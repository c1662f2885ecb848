# SPDX-License-Identifier: GPL-2.0
"""top, export and the live log name a real target's code as perf does."""

import re
from collections import Counter

import pytest

from harness.burner import burn, load_burner
from harness.exports import by_perf_report, by_pprof, by_self, export_folded
from harness.live import interrupt, lines
from harness.names import link
from harness.stacks import CLOCK, SORTER, UNWIND
from harness.terminal import Terminal, tables
from lab.programs import install_python
from vm.network import GUEST
from vm.paths import SOURCE
from vm.wait import wait_until


def put_till(guest, host):
    guest.put("/tmp/till", link(host, "till", "-USPIN_LOOP", "-DSPIN_LOOP=_ZN4shop4Till4ringEv"))


def wait_for_row(top, *cells):
    return wait_until(lambda: [row for table in tables(top.stdout) for row in table
                               if row.cells == list(cells)], f"the row {cells}")[0]


@pytest.mark.all_kernels("arm64")
@pytest.mark.boards(compat=True)
def test_an_export_of_real_programs_has_the_counts_of_perf_report(guest, host, record):
    python = install_python(guest)
    guest.put("/tmp/job.py", SOURCE / "scripts/workloads/job.py")
    with record(*CLOCK, *UNWIND) as receiver:
        guest.run(f"{python} /tmp/job.py 2; clocks 200 > /dev/null; sorter 200")
    stacks = export_folded(host)
    assert stacks.total() == receiver.summary.samples
    ours, theirs = by_self(stacks), by_perf_report(host.data().by("perf-newest"))
    # A few functions on ARM have two names, and perf may take the other.
    aliases = Counter({key: n for key, n in theirs.items() if re.search("aeabi_|_ifunc", key[1])})
    assert theirs - ours <= aliases and theirs.total() == ours.total()
    root = "[python3.11]" if guest.kernel.userland == "arm" else "_start"
    assert any("Py_BytesMain" in stack and stack[1] == root for stack in stacks)
    host.run("export", "-o", "out.pb.gz")
    assert by_pprof(host, "out.pb.gz") == stacks


def test_an_export_names_modules_that_take_one_anothers_place_and_jit_code(guest, host, record):
    put_till(guest, host)
    with record(*CLOCK, "-g"):
        for variant in ("first", "second"):
            load_burner(guest, variant)
            burn(guest)
            guest.run("rmmod burner")
        guest.run("runtime as=mapped map=mapped run=100; runtime dump load=dumped run=100; "
                  "/tmp/till 200")
    found = by_self(export_folded(host))
    assert found == by_perf_report(host.data().by("perf-newest"))
    names = " ".join(function for _, function in found)
    assert all(name in names for name in ("first", "second", "mapped", "dumped", "Till"))


def test_an_export_unwinds_dwarf_dumps_and_reads_a_flight_recorders_file(guest, host, record):
    for options in ("--call-graph", "dwarf"), ("--overwrite", *UNWIND):
        with record("-e", "cpu-clock", "-F", "99", *options):
            guest.run("sorter 600")
        stacks = export_folded(host)
        assert stacks.total() == len(host.data().samples())
        weighing = Counter({" ".join(reversed(stack[1:])): count
                            for stack, count in stacks.items() if stack[-1] == "weigh"})
        assert weighing.total() > 20 and all(map(SORTER.fullmatch, weighing))


@pytest.mark.mini
def test_top_names_programs_modules_and_generated_code_from_an_empty_cache(guest, host, remote):
    host.use_empty_home()
    put_till(guest, host)
    top = remote.begin("top", "-F", "199", "-d", "0.3", "-E", "200")
    job = guest.start("exec sorter 10000000")
    wait_for_row(top, "sorter", "sorter", "[.] weigh")
    assert wait_for_row(top, "sorter", "sorter", "[.] main").own < 5
    job.kill()

    def shows(command, pattern):
        wait_until(lambda: command() and re.search(pattern, top.stdout, re.M), pattern)

    shows(lambda: guest.run("/tmp/till 200"), r" till +\[\.\] \w+::Till")
    load_burner(guest, "first")
    shows(lambda: burn(guest), r" \[burner\] +\[k\] \w*first")
    shows(lambda: guest.run("runtime as=jit map=mapped run=200 at=1 map=later run=200"),
          r"jit +\[JIT\] +\[\.\] later$")
    shows(lambda: guest.run("runtime dump as=jit load=dumped run=200"), r"\[JIT\] +\[\.\] dumped$")
    interrupt(top)


@pytest.mark.boards(compat=True)
def test_top_in_a_terminal_watches_one_process(guest, host, remote):
    job = guest.start_ready("echo ready; exec sorter 10000000")
    guest.start("exec spin")
    with Terminal(host, "--remote", GUEST, "--keyfile", "lab.key", "top", "-p", str(job.pid), "-F",
                  "199", "-d", "0.3", "-K") as terminal:
        assert "spin" not in terminal.wait_for(r"sorter +sorter +\[\.\] weigh")
        terminal.press("/", "weigh", "Enter", "Enter")
        terminal.wait_for_functions("compare")
        terminal.press("C-c")
        terminal.wait_until_sane()


@pytest.mark.parametrize("mode", ["fp", "unwind"])
def test_the_live_log_names_user_and_module_frames(guest, host, remote, mode):
    host.use_empty_home()
    load_burner(guest, "first")
    tracer = remote.begin("trace", "-e", "cpu-clock", "-F", "49", "--call-graph", mode)
    job = guest.start("exec spin")
    lines(tracer, 3, " <- spin_loop <- spin_outer <- main <- ")
    job.kill()
    wait_until(lambda: burn(guest) and re.search(r" <- \w*first\w* <- ", tracer.stdout), "a module")
    assert "perfnet: traced: " in interrupt(tracer).stderr
