# SPDX-License-Identifier: GPL-2.0
"""A timed loop of system calls on each CPU."""

import sys
from dataclasses import dataclass

from .recorders import Recorder
from .rig import BenchError, Rig


@dataclass(frozen=True)
class Run:
    # For each sample that the loop should make: its own time, and all that interrupted it.
    cost: float
    lost: int | None = None
    record_size: int | None = None


@dataclass(frozen=True)
class Loop:
    options: str
    calls: int
    calls_per_sample: int = 1
    call: str = "lseek /dev/null"
    # Whether the loop's samples can be told from those of other tasks.
    tagged: bool = True

    def run(self, rig: Rig, recorder: Recorder) -> Run:
        result = f"{rig.scratch}/result"
        arrived = recorder.record(rig, self.options,
                                  f"repeat {self.calls} {rig.work} {self.call} {result}")
        calls, elapsed, waits = map(int, rig.target.run(f"cat {result} && rm {result}")
                                    .stdout.split())
        samples = calls // self.calls_per_sample
        # An idle guest's clock follows the host's. A loop that never waits keeps it busy,
        # and so do two threads that wait only for each other.
        if waits and rig.counted and not self.call.startswith("switch"):
            raise BenchError(f"the loop waited {waits} times, so its time is not a count")
        if arrived is None:
            return Run(elapsed / samples)

        came = (arrived.steps if self.tagged else arrived.sizes).total()
        if not came:
            raise BenchError(f"{recorder.label}: none of {samples} samples came")
        if came > samples * 1.02:
            raise BenchError(f"{recorder.label}: {came} samples came, but the cost would be "
                             f"spread over {samples}")
        # Another task's call can shift the period, and add a sample.
        return Run(elapsed / samples, max(samples - came, arrived.lost),
                   arrived.sizes.most_common()[0][0] if arrived.sizes else None)

    def compare(self, rig: Rig, recorders: list[Recorder]) -> dict[Recorder, list[Run]]:
        """The recorders take turns, so that a change in the host's load hits them all."""
        runs: dict[Recorder, list[Run]] = {recorder: [] for recorder in recorders}
        for _ in range(rig.repeats):
            for recorder in recorders:
                runs[recorder].append(self.run(rig, recorder))
                print(f"==> {recorder.label}: {runs[recorder][-1]}", file=sys.stderr)
        return runs


def typical(runs: list[Run]) -> Run:
    """The median, of the whole runs if there are any: a loss makes a run look cheap."""
    whole = sorted([run for run in runs if not run.lost] or runs, key=lambda run: run.cost)
    return whole[len(whole) // 2]


def losses(runs: list[Run]) -> str:
    return ", ".join(f"{run.lost:,}" for run in runs if run.lost is not None)
