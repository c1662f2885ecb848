# SPDX-License-Identifier: GPL-2.0
"""A perf.data file as real perf reads it."""

import copy
import os
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from vm import tools
from vm.wait import TIMEOUT

# Debian 12's, and Debian's newest.
PERFS = ("perf", "perf-newest")

# What perf says of any file that honestly reports a loss.
LOSS_WARNING = re.compile(r"Warning:\nProcessed \d+ (events|samples) and lost .*\n+"
                          r"(Check IO/CPU overload!\n+)?")
NO_KERNEL_WARNING = re.compile(r"No kallsyms or vmlinux with build-id \w+ was found\n")
# Debian's perf for x86-64 says this of any file from another machine, whoever recorded it.
NO_UNWINDER_WARNING = re.compile(r"unwind: target platform=\w+ is not supported\n")

SAMPLE = re.compile(r"\s*(.*?) +(-?\d+)/(-?\d+) +(\d+\.\d+): +(\S+): +([0-9a-f]+) (.*?) \((.*)\)")
FRAME = re.compile(r"^\s+[0-9a-f]+ (.*?) \((.*)\)$", re.M)
MMAP = re.compile(r"PERF_RECORD_MMAP2 (\d+)/\d+: \[(\w+)\((\w+)\) @ (\w+) <?([^]>]*)>?\]: "
                  r"(\S+) (.*)")


@dataclass
class Map:
    pid: int
    start: int
    size: int
    offset: int
    # A build-id, or else the device and inode.
    identity: str
    protection: str
    path: str


@dataclass
class Sample:
    comm: str
    pid: int
    tid: int
    time: float
    event: str
    ip: int
    symbol: str
    dso: str


def hottest(samples: list[Sample]) -> tuple[str, str]:
    """The function and file with the most samples."""
    assert samples, "there are no samples"
    return Counter((sample.symbol, sample.dso) for sample in samples).most_common(1)[0][0]


def hottest_user(samples: list[Sample]) -> tuple[str, str]:
    """Of user space alone. The debug kernel's checks can take longer than the workload."""
    return hottest([sample for sample in samples if sample.ip < 1 << 63])


class PerfData:
    """Every method fails if perf does, or if perf prints any warning."""

    def __init__(self, path: Path, env: dict[str, str]) -> None:
        self.path = path
        self.env = dict(env)
        self.loss_expected = False
        self.kernel_symbols_expected = True
        self.program = tools.launcher(os.environ.get("PERFNET_JUDGE", PERFS[0]), "perf")

    def by(self, perf: str) -> "PerfData":
        """The same file, as another of PERFS reads it."""
        other = copy.copy(self)
        other.program = tools.launcher(perf, "perf")
        return other

    def by_each_perf(self) -> list["PerfData"]:
        return [self.by(perf) for perf in PERFS]

    def perf(self, *args: str) -> str:
        done = subprocess.run([self.program, *args, "-i", self.path], env=self.env,
                              cwd=self.path.parent, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, errors="replace", timeout=TIMEOUT)
        warnings = LOSS_WARNING.sub("", done.stderr) if self.loss_expected else done.stderr
        warnings = NO_UNWINDER_WARNING.sub("", warnings)
        if not self.kernel_symbols_expected:
            warnings = NO_KERNEL_WARNING.sub("", warnings)
        assert not done.returncode and not warnings.strip(), \
            f"perf {' '.join(args)} exited {done.returncode}:\n{done.stderr}"
        return done.stdout

    def report(self, *args: str) -> str:
        return self.perf("report", "--stdio", *args)

    def script(self, *args: str) -> str:
        return self.perf("script", *args)

    def header(self) -> str:
        return self.report("--header-only", "-I")

    def events(self) -> list[str]:
        """The names of the events, less those for markers and tracking."""
        names = re.findall(r"^[^#\s]\S*", self.perf("evlist"), re.M)
        return [name for name in names if not name.startswith(("dummy", "perfnet:marker"))]

    def attr(self, index: int = 0) -> dict[str, str]:
        """The fields of an event that are not zero, as `perf evlist -v` names them."""
        line = self.perf("evlist", "-v").splitlines()[index].split(": ", 1)[1]
        return dict(re.findall(r"(\{.*?\}|\w+): ([^,]+)", line))

    def records(self) -> Counter[str]:
        """How many records there are of each type, such as SAMPLE and MMAP2."""
        totals = self.report("--stats").split(" stats:")[1]
        return Counter({name: int(count)
                        for name, count in re.findall(r"(\w+) events: +(\d+)", totals)})

    def lost_samples(self, event: str) -> int:
        """The loss that the file states for one event."""
        section = self.report("--stats").split(f"{event} stats:\n")[1].split(" stats:")[0]
        match = re.search(r"LOST_SAMPLES events: +(\d+)", section)
        return int(match[1]) if match else 0

    def maps(self) -> list[Map]:
        text = self.script("--show-mmap-events", "-F", "tid")
        return [Map(int(pid), int(start, 0), int(size, 0), int(offset, 0), *rest)
                for pid, start, size, offset, *rest in MMAP.findall(text)]

    def names(self) -> dict[int, str]:
        """The first name that the file gives each thread."""
        text = self.script("--show-task-events", "-F", "tid")
        found = re.findall(r"PERF_RECORD_COMM(?: exec)?: (.*):\d+/(\d+)$", text, re.M)
        return {int(tid): name for name, tid in reversed(found)}

    def build_ids(self) -> list[tuple[str, str]]:
        """Pairs of name and id."""
        return [(name, build_id) for build_id, name
                in re.findall(r"^([0-9a-f]+) +(.*)$", self.perf("buildid-list"), re.M)]

    def samples(self, comm: str | None = None, pid: int | None = None) -> list[Sample]:
        found = []
        for line in self.script("-G", "--ns", "-F",
                                "comm,pid,tid,time,event,ip,sym,dso").splitlines():
            match = SAMPLE.fullmatch(line)
            assert match, f"cannot parse: {line}"
            found.append(Sample(match[1], int(match[2]), int(match[3]), float(match[4]), match[5],
                                int(match[6], 16), match[7], match[8]))
        return [sample for sample in found
                if comm in (None, sample.comm) and pid in (None, sample.pid)]

    def stacks(self, comm: str) -> list[list[str]]:
        """The functions of each call chain, innermost first."""
        text = self.script("--comms", comm, "--no-inline", "-F", "comm,ip,sym,dso")
        return [[symbol for symbol, _ in FRAME.findall(block)]
                for block in text.split("\n\n") if block.strip()]
