# SPDX-License-Identifier: GPL-2.0
"""What a simulated target has: a kernel, two CPUs and one process."""

import functools
import re
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from lab.elf import workload

BUILD_ID_NOTE = b"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0"
CPUS = 2
KERNEL_TEXT = 0xffffffff81000000
KALLSYMS = b"%x 1000 _stext\n%x 1000 simulated_idle\n" % (KERNEL_TEXT, KERNEL_TEXT + 0x1000)
IN_KERNEL = KERNEL_TEXT + 0x1010
PID = 100
# Where the workloads are linked.
MAP_START = 0x400000

METADATA = {
    "proc/cpuinfo": b"processor\t: 0\nmodel name\t: Simulated CPU\n",
    "proc/meminfo": b"MemTotal: 4194304 kB\n",
    "proc/sys/kernel/perf_event_max_sample_rate": b"100000\n",
    "proc/sys/kernel/perf_event_max_stack": b"127\n",
    "sys/kernel/notes": BUILD_ID_NOTE + b"the simulated kernel",
    "sys/devices/system/cpu/online": b"0-1\n",
    "sys/devices/system/cpu/possible": b"0-1\n",
    "sys/devices/system/cpu/present": b"0-1\n",
    "sys/bus/event_source/devices/software/type": b"1\n",
}


def format_of(number: int) -> bytes:
    """Of a tracepoint with no fields of its own."""
    return (f"name: event{number}\nID: {1 + number}\nformat:\n"
            "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n\n"
            'print fmt: "none"\n').encode()


def build_id_in(content: bytes) -> bytes:
    return content.partition(BUILD_ID_NOTE)[2][:20]


def tiny_program(build_id: bytes) -> bytes:
    """An ELF file with one segment, which holds the build-id if any, and no names of sections."""
    note = BUILD_ID_NOTE + build_id if build_id else b""
    header = struct.pack("<4s3B9xHHI8xQQ4x6H", b"\x7fELF", 2, 1, 1, 3, 62, 1, 64, 120, 64, 56, 1,
                         64, 3, 1)
    segment = struct.pack("<I4xQ16xQ8xQ", 4, 312, len(note), 4)
    names = struct.pack("<4xI16xQQ8xQ8x", 3, 120, 1, 1)
    notes = struct.pack("<4xI16xQQ8xQ8x", 7, 312, len(note), 4)
    return header + segment + bytes(64) + names + notes + note


@functools.cache
def vdso() -> bytes:
    """This process's own stands in for the target's."""
    found = re.search(r"^(\w+)-(\w+) .*\[vdso\]$", Path("/proc/self/maps").read_text(), re.M)
    assert found
    start, end = int(found[1], 16), int(found[2], 16)
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        return memory.read(end - start)


@functools.cache
def address_of(function: str) -> int:
    symbols = subprocess.check_output(["nm", workload("spin")], text=True)
    found = re.search(rf"^(\w+) \w {function}$", symbols, re.M)
    assert found
    return int(found[1], 16)


def hot_address() -> int:
    """Where the process spends all its time."""
    return address_of("spin_loop")


@dataclass
class Program:
    """The process. `build_id` is what the target claims, and by default the truth."""

    comm: str = "app"
    path: str = "/opt/simulated/app"
    content: bytes = field(default_factory=lambda: workload("spin").read_bytes())
    build_id: bytes = b""

    def __post_init__(self) -> None:
        self.build_id = self.build_id or build_id_in(self.content)
