# SPDX-License-Identifier: GPL-2.0
"""Reading back the events of workloads/numbered.h."""

import re
import struct
from collections import defaultdict
from typing import Iterator, NamedTuple

from .perf import PerfData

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


def events(data: PerfData, fields: str = "") -> Iterator[Event]:
    """Every event in time order. Fails on a damaged one."""
    for line in data.script("-F", f"trace:comm,trace{fields}").splitlines():
        match = LINE.fullmatch(line)
        assert match, f"not a numbered event: {line}"
        fd, number, check = (int(field, 16) for field in match.group(2, 3, 4))
        assert check == number * CHECK_FACTOR % 2**64, f"damaged: {line}"
        yield Event(match[1], fd - FIRST_STREAM, number, match[5])


def streams(data: PerfData) -> dict[int, list[int]]:
    """The numbers of each stream. Fails unless each came once and in order."""
    found: dict[int, list[int]] = defaultdict(list)
    for event in events(data):
        numbers = found[event.stream]
        assert not numbers or numbers[-1] < event.number, f"{event} follows {numbers[-1]}"
        numbers.append(event.number)
    return found


def has_arrived(data: PerfData, number: int) -> bool:
    """Whether a file that is still growing holds that event of stream 0."""
    fields = struct.pack("<QQQ", FIRST_STREAM, number, number * CHECK_FACTOR % 2**64)
    return fields in data.path.read_bytes()
