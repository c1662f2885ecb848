# SPDX-License-Identifier: GPL-2.0
"""A TCP relay between target and receiver that can stall at a given byte."""

import contextlib
import socket
import threading

from vm.network import HOST, PORT
from vm.wait import TIMEOUT


class Relay:
    """Carries one connection. After `stall_after` of the target's bytes it waits for resume()."""

    def __init__(self, stall_after: int) -> None:
        self._stall_after = stall_after
        self._stalled = threading.Event()
        self._resumed = threading.Event()
        self._server = socket.create_server((HOST, 0))
        # So that a stall soon blocks the target's send.
        self._server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        self._server.settimeout(TIMEOUT)
        self.dest = f"dest={HOST}:{self._server.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        with self._server:
            target = self._server.accept()[0]
        with target, socket.create_connection((HOST, PORT)) as receiver:
            back = threading.Thread(target=self._copy, args=(receiver, target), daemon=True)
            back.start()
            self._copy(target, receiver, self._stall_after)
            back.join()

    def _copy(self, source: socket.socket, sink: socket.socket, stall_after: int = -1) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while data := source.recv(stall_after if stall_after > 0 else 1 << 16):
                sink.sendall(data)
                stall_after -= len(data)
                if stall_after == 0:
                    self._stalled.set()
                    self._resumed.wait(TIMEOUT)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def wait_until_stalled(self) -> None:
        assert self._stalled.wait(TIMEOUT), f"the target never sent {self._stall_after} bytes"

    def resume(self) -> None:
        self._resumed.set()
