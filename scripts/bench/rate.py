# SPDX-License-Identifier: GPL-2.0
"""The highest rate of samples that arrives with no loss."""

from statistics import median

from lab.guest import Guest
from lab.shaping import Qdisc

from .cost import DWARF_OPTIONS, SMALL
from .recorders import DEST, DEST_KERNEL, MINI, PERF_PEERS, PIPE, SOCKET, ZSTD, Recorder, available
from .report import Report, goal, span
from .rig import BenchError, Rig

FIRST_RATE = 2000
STEP_MS = 400

SLOW_LINK = "rate 100mbit burst 128kb latency 20ms"
FIRST_SMALL_RATE = 60_000


def highest_rate(rig: Rig, recorder: Recorder, options: str = DWARF_OPTIONS,
                 first: int = FIRST_RATE) -> tuple[float, float]:
    """The best step that lost nothing, and the best step of all, in samples a second."""
    result = f"{rig.scratch}/result"
    arrived = recorder.record(rig, options, f"ramp {first} {STEP_MS} {result}")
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


def over_a_slow_link(rig: Rig, report: Report) -> None:
    """The link is shaped by the guest's clock, which counts instructions."""
    if not isinstance(rig.target, Guest):
        raise BenchError("this section reshapes the target's link, so it runs only in a guest")

    recorders = available(rig, (DEST, DEST_KERNEL, SOCKET, ZSTD))
    link = Qdisc(rig.target, "tbf", SLOW_LINK)
    rounds = [{recorder: highest_rate(rig, recorder, SMALL.options, FIRST_SMALL_RATE)[0]
               for recorder in recorders} for _ in range(rig.repeats)]
    link.remove()

    report.table(f"Samples a second over 100 Mbit/s, with `{SMALL.options}`:", "Recorder",
                 "Highest with no loss", "Range")
    best = {recorder: median(each[recorder] for each in rounds) for recorder in recorders}
    for recorder in recorders:
        report.row(recorder.label, f"{best[recorder]:,.0f}",
                   span([each[recorder] for each in rounds]))
    goal(f"1.6 times {SOCKET.label}", f"{best[DEST] / best[SOCKET]:.2f} times",
         best[DEST] >= 1.6 * best[SOCKET])
