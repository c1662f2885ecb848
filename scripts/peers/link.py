# SPDX-License-Identifier: GPL-2.0
"""The greeting, frames and seals, for either end."""

import contextlib
import hmac
import secrets
import socket
import threading

from vm.wait import TIMEOUT

from . import wire


def mac(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


class Link:
    """Raises ConnectionError once the other end has hung up."""

    def __init__(self, sock: socket.socket, is_host: bool, key: bytes | None = None) -> None:
        sock.settimeout(TIMEOUT)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sock = sock
        self.is_host = is_host
        self.key = key
        # What this end sent in the greeting, for a test to replay.
        self.greeting = b""
        self._lock = threading.Lock()
        self._send_key = self._receive_key = b""
        self._sent = self._received = 0

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.sock.shutdown(socket.SHUT_RDWR)
        self.sock.close()

    def read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (more := self.sock.recv(min(size - len(data), 1 << 20))):
                raise ConnectionResetError("the peer hung up")
            data += more
        return bytes(data)

    def write(self, data: bytes) -> None:
        with self._lock:
            self.sock.sendall(data)

    def until_hangup(self) -> bytes:
        """All that still arrives."""
        data = bytearray()
        with contextlib.suppress(ConnectionError):
            while more := self.sock.recv(1 << 16):
                data += more
        return bytes(data)

    def hello(self, version: int = wire.VERSION, caps: int = 0, boot_id: bytes = wire.NO_ID,
              resume: bytes = wire.NO_ID) -> bytes:
        flags = wire.HELLO_HOST * self.is_host | wire.HELLO_KEYED * bool(self.key)
        return wire.HELLO.pack(wire.MAGIC, version, flags, caps, secrets.token_bytes(32), boot_id,
                               resume)

    def greet(self, ours: bytes) -> bytes:
        """Return the other hello. A mismatch of keys is left for the product to notice."""
        self.greeting = ours
        self.write(ours)
        theirs = self.read(wire.HELLO.size)
        magic, _, flags, *_ = wire.HELLO.unpack(theirs)
        assert magic == wire.MAGIC and bool(flags & wire.HELLO_HOST) != self.is_host
        if self.key:
            self._prove(self.key, theirs + ours if self.is_host else ours + theirs)
        return theirs

    def _prove(self, key: bytes, hellos: bytes) -> None:
        def derive(label: int) -> bytes:
            return mac(key, bytes([label]) + hellos)

        if self.is_host:
            self.greeting += derive(wire.HOST_PROOF)
            self.write(derive(wire.HOST_PROOF))
            assert self.read(32) == derive(wire.TARGET_PROOF), "the target's proof is wrong"
        else:
            self.read(32)
            self.write(derive(wire.TARGET_PROOF))
        keys = derive(wire.HOST_KEY), derive(wire.TARGET_KEY)
        self._send_key, self._receive_key = keys if self.is_host else keys[::-1]

    def frame(self, kind: int, payload: bytes = b"", flags: int = 0) -> bytes:
        """The next frame's bytes. It uses up a sequence number, so the caller must write it."""
        data = wire.frame(kind, payload, flags)
        if not self._send_key or kind in wire.UNSEALED:
            return data
        data += wire.VALUE.pack(self._sent)
        self._sent += 1
        return data + mac(self._send_key, data)

    def send(self, kind: int, payload: bytes = b"", flags: int = 0) -> None:
        with self._lock:
            self.sock.sendall(self.frame(kind, payload, flags))

    def receive(self) -> tuple[int, bytes]:
        header = self.read(wire.FRAME.size)
        size, kind, _ = wire.FRAME.unpack(header)
        payload = self.read(size)
        if self._receive_key and kind not in wire.UNSEALED:
            signed = header + payload + wire.VALUE.pack(self._received)
            seal = wire.SEAL.unpack(self.read(wire.SEAL.size))
            assert seal == (self._received, mac(self._receive_key, signed)), "a broken seal"
            self._received += 1
        return kind, payload
