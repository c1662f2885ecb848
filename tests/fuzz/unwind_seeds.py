# SPDX-License-Identifier: GPL-2.0
"""Tables with stacks to step through, and files to make tables of."""

import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from peers import machine, unwind
from peers.unwind import KEPT_SAME, RULE, Kind
from vm.paths import SOURCE

STACK = 0x7000_0000
SMALL = ("-O2", "-shared", "-fPIC", "-Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro")
BUILDS = [("gcc-12", "-s", "-fstack-protector-all"), ("gcc-12", "-m32", "-nostdlib", "-s"),
          ("aarch64-linux-gnu-gcc", "-s"), ("riscv64-linux-gnu-gcc", "-s"),
          ("arm-linux-gnueabihf-gcc", "-s", "-funwind-tables"),
          ("arm-linux-gnueabihf-gcc", "-marm"),
          ("gcc-12", "-g1", "-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer")]


def walks() -> Iterator[bytes]:
    """Each frame has the next of the rules, and every other word points up the stack."""
    rules = [unwind.rule(Kind.BY_SP), RULE.pack(Kind.BY_SP, 0, 7, 0, 16, 0, -8, -16, KEPT_SAME),
             unwind.rule(Kind.FRAME), RULE.pack(Kind.BY_REG, 1, 7, 0, 16, 0, -8, -16, -16),
             unwind.rule(Kind.SIGNAL, 8), unwind.rule(Kind.OUTERMOST)]
    table = unwind.table(rules, [(16 * number, number) for number in range(len(rules))])
    words = [17, STACK + 32, 33, 0, STACK + 48, 49, STACK + 56, STACK + 88, 65, STACK + 128, 81]
    yield struct.pack("<H", len(table)) + table + unwind.dump(1, STACK, words)


def go_program() -> bytes:
    """The least that has Go's table, with one function that makes a frame."""
    names = b"\0.text\0.go.buildinfo\0.gopclntab\0\0"
    function = struct.pack("<II8xI24x", 0, 0, 1)
    table = (struct.pack("<I2x2B8Q", 0xfffffff1, 1, 8, 1, 0, 64, 72, 0, 0, 80, 88) + b"main.f\0\0"
             + b"\0\x02\x04\x10\x0c\0\0\0" + struct.pack("<4I", 0, 16, 16, 0) + function)
    parts = [(1, 1, 6, bytes(16)), (7, 1, 2, bytes(8)), (21, 1, 2, table), (0, 3, 0, names)]
    body, headers = b"", bytes(64)
    for name, kind, flags, data in parts:
        at = 64 + len(body)
        headers += struct.pack("<IIQQQQ24x", name, kind, flags, at, at, len(data))
        body += data + bytes(-len(data) % 8)
    return struct.pack("<4s3B9xHHI16xQ4x6H", b"\x7fELF", 2, 1, 1, 2, 62, 1, 64 + len(body), 64, 56,
                       0, 64, len(parts) + 1, len(parts)) + body + headers


def programs() -> Iterator[bytes]:
    yield machine.vdso()
    yield go_program()
    with tempfile.TemporaryDirectory() as folder:
        for compiler, *flags in BUILDS:
            subprocess.run([compiler, *SMALL, *flags, "-o", "seed",
                            SOURCE / "tests/programs/swapped.c"], cwd=folder, check=True)
            yield Path(folder, "seed").read_bytes()
