# SPDX-License-Identifier: GPL-2.0
"""The records of include/uapi/perfnet/compact.h."""

from struct import Struct

from .wire import MAX_CPUS, RING_COMPACT

REST, TASK, SITE, ALONE = 0x1000, 0x2000, 0x4000, 0x8000
MAX_SIZE = 0x10000 - 128
# The number of CPU 0's compact ring.
RING = RING_COMPACT * MAX_CPUS

HEADER = Struct("<IHH")
REST_PART = Struct("<I4s")
TASK_PART = Struct("<II8s")
SITE_PART = Struct("<QQQ")
LOST = Struct("<I4xIIQ")


def record(what: int, time: int = 0, body: bytes = b"") -> bytes:
    return HEADER.pack(time % 2**32, what, HEADER.size + len(body)) + body


def sample(index: int, parts: int, time: int, raw: bytes, pid: int = 0, ip: int = 0,
           period: int = 1, chain: bytes = b"") -> bytes:
    """Of a thread in the kernel or, by its `ip`, in user space. Only `parts` are sent."""
    assert len(raw) % 8 == 4
    fields = {REST: REST_PART.pack(time >> 32, raw[-4:]), TASK: TASK_PART.pack(pid, pid, raw[:8]),
              SITE: SITE_PART.pack(ip, period, 1 if ip >> 63 else 2)}
    sent = b"".join(part for bit, part in fields.items() if parts & bit)
    return record(index | parts, time, sent + chain + raw[8:-4])


def lost(index: int, time: int, count: int, pid: int = 0) -> bytes:
    return record(index | ALONE, time, LOST.pack(time >> 32, pid, pid, count))
