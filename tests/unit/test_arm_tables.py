# SPDX-License-Identifier: GPL-2.0
"""The rules that perfnet reads from stripped ARM code, against those that its compiler wrote."""

import bisect
import re
import struct
import subprocess
from collections import Counter

import pytest

from lab.elf import build_id
from lab.host import sanitized_program
from peers.unwind import RULE, Kind
from vm import tools

RA_IN_REG, AT_CALLS = 1 << 1, 1 << 6


class Table:
    def __init__(self, path):
        data = subprocess.check_output([sanitized_program().with_name("table_dump"), path])
        nr_rules, nr_rows = struct.unpack_from("<II", data)
        rows = 8 + nr_rules * RULE.size
        self.rules = list(RULE.iter_unpack(data[8:rows]))
        self.starts = struct.unpack_from(f"<{nr_rows}I", data, rows)
        self.numbers = struct.unpack_from(f"<{nr_rows}H", data, rows + 4 * nr_rows)

    def at(self, offset):
        """The CFA's register and offset, and where the return address lies. None if unknown."""
        kind, flags, reg, _, cfa, _, ra, *_ = \
            self.rules[self.numbers[bisect.bisect_right(self.starts, offset) - 1]]
        if kind not in (Kind.BY_SP, Kind.BY_REG) or flags & AT_CALLS:
            return None
        return reg, cfa, None if flags & RA_IN_REG else ra


def compilers_rules(debug):
    """Yields (start, end, rule). readelf fails over a debug file's empty .interp, and goes on."""
    text = subprocess.run(["readelf", "--debug-dump=frames-interp", debug], text=True,
                          capture_output=True).stdout
    for start, end, body in re.findall(r" FDE .*pc=(\w+)\.\.(\w+)\n((?:.+\n)*)", text):
        head, *lines = [re.sub(r" \(\w+\)", "", line).split() for line in body.splitlines()] or [[]]
        rows = [dict(zip(head, line)) for line in lines] or [{"LOC": start, "CFA": "r13+0"}]
        for row, after in zip(rows, rows[1:] + [{"LOC": end}]):
            reg, cfa = re.fullmatch(r"r(\d+)([-+]\d+)", row["CFA"]).groups()
            ra = int(row["ra"][1:]) if row.get("ra", "u").startswith("c") else None
            yield int(row["LOC"], 16), int(after["LOC"], 16), (int(reg), int(cfa), ra)


def instructions(debug):
    """Tells an address of code from one of data, by the assembler's $a, $t and $d."""
    text = subprocess.check_output(["arm-linux-gnueabihf-nm", "-n", "--special-syms", debug],
                                   text=True)
    marks = [(int(at, 16), kind) for at, kind in re.findall(r"^(\w+) t \$(\w)", text, re.M)]
    return lambda address: marks[bisect.bisect_right(marks, (address, "~")) - 1][1] != "d"


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6", "ld-linux-armhf.so.3"])
def test_debians_c_library(name):
    """gcc's own rule is stale for an instruction or two where it frees a large frame."""
    root = tools.root("arm-libc")
    path = root / "lib/arm-linux-gnueabihf" / name
    identity = build_id(path)
    debug = root / f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    table, is_code, verdicts = Table(path), instructions(debug), Counter()

    for start, end, theirs in compilers_rules(debug):
        for ours in map(table.at, filter(is_code, range(start, end, 2))):
            verdicts["none" if not ours else "by another register" if ours[0] != theirs[0] else
                     "same" if ours == theirs else "different"] += 1
    print(verdicts)
    assert verdicts["same"] > 0.98 * verdicts.total() > 30000
    assert verdicts["different"] < verdicts.total() / 10000
