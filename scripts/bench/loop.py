# SPDX-License-Identifier: GPL-2.0
"""A timed loop of system calls, in a guest whose clock counts instructions."""

from dataclasses import dataclass
from typing import Callable

from .rig import BenchError, Rig
from .samples import sample_sizes

RESULT = "/tmp/result"

# Runs a command in the guest, and returns its recording if there is one.
Recorder = Callable[[Rig, str], bytes | None]


@dataclass(frozen=True)
class Run:
    # For each sample that the loop should make: its own, and all that interrupted it.
    instructions: float
    lost: int | None = None
    record_size: int | None = None


@dataclass(frozen=True)
class Loop:
    calls: int
    call: str = "lseek /dev/null"
    calls_per_sample: int = 1

    @property
    def samples(self) -> int:
        return self.calls // self.calls_per_sample

    def run(self, rig: Rig, recorder: Recorder) -> Run:
        rig.guest.run(f"rm -f {RESULT}")
        data = recorder(rig, f"repeat {self.calls} {self.call} {RESULT}")
        pid, elapsed, waits = map(int, rig.guest.read(RESULT).split())
        # An idle guest's clock follows the host's. A loop that never waits keeps it busy.
        if waits:
            raise BenchError(f"the loop waited {waits} times, so its time is not a count")
        if data is None:
            return Run(elapsed / self.samples)
        sizes = sample_sizes(data, pid)
        if not sizes or sizes.total() > self.samples:
            raise BenchError(f"{sizes.total()} samples came, of {self.samples} made")
        return Run(elapsed / self.samples, self.samples - sizes.total(), sizes.most_common()[0][0])


def unrecorded(rig: Rig, command: str) -> None:
    rig.guest.run(command)


def typical(runs: list[Run]) -> Run:
    """The median, of the whole runs if there are any: a loss makes a run look cheap."""
    whole = sorted([run for run in runs if not run.lost] or runs, key=lambda run: run.instructions)
    return whole[len(whole) // 2]


def losses(runs: list[Run]) -> str:
    return ", ".join(str(run.lost) for run in runs if run.lost is not None)
