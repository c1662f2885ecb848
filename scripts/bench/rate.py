# SPDX-License-Identifier: GPL-2.0
"""The highest rate of 8 KiB samples that arrives with no loss."""

from statistics import median

from .cost import DWARF_OPTIONS
from .recorders import DEST, MINI, PERF_PEERS, PIPE, Recorder, available
from .report import Report, goal, span
from .rig import Rig

FIRST_RATE = 2000
STEP_MS = 400


def highest_rate(rig: Rig, recorder: Recorder) -> tuple[float, float]:
    """The best step that lost nothing, and the best step of all, in samples a second."""
    result = f"{rig.scratch}/result"
    arrived = recorder.record(rig, DWARF_OPTIONS, f"ramp {FIRST_RATE} {STEP_MS} {result}")
    made = list(map(int, rig.target.read(result).split()))
    assert arrived
    whole = [count for step, count in enumerate(made) if arrived.steps[step] == count]
    return max(whole, default=0) * 1000 / STEP_MS, max(made) * 1000 / STEP_MS


def measure(rig: Rig, report: Report) -> None:
    recorders = available(rig, (DEST, MINI, *PERF_PEERS))
    rounds = [{recorder: highest_rate(rig, recorder) for recorder in recorders}
              for _ in range(rig.repeats)]

    report.table("Samples a second, from all CPUs together:", "Recorder",
                 "Highest with no loss", "Range", "MB/s", "Highest that the load reached")
    best = {}
    for recorder in recorders:
        whole, reached = zip(*(each[recorder] for each in rounds))
        best[recorder] = median(whole)
        report.row(recorder.label, f"{best[recorder]:,.0f}", span(list(whole)),
                   f"{best[recorder] * 8192 / 1e6:,.0f}", f"{median(reached):,.0f}")

    for peer in PERF_PEERS:
        if best.get(peer):
            goal(f"ahead of {peer.label}{', best by 3 times' * (peer == PIPE)}",
                 f"{best[DEST] / best[peer]:.2f} times", best[DEST] > best[peer])
