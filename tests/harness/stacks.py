# SPDX-License-Identifier: GPL-2.0
"""The call chains of --call-graph unwind, as perf reads them and as perfnet sums them up."""

import re
from dataclasses import dataclass

from lab.host import Process
from lab.perf import PerfData
from vm.wait import wait_until

UNWIND = ("--call-graph", "unwind")
CLOCK = ("-e", "cpu-clock", "-F", "499")

SORTER = re.compile(r"weigh compare .*qsort.* sort_all main .*_start")
HEAD = re.compile(r"\s*(.*?) +(-?\d+) +(\S+): *")
FRAME = re.compile(r"\s+([0-9a-f]+) (.*?) \((.*)\)")


@dataclass(frozen=True)
class Frame:
    # In its file, where it has one.
    address: int
    symbol: str
    file: str


@dataclass
class Chain:
    comm: str
    tid: int
    event: str
    # The user's half, innermost first.
    frames: list[Frame]

    @property
    def names(self) -> list[str]:
        return [frame.symbol for frame in self.frames]


def chains(data: PerfData, comm: str | None = None) -> list[Chain]:
    """Those that have a user half."""
    found = []
    text = data.script("--max-stack=4096", "--no-inline", "-F", "comm,tid,event,ip,sym,dso")
    for block in filter(str.strip, text.split("\n\n")):
        first, *lines = block.strip("\n").split("\n")
        head = HEAD.match(first)
        assert head, first
        frames = [Frame(int(match[1], 16), match[2], match[3])
                  for match in map(FRAME.fullmatch, lines) if match]
        frames = [frame for frame in frames
                  if frame.address < 1 << 63 and not frame.file.endswith((".ko", "kallsyms]"))]
        if frames and comm in (None, head[1]):
            found.append(Chain(head[1], int(head[2]), head[3], frames))
    return found


def whole_share(process: Process) -> tuple[float, int]:
    """The summary's percentage, and how many stacks that is of."""
    line = re.search(r"^perfnet: ([\d.]+)% of (\d+) user stacks are whole", process.stderr, re.M)
    assert line, process.stderr
    return float(line[1]), int(line[2])


def dumps(process: Process) -> int:
    """How many stacks the host has finished, which -v prints."""
    line = re.search(r"^perfnet: (\d+) stacks came with a dump$", process.stderr, re.M)
    assert line, process.stderr
    return int(line[1])


def has_sent(process: Process, *names: str) -> bool:
    """Whether the module has the tables of files that end so, which -v prints."""
    return all(re.search(rf"sent the unwind table of .*{re.escape(name)} \(", process.stderr)
               for name in names)


def wait_for_tables(process: Process, *names: str) -> None:
    wait_until(lambda: has_sent(process, *names), f"the tables of {', '.join(names)}")


def assert_sorter_is_whole(data: PerfData) -> None:
    stacks = [" ".join(chain.names) for chain in chains(data, "sorter")
              if chain.names[0] == "weigh"]
    assert len(stacks) > 20
    for stack in stacks:
        assert SORTER.fullmatch(stack), stack
