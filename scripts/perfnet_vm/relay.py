# SPDX-License-Identifier: GPL-2.0
"""Plays an ssh server for one login: its shell and its tunnel lead to a guest's virtio ports."""

import json
import os
import select
import socket
import threading
import time
from contextlib import suppress
from typing import Callable

from vm.channel import GuestError

from .guest import UserGuest

POLL_SECONDS = 0.05


def copy_in_background(source: int, sink: int, then: Callable[[], None] = lambda: None) -> None:
    """The thread has descriptors of its own, so the caller may close its own at any time."""
    def copy() -> None:
        with suppress(OSError), reader, writer:
            while data := reader.read(1 << 16):
                writer.write(data)
                writer.flush()
        with suppress(OSError):
            then()

    reader, writer = open(os.dup(source), "rb", buffering=0), open(os.dup(sink), "wb")
    threading.Thread(target=copy, daemon=True).start()


def listen(path: str, kind: socket.SocketKind = socket.SOCK_STREAM) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX, kind)
    listener.bind(path)
    listener.listen()
    return listener


def has_input(*sockets: socket.socket) -> list[socket.socket]:
    return list(select.select(sockets, [], [], POLL_SECONDS)[0])


class Login:
    def __init__(self, connection: socket.socket) -> None:
        message, self._stdio, _, _ = socket.recv_fds(connection, 1 << 16, 3)
        words = json.loads(message)
        path, _, port = words[words.index("-L") + 1].rsplit(":", 2)
        self._connection, self._command, self._port = connection, words[-1], int(port)
        self._entrance = listen(path)

    def close(self) -> None:
        self._entrance.close()
        self._connection.close()
        while self._stdio:
            os.close(self._stdio.pop())

    def _open_tunnel(self, guest: UserGuest) -> None:
        host, port = self._entrance.accept()[0], guest.ports["tunnel"]
        guest.start_tunnel(self._port)
        copy_in_background(host.fileno(), port.fileno(), lambda: port.shutdown(socket.SHUT_WR))
        copy_in_background(port.fileno(), host.fileno(), lambda: host.shutdown(socket.SHUT_RDWR))
        self._entrance.close()

    def serve(self, guest: UserGuest) -> None:
        """Until the shell ends or perfnet hangs up. Raises GuestError if the guest fails first."""
        shell, ports = guest.start_shell(self._command), guest.ports
        copy_in_background(self._stdio[0], ports["stdin"].fileno(),
                           lambda: ports["stdin"].shutdown(socket.SHUT_WR))
        copy_in_background(ports["stdout"].fileno(), self._stdio[1])
        copy_in_background(ports["stderr"].fileno(), self._stdio[2])

        # From the tunnel on, perfnet itself notices a guest that hangs.
        deadline = time.monotonic() + guest.config.boot_seconds
        waiting_for = [self._connection, self._entrance]
        while shell.running() and self._connection not in (ready := has_input(*waiting_for)):
            if self._entrance in ready:
                self._open_tunnel(guest)
                waiting_for.pop()
            elif self._entrance in waiting_for and time.monotonic() > deadline:
                raise GuestError(f"no recorder ran after {guest.config.boot_seconds:g} s")
