# SPDX-License-Identifier: GPL-2.0
"""What it costs the target to get a sample to the host."""

from statistics import median

from . import chart
from .loop import Loop, losses, typical
from .recorders import (DEST, FLOOR, FTRACE_FLOOR, MINI, NONE, PIPE, SAME_SAMPLES, SOCKET,
                        TRACE_CMD, Recorder, available)
from .report import Report, goal, span
from .rig import EVENT, BenchError, Rig

DWARF_OPTIONS = f"-a -m 1024 -e {EVENT} --call-graph dwarf,8192"
DWARF_PERIOD = 25

# Each fills half a ring, which is what wakes a recorder, 40 times or more.
SMALL = Loop(f"-a -m 256 -e {EVENT}", 300_000)
DWARF = Loop(f"{DWARF_OPTIONS} -c {DWARF_PERIOD} --no-period", 250_000, DWARF_PERIOD)

FLOOR_OF = {TRACE_CMD: FTRACE_FLOOR} | dict.fromkeys(SAME_SAMPLES, FLOOR)

Costs = dict[Recorder, float]


def compare(rig: Rig, report: Report, loop: Loop, others: tuple[Recorder, ...] = ()) -> Costs:
    """Make the table, and return the cost above the floor of each recorder with a whole run."""
    if not rig.has("perf"):
        raise BenchError("the floor needs perf on the target; install it there")
    runs = loop.compare(rig, available(rig, (NONE, FLOOR, *SAME_SAMPLES, *others)))
    results = {recorder: typical(each) for recorder, each in runs.items()}
    if len({run.record_size for run in results.values()} - {None}) > 1:
        raise BenchError(f"the recorders' samples differ in size: {list(results.values())}")

    report.table(f"{rig.unit.capitalize()} for each of {loop.calls // loop.calls_per_sample:,} "
                 f"samples of {results[DEST].record_size:,} bytes on a CPU, with `{loop.options}`:",
                 "Recorder", "In all", "Slowdown", "Above the floor", "Range", "Lost in each run")
    costs = {}
    for recorder, run in results.items():
        cells = ["", ""]
        if recorder in FLOOR_OF:
            floor = results[FLOOR_OF[recorder]].cost
            cells = [f"{run.cost - floor:,.1f}",
                     span([each.cost - floor for each in runs[recorder]])]
            if not run.lost:
                costs[recorder] = run.cost - floor
        report.row(recorder.label, f"{run.cost:,.0f}", f"{run.cost / results[NONE].cost:.2f}×",
                   *cells, losses(runs[recorder]))
    return costs


def judge(costs: Costs, ours: Recorder, peer: Recorder, most: float) -> None:
    what = f"{ours.label} costs at most {most:.3g} of {peer.label}, with nothing lost"
    if {ours, peer} <= costs.keys():
        goal(what, f"{costs[ours] / costs[peer]:.3f}", costs[ours] <= most * costs[peer])
    else:
        goal(what, "no whole run", False)


def small(rig: Rig, report: Report) -> None:
    costs = compare(rig, report, SMALL, (FTRACE_FLOOR, TRACE_CMD))
    judge(costs, DEST, PIPE, 1 / 8)
    judge(costs, DEST, SOCKET, 1 / 2)
    judge(costs, MINI, SOCKET, 1.5)
    if costs:
        report.files["performance.svg"] = chart.bars(
            f"{rig.unit.capitalize()} above the floor, to get one tracepoint record off the target",
            {recorder.label: cost for recorder, cost in costs.items()})


def dwarf(rig: Rig, report: Report) -> None:
    judge(compare(rig, report, DWARF), DEST, PIPE, 1 / 8)


def clock(rig: Rig, report: Report) -> None:
    """The same loops in real time, where the floor's noise hides any small cost above it."""
    recorders = available(rig, (NONE, FLOOR, *SAME_SAMPLES))
    tables = [SMALL.compare(rig, recorders + available(rig, (TRACE_CMD,))),
              DWARF.compare(rig, recorders)]

    report.table("The loops' time, as a multiple of that with no recorder:", "Recorder",
                 "Tracepoint records", "Range", "Lost", "DWARF samples", "Range", "Lost")
    for recorder in tables[0]:
        cells: list[str] = []
        for runs in tables:
            alone = median(run.cost for run in runs[NONE])
            if each := runs.get(recorder):
                cells += [f"{typical(each).cost / alone:.2f}×",
                          span([run.cost / alone for run in each], 2), losses(each)]
            else:
                cells += [""] * 3
        report.row(recorder.label, *cells)
