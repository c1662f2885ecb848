# SPDX-License-Identifier: GPL-2.0
"""Counts what arrived, so that no recorder's own word is taken for its loss."""

import struct
from collections import Counter

PIPE_HEADER_SIZE = 16
RECORD_SAMPLE = 9
RECORD_ATTR = 64
RECORD_TRACING_DATA = 66
SAMPLE_TYPE_OFFSET = 24
SAMPLE_IP = 1 << 0
SAMPLE_IDENTIFIER = 1 << 16


def pid_offset(data: bytes, attr: int) -> int:
    sample_type: int = struct.unpack_from("<Q", data, attr + SAMPLE_TYPE_OFFSET)[0]
    return 8 + 8 * (sample_type & (SAMPLE_IDENTIFIER | SAMPLE_IP)).bit_count()


def sample_sizes(data: bytes, pid: int) -> Counter[int]:
    """How many samples of each size a process has in perf.data, as a file or a pipe."""
    if struct.unpack_from("<Q", data, 8)[0] == PIPE_HEADER_SIZE:
        at, end, pid_at = PIPE_HEADER_SIZE, len(data), 0
    else:
        attrs, _, at, size = struct.unpack_from("<4Q", data, 24)
        end, pid_at = at + size, pid_offset(data, attrs)

    wanted = struct.pack("<I", pid)
    header = struct.Struct("<I2xH").unpack_from
    sizes = []
    while at < end:
        kind, size = header(data, at)
        if not size:
            raise ValueError(f"an empty record at offset {at}")
        if kind == RECORD_SAMPLE:
            if data.startswith(wanted, at + pid_at):
                sizes.append(size)
        elif kind == RECORD_ATTR:
            pid_at = pid_at or pid_offset(data, at + 8)
        elif kind == RECORD_TRACING_DATA:
            size += struct.unpack_from("<I", data, at + 8)[0]
        at += size
    return Counter(sizes)
