# SPDX-License-Identifier: GPL-2.0
"""What `perfnet export` writes, and what perf and pprof make of the same recording."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from lab.host import Host
from lab.perf import PerfData
from lab.programs import go_root

SVG = "{http://www.w3.org/2000/svg}"

Stacks = Counter[tuple[str, ...]]


def folded(path: Path) -> Stacks:
    """The task, and then the frames from the outermost on."""
    stacks: Stacks = Counter()
    for line in path.read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def export_folded(host: Host, *options: str) -> Stacks:
    host.run("export", "-o", "out.folded", *options)
    return folded(host.folder / "out.folded")


def by_self(stacks: Stacks) -> Counter[tuple[str, str]]:
    """By task and function. Code with no name counts as one."""
    counts: Counter[tuple[str, str]] = Counter()
    for (comm, *_, function), count in stacks.items():
        counts[comm, "?" if function.startswith("[") else function] += count
    return counts


def is_address(function: str) -> bool:
    """perf shows an address where it has no name. An IFUNC's entry of a PLT is such a place."""
    return bool(re.fullmatch("0x[0-9a-f]{16}|0{16}|offset_0x[0-9a-f]+@plt", function))


def by_perf_report(data: PerfData) -> Counter[tuple[str, str]]:
    """The same, of the first event."""
    text = data.report("--no-children", "-g", "none", "-F", "sample,comm,sym", "-t", "\t",
                       "--no-inline")
    counts: Counter[tuple[str, str]] = Counter()
    for count, comm, function in re.findall(r"^ *(\d+) *\t(.*?) *\t\[.\] (.*?) *$",
                                            text.split("# Samples: ")[1], re.M):
        # A task at the very end of its exit has neither an id nor a name.
        comm = "?" if comm == ":-1" else comm
        # Only some builds of perf show the parameters of C++.
        counts[comm, "?" if is_address(function) else function.removesuffix("()")] += int(count)
    return counts


class Box(NamedTuple):
    name: str
    kind: str
    title: str
    colour: str
    width: float


def boxes(path: Path) -> list[Box]:
    """The parser fails unless the picture is well-formed."""
    return [Box(box[2].text or "", box.attrib["class"], box[0].text or "", box[1].attrib["fill"],
                float(box.attrib["width"].rstrip("%")))
            for box in ElementTree.parse(path).findall(f"{SVG}g/{SVG}svg")]


def pprof(host: Host, *options: str) -> str:
    """Debian's `go tool pprof`, which must have nothing to complain of."""
    host.env |= {"GOROOT": str(go_root()), "GOCACHE": str(host.home / "go")}
    done = host.spawn(go_root() / "bin/go", "tool", "pprof", *options).wait()
    assert not done.stderr
    return done.stdout


def by_pprof(host: Host, name: str) -> Stacks:
    stacks: Stacks = Counter()
    text = pprof(host, "-traces", "-sample_index=samples", name)
    for comm, count, frames in re.findall(r"comm: +(.*)\n +(\d+) +((?:[^-].*\n)+)", text):
        stacks[comm, *reversed([frame.strip() for frame in frames.splitlines()])] += int(count)
    return stacks
