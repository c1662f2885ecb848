# SPDX-License-Identifier: GPL-2.0
"""All that a recorder adds to the workload, for each sample that it gets to the host."""

from statistics import median

from . import chart
from .ftrace import kprobe
from .loop import Loop, Run, losses, typical
from .recorders import (DEST, DEST_KERNEL, FLOOR, FTRACE_FLOOR, MINI, NONE, PERF_PEERS, PIPE,
                        SAME_SAMPLES, SOCKET, TRACE_CMD, Recorder, available)
from .report import Report, goal, span
from .rig import EVENT, BenchError, Rig

DWARF_OPTIONS = f"-a -m 1024 -e {EVENT} --call-graph dwarf,8192"
DWARF_PERIOD = 25

# Each fills half a ring, which is what wakes a recorder, 20 times or more.
SMALL = Loop(f"-a -m 256 -e {EVENT}", 300_000)
DWARF = Loop(f"{DWARF_OPTIONS} -c {DWARF_PERIOD} --no-period", 250_000, DWARF_PERIOD)
SWITCHES = Loop("-a -m 256 -e sched:sched_switch", 150_000, call="switch /dev/null", tagged=False)

Results = dict[Recorder, Run]


def measure(rig: Rig, loop: Loop,
            recorders: tuple[Recorder, ...]) -> tuple[dict[Recorder, list[Run]], Results]:
    """All runs, and the typical one of each recorder."""
    if not rig.has("perf"):
        raise BenchError("the comparison needs perf on the target; install it there")
    runs = loop.compare(rig, available(rig, (NONE, *recorders)))
    results = {recorder: typical(each) for recorder, each in runs.items()}
    if len({run.record_size for run in results.values()} - {None}) > 1:
        raise BenchError(f"the recorders' samples differ in size: {list(results.values())}")
    return runs, results


def compare(rig: Rig, report: Report, loop: Loop, recorders: tuple[Recorder, ...],
            floors: dict[Recorder, Recorder]) -> Results:
    runs, results = measure(rig, loop, recorders)
    alone = results[NONE].cost
    report.table(f"{rig.unit.capitalize()} for each of {loop.calls // loop.calls_per_sample:,} "
                 f"samples of {results[DEST].record_size:,} bytes on a CPU, with `{loop.options}`. "
                 f"The loop alone takes {alone:,.0f}.",
                 "Recorder", "Added", "Range", "Slowdown", "Above the floor", "Lost in each run")
    for recorder, run in list(results.items())[1:]:
        floor = results.get(floors.get(recorder, recorder), run)
        report.row(recorder.label, f"{run.cost - alone:,.0f}",
                   span([each.cost - alone for each in runs[recorder]]), f"{run.cost / alone:.2f}×",
                   f"{run.cost - floor.cost:,.0f}" * (floor is not run), losses(runs[recorder]))
    return results


def above(results: Results, base: Recorder) -> dict[Recorder, float]:
    """Of the recorders that delivered every sample."""
    return {recorder: run.cost - results[base].cost
            for recorder, run in results.items() if run.lost == 0}


def judge(costs: dict[Recorder, float], ours: Recorder, peer: Recorder, most: float,
          what: str = "above the floor") -> None:
    what = f"{ours.label} costs at most {most:.3g} of {peer.label} {what}, with nothing lost"
    if {ours, peer} <= costs.keys():
        goal(what, f"{costs[ours] / costs[peer]:.3f}", costs[ours] <= most * costs[peer])
    else:
        goal(what, "no whole run", False)


def bytes_sent(rig: Rig) -> int:
    """By the target's network interfaces, so with every header."""
    rows = list(map(str.split, rig.target.read("/proc/net/dev").replace(":", " ").splitlines()))
    return sum(int(row[9]) for row in rows[2:] if row[0] != "lo")


def wire_bytes(rig: Rig, options: str) -> float:
    """The last pass over the rings comes within a second."""
    result = f"{rig.scratch}/result"
    with rig.dialled(f"-N {options}"):
        before = bytes_sent(rig)
        rig.target.run(f"repeat {SMALL.calls} {rig.work} {SMALL.call} {result} && sleep 2")
        sent = bytes_sent(rig) - before
    rig.output.unlink()
    return sent / int(rig.target.run(f"cat {result} && rm {result}").stdout.split()[0])


def small(rig: Rig, report: Report) -> None:
    floors = {TRACE_CMD: FTRACE_FLOOR} | dict.fromkeys((DEST_KERNEL, MINI, *PERF_PEERS), FLOOR)
    ours, others = SAME_SAMPLES[:2], SAME_SAMPLES[2:]
    results = compare(rig, report, SMALL,
                      (*ours, FTRACE_FLOOR, TRACE_CMD, FLOOR, DEST_KERNEL, *others), floors)
    compact, whole = (wire_bytes(rig, f"{SMALL.options} --writer={writer}")
                      for writer in ("module", "kernel"))
    report.text(f"On the wire a sample takes {compact:.1f} bytes, and {whole:.1f} with "
                "`--writer=kernel`.")

    added = above(results, NONE)
    judge(added, DEST, SOCKET, 0.45, "in all")
    judge(added, DEST, TRACE_CMD, 1, "in all")
    judge(above(results, FLOOR), DEST_KERNEL, SOCKET, 1 / 2)
    judge(above(results, FLOOR), MINI, SOCKET, 1.5)
    goal("at most 64 bytes on the wire", f"{compact:.1f}", compact <= 64)
    if added:
        report.files["performance.svg"] = chart.bars(
            f"All {rig.unit} that a recorder adds to the workload, for one tracepoint event",
            {recorder.label: cost for recorder, cost in added.items()})


def other_events(rig: Rig, report: Report) -> None:
    recorders = (DEST, DEST_KERNEL, SOCKET)
    report.table(f"{rig.unit.capitalize()} added for each sample, with `-a -m 256`:", "Event",
                 "Bytes in the file", *(recorder.label for recorder in recorders), "Lost")
    with kprobe(rig, "null_lseek offset=$arg2") as probe:
        for name, loop in (("`sched:sched_switch`", SWITCHES),
                           ("a kprobe with one argument", Loop(f"-a -m 256 -e {probe}", 300_000)),
                           (f"`{EVENT}` with `-g`", Loop(f"{SMALL.options} -g", 100_000))):
            results = measure(rig, loop, recorders)[1]
            added = {recorder: run.cost - results[NONE].cost for recorder, run in results.items()}
            lost = sum(run.lost or 0 for run in results.values())
            report.row(name, results[DEST].record_size,
                       *(f"{added[recorder]:,.0f}" for recorder in recorders), f"{lost:,}")
            if "-g" not in loop.options:
                saved = added[SOCKET] - added[DEST]
                goal(f"{name} costs 900 fewer than with perf", f"{saved:,.0f}",
                     saved >= 900 and not lost)


def dwarf(rig: Rig, report: Report) -> None:
    results = compare(rig, report, DWARF, (FLOOR, *SAME_SAMPLES),
                      dict.fromkeys(SAME_SAMPLES, FLOOR))
    judge(above(results, FLOOR), DEST, PIPE, 1 / 8)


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
