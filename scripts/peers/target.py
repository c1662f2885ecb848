# SPDX-License-Identifier: GPL-2.0
"""A simulated dest= target, which a test can make misbehave."""

import contextlib
import errno
import secrets
import socket
import struct
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Callable, Self, Sequence

from vm.network import PORT
from vm.wait import TIMEOUT, wait_until

from . import machine, records, wire
from .link import Link
from .machine import Program
from .records import Attr
from .wire import Hold, Refused, Type

LOOPBACK = "127.0.0.1"
PROGRAM, VDSO = 1, 2


def connect(key: bytes | None = None) -> Link:
    return Link(socket.create_connection((LOOPBACK, PORT), TIMEOUT), False, key)


@dataclass
class Target:
    """Threads answer the receiver's requests, while the test's own sends the samples.

    `hooks` replaces the answer to a type of request: one returns the reply's payload, or None
    if it has answered by itself, or raises Refused.
    """

    hostname: str = "simulated"
    program: Program = field(default_factory=Program)
    options: tuple[str, str, str, str] = ("", "", "", "")
    key: bytes | None = None
    version: int = wire.VERSION
    caps: int = wire.CAP_SPLICE
    boot_id: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    heartbeat: bool = True
    nr_cpus: int = machine.CPUS
    metadata: dict[str, bytes] = field(default_factory=machine.METADATA.copy)
    hooks: dict[Type, Callable[[bytes], bytes | None]] = field(default_factory=dict)

    def call(self) -> Self:
        """Dial the receiver and greet it."""
        self.asked: list[Type] = []
        # The text of END, once that has come.
        self.verdict: str | None = None
        self.bytes_read = 0
        # By the ring's number.
        self.sent = Counter(dict.fromkeys(range(machine.CPUS), 0))
        self.acked: Counter[int] = Counter()
        # By its kind.
        self.ring_sizes = [0] * 4
        self._no_delay = False
        self.events: list[tuple[Attr, list[int]]] = []
        self._id = wire.NO_ID
        self._bug: Exception | None = None
        self._sending = threading.RLock()
        self._dial()
        return self

    def _dial(self) -> None:
        self._ended = threading.Event()
        self.link = connect(self.key)
        self.link.greet(self.link.hello(self.version, self.caps, self.boot_id, self._id))
        for work in (self._serve, self._beat):
            threading.Thread(target=work, args=(self.link, self._ended), daemon=True).start()

    def cut_and_resume(self) -> None:
        """Nothing is kept for sending again, so the cut waits until all is acked."""
        self.wait_until_acked()
        resumes = self.asked.count(Type.RESUME)
        self.close()
        self._dial()
        self._wait(lambda: self.asked.count(Type.RESUME) > resumes, "the resume")

    def _wait(self, condition: Callable[[], bool], what: str, interval: float = 0.02) -> None:
        wait_until(lambda: condition() or self._ended.is_set(), what, interval=interval)
        if self._bug:
            raise self._bug
        assert condition(), f"the link ended before {what}: {self.verdict}"

    def wait_until_running(self) -> Self:
        self._wait(lambda: Type.RUNNING in self.asked, "the start")
        return self

    def wait_until_acked(self) -> None:
        self._wait(lambda: self.acked == self.sent, "the acks")

    def wait_until_ended(self) -> None:
        self._wait(self._ended.is_set, "the end")

    def sample(self, cpu: int = 0, depth: int = 1, when: int = 0, ip: int = 0,
               callers: Sequence[int] = ()) -> bytes:
        attr, ids = self.events[0]
        return records.sample(attr, ids[cpu], machine.PID, ip or machine.hot_address(),
                              when or time.monotonic_ns(), cpu, depth, callers)

    def tracked(self, data: bytes, pid: int, when: int = 0) -> bytes:
        """Records of the walk's kind, with the trailers that they have in a ring."""
        attr, ids = self.events[-1]
        trailer = (struct.pack("<IIQ", pid, pid, when or time.monotonic_ns())
                   + bytes(8 * bool(attr.sample_type & records.CPU)) + wire.VALUE.pack(ids[0]))
        return b"".join(records.record(kind, body + trailer, misc)
                        for kind, misc, body in records.split_with_misc(data))

    def send_data(self, data: bytes, ring: int = 0) -> None:
        """One pass over the rings. As in a real one, only an ack makes room."""
        size = self.ring_sizes[ring // wire.MAX_CPUS]
        self._wait(lambda: self.sent[ring] + len(data) - self.acked[ring] <= size, "an ack",
                   interval=0.001)
        with self._sending:
            self.link.send(Type.DATA, wire.POSITION.pack(ring, self.sent[ring]) + data)
            self.sent[ring] += len(data)
            for _ in range(2 if self._no_delay else 1):
                self._round()

    def send_samples(self, count: int) -> None:
        self.send_data(self.sample() * count)

    def send_backward(self, frames: list[bytes]) -> None:
        """The first snapshot of CPU 0, without the round that ends it."""
        position = 0
        for data in frames:
            self.link.send(Type.DATA, wire.POSITION.pack(wire.MAX_CPUS, position) + data)
            position += len(data)

    def finish(self) -> None:
        """What rmmod does."""
        self.link.send(Type.STATE, wire.STATE.pack(wire.STATE_ENDING, 0, 0, 0, 0))

    def record(self, samples: int = 10) -> Self:
        """A whole recording."""
        self.call().wait_until_running()
        self.send_samples(samples)
        self.finish()
        self.wait_until_ended()
        return self

    def close(self) -> None:
        self._ended.set()
        self.link.close()

    def _round(self) -> None:
        with self._sending:
            heads = wire.positions(self.sent)
            self.link.send(Type.ROUND, wire.VALUE.pack(time.monotonic_ns()) + heads)

    def _beat(self, link: Link, ended: threading.Event) -> None:
        with contextlib.suppress(OSError):
            while self.heartbeat and not ended.wait(wire.HEARTBEAT_SECONDS):
                link.send(Type.ROUND, wire.VALUE.pack(0))

    def _serve(self, link: Link, ended: threading.Event) -> None:
        try:
            while self.verdict is None:
                kind, payload = link.receive()
                if kind == Type.ACK:
                    self._take_acks(payload)
                else:
                    self._answer(Type(kind), payload)
        except OSError:
            pass
        except Exception as bug:
            self._bug = bug
        ended.set()
        link.close()

    def _take_acks(self, payload: bytes) -> None:
        for ring, position in wire.POSITION.iter_unpack(payload):
            if ring in self.sent:
                self.acked[ring] = position

    def _answer(self, kind: Type, payload: bytes) -> None:
        try:
            reply = self.hooks[kind](payload) if kind in self.hooks else self.reply(kind, payload)
            if reply is not None:
                self.link.send(Type.FILE if kind == Type.READ else Type.REPLY, reply)
        except Refused as refused:
            self.link.send(Type.ERROR,
                           wire.VALUE.pack(refused.errno) + wire.texts(refused.sentence))
        self.asked.append(kind)

    def reply(self, kind: Type, payload: bytes) -> bytes:
        """The honest answer."""
        match kind:
            case Type.INFO:
                return wire.INFO.pack(machine.KERNEL_TEXT, 4096, self.nr_cpus, 0, 2,
                                      self.hostname.encode(), b"6.12.0-simulated", b"x86_64")
            case Type.OPTIONS:
                return wire.texts(*self.options)
            case Type.META:
                return self._read_metadata(wire.text_of(payload))
            case Type.META_LIST:
                return self._list_metadata(wire.text_of(payload) + "/")
            case Type.KALLSYMS:
                return wire.VALUE.pack(0) + machine.KALLSYMS
            case Type.BEGIN:
                self._id, flags, _, pages, backward, _ = wire.BEGIN.unpack(payload)
                self._no_delay = bool(flags & wire.BEGIN_NO_DELAY)
                self.ring_sizes = [pages * 4096, backward * 4096, 0, 0]
            case Type.RINGS:
                self.ring_sizes = [pages * 4096 for pages in wire.RINGS.unpack(payload)]
            case Type.RESUME:
                assert set(wire.POSITION.iter_unpack(payload)) == {
                    (ring, sent) for ring, sent in self.sent.items() if sent}
            case Type.END:
                self.verdict = wire.text_of(payload)
            case Type.CLOCK:
                return wire.CLOCK.pack(time.monotonic_ns(), time.time_ns())
            case Type.OPEN:
                return self._open(payload)
            case Type.WALK:
                return self._walk()
            case Type.FLUSH | Type.STOP | Type.SNAPSHOT:
                self._round()
            case Type.COUNTS:
                first, count = wire.RANGE.unpack(payload)
                return b"".join(bytes(wire.COUNT.size * len(ids))
                                for _, ids in self.events[first:first + count])
            case Type.HOLD:
                return self._hold(*wire.HOLD.unpack_from(payload)[:3])
            case Type.READ:
                handle, offset, size = wire.READ.unpack(payload)
                content = self.program.content if handle == PROGRAM else machine.vdso()
                self.bytes_read += size * (handle == PROGRAM)
                return content[offset:offset + size]
            case Type.MODULES | Type.ENABLE | Type.RUNNING | Type.RELEASE:
                pass
            case _:
                raise Refused(errno.EOPNOTSUPP, f"{kind.name} is not simulated")
        return b""

    def _read_metadata(self, path: str) -> bytes:
        if path not in self.metadata:
            raise Refused(errno.ENOENT)
        return self.metadata[path]

    def _list_metadata(self, folder: str) -> bytes:
        names = {path.removeprefix(folder).split("/")[0]
                 for path in self.metadata if path.startswith(folder)}
        if not names:
            raise Refused(errno.ENOENT)
        return "".join(f"{name}\n" for name in names).encode()

    def _open(self, payload: bytes) -> bytes:
        index, _, _, attr_size, nr_cpus, _ = wire.OPEN.unpack_from(payload)
        attr = Attr.unpack(payload[wire.OPEN.size:][:attr_size])
        if attr.type not in (records.TYPE_SOFTWARE, records.TYPE_TRACEPOINT):
            raise Refused(errno.ENOENT)
        cpus = struct.unpack_from(f"<{nr_cpus}I", payload, wire.OPEN.size + attr_size)
        ids = [1 + index * machine.CPUS + cpu for cpu in cpus]
        self.events.append((attr, ids))
        return b"".join(wire.SLOT.pack(identity, 0) for identity in ids)

    def _walk(self) -> bytes:
        program = self.program
        return (wire.CURSOR.pack(0, 0, wire.WALK_DONE, 0, 0, 0)
                + records.task(machine.PID, program.comm)
                + records.mapping(machine.PID, machine.MAP_START, 1 << 20, program.build_id,
                                  program.path))

    def _hold(self, kind: int, _pid: int, address: int) -> bytes:
        if kind == Hold.JIT:
            raise Refused(errno.ENOENT)
        if kind == Hold.VDSO or (kind, address) == (Hold.AGAIN, VDSO):
            return wire.HELD.pack(VDSO, len(machine.vdso()), 0, 20,
                                  machine.build_id_in(machine.vdso()))
        return wire.HELD.pack(PROGRAM, len(self.program.content), 0, len(self.program.build_id),
                              self.program.build_id)
