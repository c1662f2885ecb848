# SPDX-License-Identifier: GPL-2.0
"""A host that asks the real module for whatever a test likes."""

import contextlib
import secrets
import socket
import struct
import threading
from collections import defaultdict
from typing import Callable, Sequence

from lab.guest import Guest
from vm.network import GUEST, HOST, PORT
from vm.wait import TIMEOUT, wait_until

from . import wire
from .link import Link
from .records import Attr
from .wire import Hold, Refused, Type

KEYFILE = "/tmp/perfnet.key"


class HostPeer:
    """Keeps all ring bytes, and acks them as they come. An ERROR raises Refused."""

    def __init__(self, link: Link, resume: bytes = wire.NO_ID, version: int = wire.VERSION) -> None:
        self.link = link
        self.theirs = link.greet(link.hello(version=version, resume=resume))
        self.id = resume
        self.rings: dict[int, bytearray] = defaultdict(bytearray)
        self.acking = True
        self.rounds = 0
        self.state = wire.STATE.unpack(bytes(wire.STATE.size))
        self._events = 0
        self._quiet = threading.Event()
        threading.Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        with contextlib.suppress(OSError):
            while not self._quiet.wait(wire.HEARTBEAT_SECONDS):
                self.link.send(Type.ACK)

    def stop_heartbeat(self) -> None:
        """For a test that writes frames of its own making."""
        self._quiet.set()

    def _step(self) -> bytes | None:
        """Take one frame, and return its payload if it is an answer."""
        kind, payload = self.link.receive()
        if kind == Type.ERROR:
            raise Refused(wire.VALUE.unpack_from(payload)[0], wire.text_of(payload[8:]))
        if kind == Type.DATA:
            ring, position = wire.POSITION.unpack_from(payload)
            assert position == len(self.rings[ring]), "ring bytes are missing or doubled"
            self.rings[ring] += payload[wire.POSITION.size:]
            if self.acking:
                self.link.send(Type.ACK, wire.positions({ring: len(self.rings[ring])}))
        elif kind == Type.ROUND:
            self.rounds += 1
        elif kind == Type.STATE:
            self.state = wire.STATE.unpack(payload)
        return payload if kind in (Type.REPLY, Type.FILE) else None

    def answer(self) -> bytes:
        while (payload := self._step()) is None:
            pass
        return payload

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        wait_until(lambda: condition() or self._step(), what, interval=0)

    def ask(self, kind: int, payload: bytes = b"", flags: int = 0) -> bytes:
        self.link.send(kind, payload, flags)
        return self.answer()

    def ask_many(self, kind: int, payloads: Sequence[bytes]) -> list[bytes]:
        """In batches, since a round trip is slow under emulation."""
        answers = []
        for first in range(0, len(payloads), 64):
            batch = payloads[first:first + 64]
            for payload in batch:
                self.link.send(kind, payload)
            answers += [self.answer() for _ in batch]
        return answers

    def grant(self) -> int:
        return int(wire.INFO.unpack_from(self.ask(Type.INFO))[3])

    def meta(self, path: str) -> bytes:
        return self.ask(Type.META, wire.texts(path))

    def begin(self, pages: int = 16, backward_pages: int = 0, resume_ms: int = 0,
              flags: int = 0) -> None:
        self.id = secrets.token_bytes(16)
        self._events = 0
        self.rings.clear()
        lacks = int.from_bytes(self.ask(Type.INFO)[wire.INFO.size:][:8], "little")
        if lacks & wire.LACKS_LOST_COUNT:
            flags |= wire.BEGIN_RING_LOSS
        self.ask(Type.BEGIN, wire.BEGIN.pack(self.id, flags, 0, pages, backward_pages, resume_ms))

    def open(self, attr: Attr, cpus: Sequence[int] = (0,), tids: Sequence[int] = (),
             flags: int = 0) -> bytes:
        slots = self.ask(Type.OPEN, open_request(self._events, attr, cpus, tids, flags))
        self._events += 1
        return slots

    def enable(self) -> None:
        self.ask(Type.ENABLE, wire.RANGE.pack(0, self._events))

    def walk(self) -> bytes:
        cursor, records = bytes(wire.CURSOR.size), b""
        while wire.CURSOR.unpack(cursor)[2] != wire.WALK_DONE:
            reply = self.ask(Type.WALK, cursor)
            cursor, records = reply[:wire.CURSOR.size], records + reply[wire.CURSOR.size:]
        return records

    def hold(self, kind: int, pid: int = 0, address: int = 0, inode: int = 0,
             build_id: bytes = b"", path: str = "") -> int:
        request = hold_request(kind, pid, address, inode, build_id, path)
        return int(wire.HELD.unpack_from(self.ask(Type.HOLD, request))[0])

    def read(self, handle: int) -> bytes:
        data = b""
        while more := self.ask(Type.READ, wire.READ.pack(handle, len(data), wire.MAX_READ)):
            data += more
        return data

    def end(self) -> None:
        self.ask(Type.END, wire.texts(""))

    def close(self) -> None:
        self.stop_heartbeat()
        self.link.close()


def open_request(index: int, attr: Attr, cpus: Sequence[int] = (0,),
                 tids: Sequence[int] = (), flags: int = 0) -> bytes:
    packed = attr.pack()
    return (wire.OPEN.pack(index, wire.NO_LEADER, flags, len(packed), len(cpus), len(tids))
            + packed + struct.pack(f"<{len(cpus) + len(tids)}I", *cpus, *tids)
            + wire.texts("", ""))


def hold_request(kind: int = Hold.PATH, pid: int = 0, address: int = 0, inode: int = 0,
                 build_id: bytes = b"", path: str = "") -> bytes:
    return wire.HOLD.pack(kind, pid, address, inode, len(build_id), build_id) + wire.texts(path)


def refusal(request: Callable[..., object], *args: object, **options: object) -> Refused:
    """The error that a request must get."""
    try:
        answer = request(*args, **options)
    except Refused as refused:
        return refused
    raise AssertionError(f"{args} {options} was granted: {answer!r:.200}")


class Module:
    """Loads perfnet in a guest, and makes links to it that last until close()."""

    def __init__(self, guest: Guest) -> None:
        self.key = secrets.token_bytes(32)
        self._guest = guest
        self._links: list[Link] = []
        self._server = socket.create_server((HOST, 0))
        self._server.settimeout(TIMEOUT)

    def listen(self, parameters: str = "") -> None:
        self._guest.put(KEYFILE, self.key.hex() + "\n")
        self._guest.insmod(f"listen={GUEST} keyfile={KEYFILE} {parameters}")

    def connect(self, key: bytes | None = None) -> Link:
        """A connection to listen= on which nothing has been said."""
        self._links.append(Link(socket.create_connection((GUEST, PORT), TIMEOUT), True, key))
        return self._links[-1]

    def dial(self, resume: bytes = wire.NO_ID) -> HostPeer:
        return HostPeer(self.connect(self.key), resume)

    def receive(self, parameters: str = "", **begin: int) -> HostPeer:
        """Be a keyless receiver for dest=, and return once a recording has begun."""
        insmod = self._guest.start(self._guest.insmod_command(
            f"dest={HOST}:{self._server.getsockname()[1]} {parameters}"))
        peer = self.accept()
        peer.begin(**begin)
        peer.ask(Type.RUNNING)
        insmod.wait()
        return peer

    def take_call(self) -> Link:
        """A connection from dest= on which nothing has been said."""
        self._links.append(Link(self._server.accept()[0], True))
        return self._links[-1]

    def accept(self) -> HostPeer:
        return HostPeer(self.take_call())

    def close(self) -> None:
        self._server.close()
        for link in self._links:
            link.close()
