# SPDX-License-Identifier: GPL-2.0
"""Counts what arrived, so that no recorder's own word is taken for its loss."""

import mmap
import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import zstandard

PIPE_HEADER_SIZE = 16
RECORD_LOST = 2
RECORD_SAMPLE = 9
RECORD_TRACING_DATA = 66
RECORD_COMPRESSED = 81
HEADER = struct.Struct("<I2xH")

# What workloads/load.h passes to lseek, plus the number of a step.
TAG = 0x7e57ab1e5eed0000
TAG_BYTES = TAG.to_bytes(8, "little")[1:]


@dataclass
class Arrived:
    # The samples of a load, by its step.
    steps: Counter[int] = field(default_factory=Counter)
    # All samples, by their size.
    sizes: Counter[int] = field(default_factory=Counter)
    # What the file itself admits. That can only add to a count of what is missing.
    lost: int = 0


class Counting:
    def __init__(self) -> None:
        self.arrived = Arrived()
        self._inflater = zstandard.ZstdDecompressor().decompressobj()
        self._inflated = b""

    def take(self, data: bytes | mmap.mmap, at: int, end: int) -> int:
        """Count the whole records, and return where they end."""
        while at + HEADER.size <= end:
            kind, size = HEADER.unpack_from(data, at)
            if not size:
                raise ValueError(f"an empty record at offset {at}")
            if at + size > end:
                break
            if kind == RECORD_SAMPLE:
                self.arrived.sizes[size] += 1
                if (found := data.find(TAG_BYTES, at, at + size)) > 0:
                    self.arrived.steps[data[found - 1]] += 1
            elif kind == RECORD_LOST:
                self.arrived.lost += struct.unpack_from("<8xQ", data, at + HEADER.size)[0]
            elif kind == RECORD_COMPRESSED:
                self._inflate(data[at + HEADER.size:at + size])
            elif kind == RECORD_TRACING_DATA:
                size += struct.unpack_from("<I", data, at + HEADER.size)[0]
            at += size
        return at

    def _inflate(self, piece: bytes) -> None:
        data = self._inflated + self._inflater.decompress(piece)
        self._inflated = data[self.take(data, 0, len(data)):]


def count_and_remove(path: Path) -> Arrived:
    """The samples in a perf.data, as a file or a pipe."""
    counting = Counting()
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if struct.unpack_from("<Q", data, 8)[0] == PIPE_HEADER_SIZE:
            counting.take(data, PIPE_HEADER_SIZE, len(data))
        else:
            start, size = struct.unpack_from("<2Q", data, 40)
            counting.take(data, start, start + size)
    path.unlink()
    return counting.arrived
