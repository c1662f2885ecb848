# SPDX-License-Identifier: GPL-2.0
"""What a host says to the target's core, and what the target finds on a disk."""

import contextlib
import struct
import tempfile
from pathlib import Path
from typing import Iterator

from harness.core import ALLOW_EXEC, KEYED, UNLIMITED, CoreHost, Step
from peers import machine, wire
from peers.host import hold_request
from peers.records import CALLCHAIN, INHERIT, RAW, WRITE_BACKWARD
from peers.wire import OPEN_FOLLOW, Hold, Type


def ask_about_the_machine(core: CoreHost) -> None:
    for kind in (Type.INFO, Type.OPTIONS, Type.STATUS):
        core.send(kind)
    for path in (*machine.METADATA, "tracing/events/../../format"):
        core.send(Type.META, wire.texts(path))
    core.send(Type.META_LIST, wire.texts("tracing/events/sched"))
    core.send(Type.KALLSYMS, bytes(8))
    core.send(Type.END, wire.texts("\x1b\x9b why"))


def stream_through_faults(core: CoreHost) -> None:
    core.start(cpus=(0, 1), flags=wire.BEGIN_EXEC_FLUSH, resume_ms=5000)
    core.sample(90)
    core.step(Step.WINDOW, 100)
    core.sample(60)
    core.step(Step.MMAP)
    core.wait(100)
    core.ack()
    core.step(Step.HOTPLUG, 1)
    core.step(Step.CUT, 100)
    core.step(Step.HOTPLUG, 1)
    core.resume()
    core.step(Step.WINDOW, UNLIMITED)
    core.ask(Type.STATUS)
    core.step(Step.UNLOAD)
    core.ask(Type.STOP)
    core.lost()


def trace_a_process(core: CoreHost) -> None:
    core.begin(flags=wire.BEGIN_NO_DELAY, backward_pages=1)
    core.ask(Type.FOLLOW, bytes(8) + b"\1\0\0\0")
    core.open(flags=OPEN_FOLLOW, texts=("filter", "group"))
    core.open(tids=(5, 6), attr_flags=WRITE_BACKWARD)
    core.enable()
    for _ in range(35):
        core.sample(1)
    core.send(Type.WALK, bytes(wire.CURSOR.size))
    core.send(Type.BLOCKED, struct.pack("<3I", 0, 1025, 32767))
    core.send(Type.SNAPSHOT, wire.VALUE.pack(1))
    core.send(Type.PROBE, wire.PROBE.pack(0, 0) + wire.texts("name", "place"))
    core.send(Type.SPAWN, wire.texts("true"))
    core.step(Step.NO_MEMORY, 3)
    core.send(Type.CLOCK)


def write_compact_samples(core: CoreHost) -> None:
    core.begin()
    core.ask(Type.RINGS, wire.RINGS.pack(1, 1, 2, 1))
    core.open_compact(cpus=(0, 1), sample_type=RAW | CALLCHAIN)
    core.open_compact(tids=(5, 6), attr_flags=WRITE_BACKWARD | INHERIT)
    core.enable()
    core.sample(200)
    core.step(Step.HOTPLUG, 1)
    core.send(Type.SNAPSHOT, wire.VALUE.pack(1))
    core.step(Step.HOTPLUG, 1)
    core.ack()


def fetch_files(core: CoreHost) -> None:
    core.begin()
    for kind, address, inode in [(Hold.MAPPED, 2, 2), (Hold.TMP, 0, 0), (Hold.JIT_IN, 2, 0),
                                 (Hold.DEBUG, 1, 0), (Hold.DUMP, 3, 3), (Hold.VDSO, 0, 0),
                                 (Hold.JIT, 0, 0), (Hold.AGAIN, 1, 0)]:
        core.send(Type.HOLD, hold_request(kind, 1, address, inode, path="ab"))
    core.send(Type.HOLD, hold_request(path="abcd", build_id=b"id!\0"))
    for handle in range(1, 7):
        core.send(Type.READ, wire.READ.pack(handle, 0, 4096))
    core.send(Type.RELEASE, wire.VALUE.pack(1))
    core.send(Type.IDENTIFY, wire.texts("ab"))


def scripts() -> Iterator[bytes]:
    for talk in (ask_about_the_machine, stream_through_faults, trace_a_process,
                 write_compact_samples, fetch_files):
        for settings in (0, KEYED | ALLOW_EXEC):
            with (tempfile.TemporaryDirectory() as folder,
                  contextlib.closing(CoreHost(Path(folder), settings)) as core):
                talk(core)
            yield bytes(core.script)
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
