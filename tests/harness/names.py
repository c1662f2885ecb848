# SPDX-License-Identifier: GPL-2.0
"""Programs as linkers and packagers make them, and the names that their samples get."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from lab.elf import objcopy
from lab.host import Host, Process
from lab.perf import PerfData
from vm.paths import SOURCE

USER_CLOCK = ("-e", "cpu-clock:u", "-F", "499")
UNKNOWN = "[unknown]"


def link(host: Host, name: str, *flags: str) -> Path:
    """spin, with its loop called NAME_loop."""
    path = host.folder / name
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-O1", "-static", f"-DSPIN_LOOP={name}_loop", "-o",
                    path, SOURCE / "scripts/workloads/spin.c", *flags], check=True)
    return path


def split(program: Path, *options: str) -> tuple[Path, Path]:
    """A stripped copy, and its debug file. With "link", the first names the second."""
    debug = objcopy(program, program.with_suffix(".debug"), "--only-keep-debug")
    linking = [f"--add-gnu-debuglink={debug}"] * ("link" in options)
    return objcopy(program, program.with_suffix(".stripped"), "--strip-all", *linking), debug


def without_sections(program: Path, to: Path) -> Path:
    """As sstrip leaves a 64-bit file."""
    image = objcopy(program, to, "--strip-all").read_bytes()
    to.write_bytes(image[:40] + bytes(8) + image[48:60] + bytes(4) + image[64:])
    return to


def hot_names(data: PerfData) -> dict[str, str]:
    """Each thread name's hottest function, or each perf's if they disagree."""
    def hottest_by(reader: PerfData) -> dict[str, str]:
        counts = Counter((sample.comm, sample.symbol) for sample in reader.samples())
        return {comm: symbol for (comm, symbol), _ in reversed(counts.most_common())}

    readings = [hottest_by(reader) for reader in data.by_each_perf()]
    return {comm: " or ".join(sorted({each.get(comm, "nothing") for each in readings}))
            for comm in readings[0]}


def generated_names(data: PerfData) -> dict[str, set[str]]:
    """All that each thread name's samples in generated code are called, by every perf alike."""
    def names_by(reader: PerfData) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for sample in reader.samples():
            if sample.dso.startswith("/perfnet/") or sample.dso == UNKNOWN:
                names.setdefault(sample.comm, set()).add(sample.symbol)
        return names

    first, *others = map(names_by, data.by_each_perf())
    assert all(other == first for other in others), (first, others)
    return first


def unnamed(process: Process, what: str) -> tuple[float, str]:
    """The summary's share in percent, and its cause and remedy."""
    line = re.search(rf"^perfnet: no symbols for {what} \(([\d.]+)% of samples\): (.+; .+)$",
                     process.stderr, re.M)
    assert line, process.stderr
    return float(line[1]), line[2]
