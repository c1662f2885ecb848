# SPDX-License-Identifier: GPL-2.0
"""perf's own structures, as a little-endian target has them."""

import struct
from dataclasses import dataclass
from typing import Iterator, Self, Sequence

TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT = 0, 1, 2
CPU_CLOCK, DUMMY = 0, 9
LOST, COMM, EXIT, THROTTLE, FORK, SAMPLE, MMAP2, SWITCH_CPU_WIDE = 2, 3, 4, 5, 7, 9, 10, 15
LOST_SAMPLES, KSYMBOL, FINISHED_ROUND = 13, 17, 68
MISC_KERNEL, MISC_USER, MISC_BUILD_ID = 1, 2, 1 << 14
MISC_FORK_EXEC = MISC_COMM_EXEC = MISC_SWITCH_OUT = 1 << 13
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512

DISABLED, INHERIT, WRITE_BACKWARD, SIGTRAP = 1, 2, 1 << 27, 1 << 37
EXCLUDE_CALLCHAIN_USER = 1 << 22
IP, TID, TIME, ADDR, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (
    1 << bit for bit in (0, 1, 2, 3, 5, 6, 7, 8, 9))
RAW, REGS_USER, STACK_USER, IDENTIFIER = 1 << 10, 1 << 12, 1 << 13, 1 << 16

HEADER = struct.Struct("<IHH")
ATTR = struct.Struct("<IIQQQQQ8xQ44xH18x")


@dataclass
class Attr:
    type: int = TYPE_SOFTWARE
    config: int = DUMMY
    period: int = 0
    sample_type: int = 0
    read_format: int = 0
    flags: int = DISABLED
    config1: int = 0
    max_stack: int = 0

    def pack(self) -> bytes:
        return ATTR.pack(self.type, ATTR.size, self.config, self.period, self.sample_type,
                         self.read_format, self.flags, self.config1, self.max_stack)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        kind, _, *rest = ATTR.unpack_from(data.ljust(ATTR.size, b"\0"))
        return cls(kind, *rest)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return HEADER.pack(kind, misc, HEADER.size + len(body)) + body


def split_with_misc(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Fails unless all records are whole."""
    offset = 0
    while offset < len(data):
        kind, misc, size = HEADER.unpack_from(data, offset)
        assert HEADER.size <= size <= len(data) - offset and size % 8 == 0
        yield kind, misc, data[offset + HEADER.size:offset + size]
        offset += size


def split(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and body of each record."""
    return ((kind, body) for kind, _, body in split_with_misc(data))


def padded(name: str) -> bytes:
    data = name.encode()
    return data + bytes(8 - len(data) % 8)


def task(pid: int, comm: str) -> bytes:
    """FORK and COMM, as the walk sends them."""
    return (record(FORK, struct.pack("<IIIIQ", pid, 1, pid, 1, 0), MISC_FORK_EXEC)
            + record(COMM, struct.pack("<II", pid, pid) + padded(comm)))


def exec_of(pid: int, comm: str) -> bytes:
    return record(COMM, struct.pack("<II", pid, pid) + padded(comm), MISC_COMM_EXEC)


def exit_of(pid: int) -> bytes:
    return record(EXIT, struct.pack("<IIIIQ", pid, 1, pid, 1, 0))


def mapping(pid: int, start: int, size: int, build_id: bytes, path: str) -> bytes:
    """An executable map of a whole file, as the walk sends it."""
    body = struct.pack("<IIQQQB3x20sII", pid, pid, start, size, 0, len(build_id), build_id, 5, 2)
    return record(MMAP2, body + padded(path), MISC_USER | MISC_BUILD_ID * bool(build_id))


def sample(attr: Attr, identity: int, pid: int, ip: int, time: int, cpu: int,
           depth: int = 1, callers: Sequence[int] = (), raw: bytes = b"") -> bytes:
    """A call chain, if the attr has one, repeats `ip` before it goes on with the callers."""
    frames = [ip] * depth + list(callers)
    kernel = [frame for frame in frames if frame >> 63]
    user = frames[len(kernel):]
    chain = [CONTEXT_KERNEL, *kernel] * bool(kernel) + [CONTEXT_USER, *user] * bool(user)
    raw += bytes((4 - len(raw)) % 8)
    fields = {IDENTIFIER: [identity], IP: [ip], TID: [pid << 32 | pid], TIME: [time], ADDR: [0],
              ID: [identity], STREAM_ID: [identity], CPU: [cpu], PERIOD: [1000],
              CALLCHAIN: [len(chain), *chain],
              RAW: list(memoryview(struct.pack("<I", len(raw)) + raw).cast("Q"))}
    assert not attr.sample_type & ~sum(fields), "a sample field that is not simulated"
    words = [word for bit, value in fields.items() if attr.sample_type & bit for word in value]
    return record(SAMPLE, struct.pack(f"<{len(words)}Q", *words),
                  MISC_KERNEL if ip >> 63 else MISC_USER)
