# SPDX-License-Identifier: GPL-2.0
"""A host for the target's core on the simulator, where time passes only when a test says so."""

import struct
import subprocess
from collections import defaultdict
from enum import IntEnum
from pathlib import Path
from typing import Callable, Sequence

from lab.host import SANITIZER_SETTINGS
from peers import records, wire
from peers.wire import Refused, Type
from vm import build
from vm.paths import BUILD
from vm.wait import TIMEOUT

# These are from tests/simulator/.
KEYED, ALLOW_EXEC = 1, 2
CPUS, UNLIMITED = 4, 0xffff
SAMPLE = struct.Struct("<8xQQ")
REPORT = struct.Struct("<QQQ")

RECORDING = b"a recording's id"
WAKEUP_EVENTS_AT = 48


class Step(IntEnum):
    SEND = 0
    WAIT = 1
    SAMPLE = 2
    WINDOW = 3
    CUT = 4
    HOTPLUG = 5
    MMAP = 6
    UNLOAD = 7
    NO_MEMORY = 8
    LOAD = 9
    RATE = 10


class Load(IntEnum):
    IDLE = 0
    CROWD = 1
    HOG = 2


class CoreHost:
    """Keeps the ring bytes that arrive in whole frames. It acks only when told to."""

    def __init__(self, folder: Path, settings: int = 0) -> None:
        build.make_target("sanitized")
        self.keyed = settings & KEYED
        # All steps so far, which is an input for the fuzzer.
        self.script = bytearray()
        self.rings: dict[int, bytearray] = defaultdict(bytearray)
        # The time of each ROUND, and of each DATA frame, in ms.
        self.rounds: list[int] = []
        self.passes: list[int] = []
        self.state = self.now = self.connection = 0
        self.hello = b""
        self._greeted = self._sealed = self._events = 0
        self._answers: list[tuple[int, bytes]] = []
        self._arrived = bytearray()
        self._new_bytes = False
        self._log = folder / "core.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [BUILD / "fuzz" / "simulator"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                stderr=log, env=SANITIZER_SETTINGS)
        self._write(bytes([settings]))
        self.greet()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def _write(self, data: bytes) -> None:
        assert self._process.stdin and self._process.stdout
        self.script += data
        self._process.stdin.write(data)
        self._process.stdin.flush()
        report = self._process.stdout.read(REPORT.size)
        assert report, self.log
        self.now, connection, size = REPORT.unpack(report)
        if connection and connection != self.connection:
            self._arrived.clear()
        self.connection = connection
        self._arrived += self._process.stdout.read(size)
        while self._greeted and self._greeted == connection and self._take_frame():
            pass

    def _take_frame(self) -> bool:
        size, kind, _ = wire.FRAME.unpack_from(self._arrived.ljust(wire.FRAME.size, b"\xff"))
        end = wire.FRAME.size + size
        sealed_end = end + wire.SEAL.size * (self.keyed and kind not in wire.UNSEALED)
        if len(self._arrived) < sealed_end:
            return False
        payload = bytes(self._arrived[wire.FRAME.size:end])
        del self._arrived[:sealed_end]

        if kind == Type.DATA:
            ring, position = wire.POSITION.unpack_from(payload)
            assert position == len(self.rings[ring]), "ring bytes are missing or doubled"
            self.rings[ring] += payload[wire.POSITION.size:]
            self._new_bytes = True
        elif kind == Type.ROUND:
            self.rounds.append(wire.VALUE.unpack_from(payload)[0] // 10**6)
            self.passes += self.rounds[-1:] * self._new_bytes
            self._new_bytes = False
        elif kind == Type.STATE:
            self.state = wire.STATE.unpack(payload)[0]
        else:
            self._answers.append((kind, payload))
        return True

    def step(self, step: Step, number: int = 0, data: bytes = b"") -> None:
        self._write(struct.pack("<BH", step, number) + data)

    def wait_for(self, condition: Callable[[], object], interval: int = 1000) -> None:
        """With a host's heartbeats. The session's end is a failure, unless it is the condition."""
        while not condition():
            self.send(Type.ACK)
            self.wait(interval)

    def has_answered(self) -> bool:
        return bool(self._answers)

    def wait(self, ms: int) -> None:
        self.step(Step.WAIT, ms)

    def sample(self, count: int, cpu: int = 0) -> None:
        self.step(Step.SAMPLE, count * CPUS + cpu)

    def greet(self) -> None:
        """Wait for the target's next call, and answer it."""
        self.step(Step.WINDOW, UNLIMITED)
        while self.connection <= self._greeted:
            self.wait(25)
        flags = wire.HELLO_HOST | wire.HELLO_KEYED * self.keyed
        ours = wire.HELLO.pack(wire.MAGIC, wire.VERSION, flags, 0, b"", b"", b"")
        ours += bytes(32 * self.keyed)
        self.step(Step.SEND, len(ours), ours)
        self.hello = bytes(self._arrived[:wire.HELLO.size])
        del self._arrived[:len(ours)]
        self._greeted, self._sealed = self.connection, 0
        self._answers.clear()

    def send(self, kind: int, payload: bytes = b"", flags: int = 0) -> None:
        frame = wire.frame(kind, payload, flags) + wire.SEAL.pack(self._sealed, b"") * self.keyed
        self._sealed += 1
        self.step(Step.SEND, len(frame), frame)

    def answer(self) -> bytes:
        assert self._answers, "the target has not answered"
        kind, payload = self._answers.pop(0)
        if kind == Type.ERROR:
            raise Refused(wire.VALUE.unpack_from(payload)[0], wire.text_of(payload[8:]))
        return payload

    def ask(self, kind: int, payload: bytes = b"") -> bytes:
        self.send(kind, payload)
        return self.answer()

    def positions(self) -> bytes:
        return wire.positions({ring: len(data) for ring, data in self.rings.items() if data})

    def ack(self) -> None:
        self.send(Type.ACK, self.positions())

    def resume(self) -> None:
        self.greet()
        self.ask(Type.RESUME, self.positions())

    def begin(self, pages: int = 1, backward_pages: int = 0, resume_ms: int = 60000,
              flags: int = 0) -> None:
        self._events = 0
        self.ask(Type.BEGIN, wire.BEGIN.pack(RECORDING, flags, 0, pages, backward_pages, resume_ms))

    def open(self, cpus: Sequence[int] = (0,), tids: Sequence[int] = (), flags: int = 0,
             attr_flags: int = 0, texts: tuple[str, str] = ("", ""),
             **fields: int) -> list[int]:
        """Return the ids. The event asks for a wake-up at each sample."""
        attr = bytearray(records.Attr(flags=records.DISABLED | attr_flags, **fields).pack())
        attr[WAKEUP_EVENTS_AT] = 1
        header = wire.OPEN.pack(self._events, wire.NO_LEADER, flags, len(attr), len(cpus),
                                len(tids))
        places = struct.pack(f"<{len(cpus) + len(tids)}I", *cpus, *tids)
        slots = self.ask(Type.OPEN, header + attr + places + wire.texts(*texts))
        self._events += 1
        return [slot[0] for slot in wire.SLOT.iter_unpack(slots)]

    def open_compact(self, cpus: Sequence[int] = (0,), tids: Sequence[int] = (),
                     attr_flags: int = 0, sample_type: int = records.RAW) -> list[int]:
        return self.open(cpus, tids, wire.OPEN_COMPACT, attr_flags, type=records.TYPE_TRACEPOINT,
                         sample_type=sample_type)

    def enable(self) -> None:
        self.ask(Type.ENABLE, wire.RANGE.pack(0, self._events))
        self.ask(Type.RUNNING)

    def start(self, cpus: Sequence[int] = (0,), **begin: int) -> list[int]:
        self.begin(**begin)
        ids = self.open(cpus)
        self.enable()
        return ids

    def lost(self) -> list[int]:
        """For each CPU of the first event."""
        counts = self.ask(Type.COUNTS, wire.RANGE.pack(0, 1))
        return [count[3] for count in wire.COUNT.iter_unpack(counts)]

    def serials(self, ring: int = 0) -> list[int]:
        return [serial for _, serial in SAMPLE.iter_unpack(self.rings[ring])]

    def close(self) -> None:
        """The session must end by itself, with nothing left open or allocated."""
        self._process.communicate(timeout=TIMEOUT)
        assert self._process.returncode == 0, self.log
