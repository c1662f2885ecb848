# SPDX-License-Identifier: GPL-2.0
"""Scripts for fuzz_host_recording.c: a short recording that has one of everything."""

import struct
from dataclasses import dataclass
from typing import Iterator

from peers import compact, machine, records, scheduler, unwind, wire
from peers.machine import KERNEL_TEXT, MAP_START, PID
from peers.records import Attr, padded, record
from peers.wire import Hold, Type

from .host_seeds import TRACEPOINT

BACKWARD, COMPACT = 8, 16
# For each of the fuzzer's command lines, the fields that it adds to samples.
CHAIN, DWARF = records.CALLCHAIN, records.CALLCHAIN | records.ADDR
FIELDS = [0, CHAIN, CHAIN, 0, DWARF, 0, 0, 0, 0]
OVERWRITE, UNWIND, TOP, OFF_CPU = 5, 9, 11, 13
# Events get their ids in the order they open.
CLOCK, WAKE, MARKER, TRACKING = 1, 3, 5, 7
JIT_START, NO_ID_START, DUMP_START, TWIN_START = (step << 24 for step in (7, 9, 10, 11))
BPF_START = KERNEL_TEXT + (2 << 20)
MS = 1000000
BUILD_ID = bytes(range(20))
JIT_MAP = b"%x 10 compiled\n%x 20 over\n%x 8 lapping\n" % (
    JIT_START, JIT_START + 64, JIT_START + 72)


def step(kind: Type, payload: bytes = b"", flags: int = 0) -> bytes:
    return struct.pack("<BBH", kind, flags, len(payload)) + payload


def set_up() -> bytes:
    files = machine.METADATA | {path: text.encode() for path, text in TRACEPOINT.items()}
    module = (1, KERNEL_TEXT + (1 << 20), 4096, 0)
    return b"".join([
        step(Type.INFO, wire.INFO.pack(KERNEL_TEXT, 4096, machine.CPUS, 0, 2, b"a", b"6",
                                       b"x86_64")),
        step(Type.OPTIONS, wire.texts("cpu-clock,sched:wake", "", "", "")),
        *(step(Type.META, wire.texts(path) + content) for path, content in files.items()),
        *(step(Type.OPEN, wire.SLOT.pack(first, 0) + wire.SLOT.pack(first + 1, 0))
          for first in (CLOCK, WAKE, MARKER, TRACKING)),
        step(Type.KALLSYMS, wire.VALUE.pack(0) + machine.KALLSYMS),
        step(Type.MODULES, wire.MODULE.pack(*module, 0, b"digest", b"driver")),
        step(Type.MODULES, wire.MODULE.pack(*module, 5 * MS, b"digest", b"driver")),
        step(Type.MODULE_SYMBOLS, b"0 10 probe\n10 20 remove\n"),
        step(Type.WALK, wire.CURSOR.pack(0, 0, wire.WALK_DONE, 0, 0, 0) + records.task(PID, "app")
             + records.mapping(PID, MAP_START, 4096, BUILD_ID, "/opt/app")
             + records.mapping(PID, TWIN_START, 4096, BUILD_ID, "/opt/twin")) * 3,
    ])


def held(kind: Hold, address: int, handle: int, content: bytes, build_id: bytes = b"") -> bytes:
    reply = wire.HELD.pack(handle, len(content), 0, len(build_id), build_id)
    keys = kind << 4 | (address ^ address >> 24) & 15, Hold.AGAIN << 4 | handle
    return (b"".join(step(Type.HOLD, bytes([key]) + reply) for key in keys)
            + step(Type.READ, bytes([handle]) + content))


def jitdump() -> bytes:
    load = struct.pack("<IIQIIQQQQ", 0, 64, 1, PID, PID, 0, JIT_START, 4, 1) + b"jit\0code"
    move = struct.pack("<IIQIIQQQQQ", 1, 64, 2, PID, PID, 0, 0, JIT_START + 4, 4, 1)
    return struct.pack("<6I16x", 0x4a695444, 1, 40, 62, 0, PID) + load + move


def files() -> bytes:
    """Two programs have one build-id, so both are read in pieces."""
    program = machine.tiny_program(BUILD_ID)
    return b"".join([
        held(Hold.MAPPED, MAP_START, 1, program, BUILD_ID),
        held(Hold.MAPPED, TWIN_START, 2, program + bytes(8), BUILD_ID),
        held(Hold.MAPPED, NO_ID_START, 3, machine.tiny_program(b"")),
        held(Hold.TMP, 0, 4, b""),
        held(Hold.JIT_IN, 4, 5, JIT_MAP),
        held(Hold.DUMP, DUMP_START, 6, jitdump()),
        held(Hold.DEBUG, 1, 7, program),
        step(Type.CLOCK, wire.CLOCK.pack(MS, MS) + wire.VALUE.pack(MS)) * 4,
        step(Type.KSYMBOL, b"%x 40 bpf_prog\n" % BPF_START),
    ])


@dataclass
class Ring:
    fields: int
    overwrites: bool
    time: int = 0

    def tracked(self, kind: int, body: bytes, misc: int = records.MISC_USER) -> bytes:
        self.time += MS
        return record(kind, body + struct.pack("<IIQQQ", PID, PID, self.time, 0, TRACKING), misc)

    def mapping(self, start: int, path: str) -> bytes:
        return self.tracked(records.MMAP2, struct.pack("<IIQQQ8xQ8xII", PID, PID, start, 4096, 0,
                                                       path != "//anon", 5, 2) + padded(path))

    def sample(self, event: int, ip: int, raw: bytes = b"") -> bytes:
        self.time += MS
        fields = (records.IDENTIFIER | records.IP | records.TID | records.TIME | records.CPU
                  | records.PERIOD | self.fields & (CHAIN if event == MARKER else DWARF))
        start = records.sample(Attr(sample_type=fields), event, PID, ip, self.time, 0)[8:]
        if raw:
            raw += bytes((4 - len(raw)) % 8)
            raw = struct.pack("<I", len(raw)) + raw
        # Under DWARF, zeros say that there are no registers and no stack.
        return record(records.SAMPLE, start + raw + bytes(24 * (self.fields == DWARF)),
                      records.MISC_KERNEL if ip >> 63 else records.MISC_USER)

    def marker(self, kind: int, text: bytes = b"", data: bytes = b"") -> bytes:
        return self.sample(MARKER, MAP_START, struct.pack(
            "<H2xiIHHHH", 65534, PID, kind, 20, len(text), 20, len(data)) + text + data)

    def compact_wakes(self) -> bytes:
        """Under DWARF the event has the kernel's writer."""
        def wake(parts: int) -> bytes:
            self.time += MS
            return compact.sample(1, parts, self.time, raw, PID, MAP_START, chain=chain)

        raw = struct.pack("<H2xi4H", 301, -1, 16, 4, 0, 2) + b"app\0"
        chain = struct.pack("<3Q", 2, 2**64 - 512, MAP_START) * (self.fields == CHAIN)
        parts = compact.REST | compact.TASK | compact.SITE
        return step(Type.DATA, wake(parts) + wake(0) + compact.lost(1, self.time, 2)
                    + wake(parts | compact.ALONE) + wake(compact.TASK),
                    COMPACT | BACKWARD * self.overwrites) * (self.fields != DWARF)

    def round(self) -> bytes:
        self.time += 100 * MS
        return step(Type.ROUND, wire.VALUE.pack(self.time))


def stream(ring: Ring) -> bytes:
    child = struct.pack("<IIIIQ", PID + 1, PID, PID + 1, PID, MS)
    return b"".join([
        step(Type.DATA, ring.mapping(JIT_START, "//anon") + ring.mapping(NO_ID_START, "/opt/old")
             + ring.mapping(DUMP_START, "/jit-1.dump")
             + ring.tracked(records.KSYMBOL, struct.pack("<QIHH", BPF_START + 32, 8, 1, 0)
                            + padded("bpf_old"))
             + ring.tracked(records.FORK, child)
             + ring.tracked(records.COMM, struct.pack("<II", PID + 1, PID + 1) + padded("child"),
                            records.MISC_FORK_EXEC)),
        ring.round(),
        step(Type.DATA, b"".join(ring.sample(CLOCK, ip)
                                 for ip in (MAP_START, JIT_START, NO_ID_START, BPF_START))
             + ring.sample(WAKE, MAP_START, struct.pack("<H2xi4H", 301, -1, 16, 4, 0, 2)
                           + b"app\0")),
        step(Type.DATA, ring.marker(1, text=b"text\0") + ring.marker(2, data=bytes(16))
             + ring.marker(3, data=struct.pack("<QQ", JIT_START + 512, 16) + b"function"), 1),
        step(Type.DATA, ring.sample(CLOCK, MAP_START) * 2
             + ring.tracked(records.LOST, struct.pack("<QQ", CLOCK, 1)), BACKWARD),
        ring.compact_wakes(),
        step(Type.STATE, wire.STATE.pack(0, 0, 1, 0, 0)),
        ring.round(),
        ring.round(),
        step(Type.DATA, ring.tracked(records.LOST, struct.pack("<QQ", CLOCK, 3))
             + ring.tracked(records.SWITCH_CPU_WIDE, bytes(8)) + ring.tracked(records.EXIT, child)),
        ring.round(),
        ring.round(),
        step(Type.COUNTS, wire.COUNT.pack(0, 0, 0, 2) * 8) * 2,
    ])


def unwinding() -> Iterator[bytes]:
    """With the module's stacks, and then with perf's dumps."""
    ring, sp = Ring(CHAIN, False), 0x7000_0000
    start = set_up() + files() + step(Type.DATA, ring.mapping(JIT_START, "//anon"))
    rest = unwind.dump(JIT_START, sp, [sp + 16, MAP_START + 1])
    wanted = (wire.VALUE.pack(0) + records.mapping(PID, MAP_START, 4096, BUILD_ID, "/opt/app")
              + wire.VALUE.pack(1) + records.mapping(PID, JIT_START, 4096, b"", "//anon"))
    stacks = [unwind.stack([MAP_START, MAP_START + 8]), unwind.stack([MAP_START], 0, rest=rest)]
    yield (bytes([UNWIND]) + start + step(Type.WANTED, wanted)
           + step(Type.STATE, wire.STATE.pack(wire.STATE_TABLES, 0, 0, 0, 0))
           + step(Type.DATA, b"".join(unwind.sample(2 * MS, PID, MAP_START, stack)
                                      for stack in stacks), COMPACT)
           + b"".join(ring.round() for _ in range(40)))

    registers = [0] * 6 + [sp, sp, JIT_START] + [0] * 11
    dump = struct.pack("<26Q", 2, *registers, 24, sp + 16, MAP_START + 1, 0, 24)
    yield (bytes([UNWIND + 1]) + start
           + step(Type.DATA, record(records.SAMPLE, ring.sample(CLOCK, JIT_START)[8:] + dump,
                                    records.MISC_USER)))


def waiting() -> bytes:
    ring = Ring(CHAIN, False)

    def leave_and_return(length: int) -> bytes:
        data = ring.sample(3, MAP_START, struct.pack("<8xI", 1))
        ring.time += length
        return data + ring.tracked(records.SWITCH_CPU_WIDE, bytes(8))

    dump = unwind.dump(MAP_START, 0x7000_0000, [MAP_START + 1])
    return (bytes([OFF_CPU]) + set_up() + files()
            + step(Type.OPEN, wire.SLOT.pack(9, 0) + wire.SLOT.pack(10, 0))
            + b"".join(step(Type.META, wire.texts(path) + content)
                       for path, content in scheduler.FORMATS.items())
            + step(Type.BLOCKED, wire.VALUE.pack(MS) + wire.BLOCKED.pack(PID, len(dump), b"S")
                   + dump
                   + wire.texts("[<0>] simulated_idle+0x1/0x2\n[<0>] probe+0x1/0x10 [driver]\n"))
            + step(Type.DATA, leave_and_return(0) + leave_and_return(9 * MS))
            + ring.round() + ring.round())


def recordings() -> Iterator[bytes]:
    for number, fields in enumerate(FIELDS):
        yield bytes([number]) + set_up() + files() + stream(Ring(fields, number == OVERWRITE))
    yield from unwinding()
    for number in (TOP, TOP + 1):
        yield bytes([number]) + set_up() + files() + stream(Ring(CHAIN, False))
    yield waiting()
