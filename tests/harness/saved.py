# SPDX-License-Identifier: GPL-2.0
"""The samples of a perf.data, byte for byte."""

import struct
from typing import Iterator, NamedTuple

from lab.perf import PerfData
from peers import records

START = struct.Struct("<QQIIQ")
SECTION = struct.Struct("<QQ")


class Sample(NamedTuple):
    # The number of its attr, which stands for its id.
    event: int
    misc: int
    ip: int
    pid: int
    tid: int
    # All fields after the time.
    rest: bytes


def timed_samples(data: PerfData) -> Iterator[tuple[int, Sample]]:
    """In the order of the file."""
    content = data.path.read_bytes()
    attr_size, attrs, attrs_size, start, size = struct.unpack_from("<5Q", content, 16)
    events: dict[int, int] = {}
    for number, end in enumerate(range(attrs + attr_size, attrs + attrs_size + 1, attr_size)):
        at, length = SECTION.unpack_from(content, end - SECTION.size)
        events |= dict.fromkeys(memoryview(content[at:at + length]).cast("Q"), number)

    # perf's own records need not fill whole words.
    end = start + size
    while start < end:
        kind, misc, size = records.HEADER.unpack_from(content, start)
        if kind == records.SAMPLE:
            body = content[start + records.HEADER.size:start + size]
            identity, ip, pid, tid, time = START.unpack_from(body)
            yield time, Sample(events[identity], misc, ip, pid, tid, body[START.size:])
        start += size
