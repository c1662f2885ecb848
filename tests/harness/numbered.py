# SPDX-License-Identifier: GPL-2.0
"""Reading back the events of scripts/workloads/numbered.h."""

import re
import struct
from collections import defaultdict
from typing import Iterator, NamedTuple

from lab.perf import PerfData

EVENT = "syscalls:sys_enter_readahead"
FIRST_STREAM = 1000
CHECK_FACTOR = 0x9e3779b97f4a7c15

LINE = re.compile(r"\s*(.*?) +fd: (\w+), offset: (\w+), count: (\w+)(.*)")


class Event(NamedTuple):
    comm: str
    stream: int
    number: int
    # What further fields of perf script's printed.
    rest: str


def events(data: PerfData, fields: str = "", *options: str) -> Iterator[Event]:
    """Every event in time order. Fails on a damaged one."""
    for line in data.script("-F", f"trace:comm,trace{fields}", *options).splitlines():
        match = LINE.fullmatch(line)
        assert match, f"not a numbered event: {line}"
        fd, number, check = (int(field, 16) for field in match.group(2, 3, 4))
        assert check in (number * CHECK_FACTOR % 2**bits for bits in (32, 64)), f"damaged: {line}"
        yield Event(match[1], fd - FIRST_STREAM, number, match[5])


def streams(data: PerfData, *options: str) -> dict[int, list[int]]:
    """The numbers of each stream. Fails unless each came once and in order."""
    found: dict[int, list[int]] = defaultdict(list)
    for event in events(data, "", *options):
        numbers = found[event.stream]
        assert not numbers or numbers[-1] < event.number, f"{event} follows {numbers[-1]}"
        numbers.append(event.number)
    return found


def has_arrived(data: PerfData, number: int) -> bool:
    """Whether a file that is still growing holds that event of stream 0."""
    content = data.path.read_bytes()
    return any(struct.pack(form, FIRST_STREAM, number, number * CHECK_FACTOR % 2**bits) in content
               for form, bits in (("<3Q", 64), ("<3I", 32)))


def count_so_far(data: PerfData, stream: int) -> int:
    """How many events of a stream a file that is still growing holds."""
    content = data.path.read_bytes()
    found = re.finditer(re.escape(struct.pack("<Q", FIRST_STREAM + stream)) + b"(?=(.{16}))",
                        content, re.S)
    return sum(check == number * CHECK_FACTOR % 2**64
               for number, check in (struct.unpack("<QQ", match[1]) for match in found))
