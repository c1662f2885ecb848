# SPDX-License-Identifier: GPL-2.0
"""The tables and stacks of include/uapi/perfnet/unwind.h."""

from enum import IntEnum
from struct import Struct, pack
from typing import Iterator, Sequence

from . import compact, wire

MAX_DEPTH = 2048
GROUP = 64
KEPT_SAME = 0

RULE = Struct("<4B5i")
STACK = Struct("<HHHBB")
AGE_UNIT_NS = 1 << 12
DUMP = Struct("<QQIBBBx")


class Kind(IntEnum):
    UNKNOWN = 0
    OUTERMOST = 1
    BY_SP = 2
    BY_REG = 3
    FRAME = 4
    SIGNAL = 5


class End(IntEnum):
    NOT_YET = 0
    WHOLE = 1
    NO_USER = 2
    DEPTH = 3
    NO_RULE = 4
    UNREADABLE = 5
    BROKEN = 6
    NO_ROOM = 7


def rule(kind: int, cfa: int = 8, ra: int = -8) -> bytes:
    return RULE.pack(kind, 0, 7, 0, cfa, 0, ra, KEPT_SAME, KEPT_SAME)


def table(rules: Sequence[bytes], rows: Sequence[tuple[int, int]]) -> bytes:
    """A row is an offset and a rule's number."""
    return (pack("<II", len(rules), len(rows)) + b"".join(rules)
            + b"".join(pack("<I", start) for start, _ in rows)
            + b"".join(pack("<H", number) for _, number in rows))


def pieces(number: int, data: bytes, size: int = 1 << 15) -> list[bytes]:
    """The payloads of TABLE."""
    return [wire.TABLE_PIECE.pack(number, len(data), at) + data[at:at + size]
            for at in range(0, len(data), size)]


def wanted(reply: bytes) -> dict[str, int]:
    """The numbers in a reply to WANTED, by path."""
    found = {}
    while reply:
        end = 8 + int.from_bytes(reply[14:16], "little")
        found[wire.text_of(reply[80:end])] = wire.VALUE.unpack_from(reply)[0]
        reply = reply[end:]
    return found


def dump(ip: int, sp: int, words: Sequence[int], in_call: bool = False) -> bytes:
    """Of x86-64, with no registers. `sp` starts a group, and zeros are left out."""
    groups = b""
    for first in range(0, len(words), GROUP):
        kept = {i: word for i, word in enumerate(words[first:first + GROUP]) if word}
        groups += pack(f"<{1 + len(kept)}Q", sum(1 << i for i in kept), *kept.values())
    return DUMP.pack(ip, sp, 0, 0, in_call, End.NO_ROOM) + groups


def stack(frames: Sequence[int], end: int = End.WHOLE, age_ns: int = 0,
          rest: bytes = b"") -> bytes:
    age_high, age_low = divmod(age_ns // AGE_UNIT_NS + 1, 1 << 16)
    words: list[int] = []
    for last, frame in zip((0, *frames), frames):
        near = abs(frame - last) < 1 << 30
        words += [(frame - last) * 2 % 2**32] if near else [frame >> 32 << 1 | 1, frame % 2**32]
    body = pack(f"<{len(words)}I", *words) + bytes(len(words) % 2 * 4) + rest
    return STACK.pack(STACK.size + len(body), len(words), age_low, end, age_high) + body


def sample(time: int, pid: int, ip: int, user_stack: bytes) -> bytes:
    """Of the first event, which has no raw data, in user space."""
    return compact.sample(0, compact.REST | compact.TASK | compact.SITE, time, bytes(12), pid, ip,
                          chain=bytes(8) + user_stack)


def stacks_in(ring: bytes | bytearray) -> Iterator[tuple[int, int]]:
    """The number of words and the end of each stack, for an event with no raw data."""
    parts = {compact.REST: compact.REST_PART, compact.TASK: compact.TASK_PART,
             compact.SITE: compact.SITE_PART}
    at = 0
    while at < len(ring):
        _, what, size = compact.HEADER.unpack_from(ring, at)
        if what & ~0xfff != compact.ALONE:
            chain = at + compact.HEADER.size + sum(part.size for bit, part in parts.items()
                                                   if what & bit)
            start = chain + 8 + 8 * wire.VALUE.unpack_from(ring, chain)[0]
            stack_size, words, _, end, _ = STACK.unpack_from(ring, start)
            assert start + stack_size == at + size
            yield words, end
        at += size
