# SPDX-License-Identifier: GPL-2.0
"""A TCP relay that fails as links do: it cuts connections at random bytes, or falls silent."""

import contextlib
import random
import select
import socket
import struct
import threading
from typing import Self

from vm.network import HOST, PORT

RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Cutter:
    """Passes all that calls `address` on to `callee`, one connection at a time."""

    def __init__(self, callee: str, seed: int = 1) -> None:
        self._callee = callee
        self._random = random.Random(seed)
        self._server = socket.create_server((HOST, 0))
        self._closed = False
        self.address = f"{HOST}:{self._server.getsockname()[1]}"
        self.cuts_left = 0
        # While set, connections stay open and nothing passes.
        self.silent = False
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._thread.join()
        self._server.close()

    def _readable(self, *sockets: socket.socket) -> list[socket.socket]:
        return select.select([] if self.silent else sockets, [], [], 0.05)[0]

    def _serve(self) -> None:
        while not self._closed:
            if self._readable(self._server):
                with contextlib.suppress(OSError), self._server.accept()[0] as caller, \
                        socket.create_connection((self._callee, PORT)) as callee:
                    self._carry(caller, callee)

    def _carry(self, caller: socket.socket, callee: socket.socket) -> None:
        other = {caller: callee, callee: caller}
        # Short budgets hit the greeting and the acks, long ones the data.
        left = self._random.randint(1, self._random.choice((400, 20_000, 20_000)))
        for end in other:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not self._closed:
            for source in self._readable(caller, callee):
                cutting = self.cuts_left > 0
                if not (data := source.recv(left if cutting else 1 << 16)):
                    return
                other[source].sendall(data)
                left -= len(data) * cutting
                if not left:
                    self.cuts_left -= 1
                    self._random.choice(list(other)).setsockopt(
                        socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
                    return
