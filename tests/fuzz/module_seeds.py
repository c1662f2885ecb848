# SPDX-License-Identifier: GPL-2.0
"""What a host sends to the module, and what the module finds on a disk."""

import struct
from typing import Iterator

from peers import machine, wire
from peers.host import hold_request, open_request
from peers.records import Attr
from peers.wire import Type

CUT = 2


def requests() -> Iterator[bytes]:
    hello = wire.HELLO.pack(wire.MAGIC, wire.VERSION, wire.HELLO_HOST, 0, b"", b"", b"")
    begin = wire.frame(Type.BEGIN, wire.BEGIN.pack(b"id", 0, 0, 16, 0, 1000))
    talks = [
        *([wire.frame(Type.META, wire.texts(path))] for path in machine.METADATA),
        [wire.frame(Type.META_LIST, wire.texts("tracing/events/sched"))],
        [wire.frame(Type.META, wire.texts("tracing/events/../../format"))],
        [begin, wire.frame(Type.OPEN, open_request(0, Attr())),
         wire.frame(Type.ENABLE, wire.RANGE.pack(0, 1))],
        [begin, wire.frame(Type.FOLLOW, bytes(12)), wire.frame(Type.WALK, bytes(wire.CURSOR.size))],
        [begin, wire.frame(Type.HOLD, hold_request(path="/bin/sh")),
         wire.frame(Type.READ, wire.READ.pack(1, 0, 4096))],
        [begin, wire.frame(Type.PROBE, wire.PROBE.pack(0, 0) + wire.texts("name", "place"))],
        [begin, wire.frame(Type.SPAWN, wire.texts("true")), wire.frame(Type.RESUME, flags=CUT)],
        [wire.frame(Type.ACK, wire.positions({1: 4096, 0: 2048}))],
        [wire.frame(Type.END, wire.texts("\x1b\x9b why"))],
        [wire.frame(Type.STATUS, bytes(5000))],
    ]
    for frames in talks:
        yield b"\0\2" + hello + b"".join(frames)
        yield b"\3\xff" + hello + b"".join(frame + bytes(wire.SEAL.size) for frame in frames)
    yield b"\xef\xbb\xbf" + b"aB" * 32 + b"\r\n"


def notes() -> Iterator[bytes]:
    note = struct.pack("<III4s16x", 4, 16, 1, b"GNU") + machine.BUILD_ID_NOTE + bytes(range(20))
    yield note
    yield machine.tiny_program(bytes(20))
    yield (struct.pack("<4sB11xH10xI12xH6x", b"\x7fELF", 1, 2, 52, 1)
           + struct.pack("<II8xI8xI", 4, 84, len(note), 4) + note + b"\0")
    yield machine.vdso()
    names, link = b"\0.gnu_debuglink\0", b"debug\0\0\0crc!"
    yield (struct.pack("<4sB11xH22xQ12xHH", b"\x7fELF", 2, 2, 64, 3, 1) + bytes(64)
           + struct.pack("<24xQQ24x", 256, len(names))
           + struct.pack("<I20xQQ24x", 1, 256 + len(names), len(link)) + names + link + b"\0")
