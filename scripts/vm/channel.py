# SPDX-License-Identifier: GPL-2.0
"""Commands and files, over two virtio ports to the shell in init.sh.

A request is one line of shell, answered at once. Commands run as jobs, which report on
the second port. The network is not involved, so a test may cut or trace it.
"""

import itertools
import secrets
import socket
import time
from dataclasses import dataclass

from .wait import TIMEOUT, wait_until


class GuestError(Exception):
    """The guest is dead, or did not do as asked."""


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str


def quote(text: str) -> str:
    """One shell word on one line."""
    return "'" + text.replace("'", "'\\''").replace("\n", "'$'\\n''") + "'"


def receive(port: socket.socket, deadline: float) -> bytes:
    port.settimeout(max(deadline - time.monotonic(), 0.001))
    if not (data := port.recv(1 << 20)):
        raise GuestError("the guest has stopped")
    return data


class Channel:
    def __init__(self, requests: socket.socket, events: socket.socket) -> None:
        self._requests = requests
        self._events = events
        self._unparsed = b""
        self._reports: dict[tuple[int, str], int] = {}
        self._numbers = itertools.count()

    def request(self, line: str, payload: bytes = b"", timeout: float = TIMEOUT) -> bytes:
        mark = secrets.token_hex(6).encode()
        deadline = time.monotonic() + timeout
        reply = bytearray()
        self._requests.settimeout(timeout)
        self._requests.sendall(b"%s %s\n%s" % (mark, line.encode(), payload))
        while not (reply.endswith(b"\n") and mark in reply[-32:]):
            reply += receive(self._requests, deadline)
        output, _, status = bytes(reply).rpartition(mark)
        if int(status):
            raise GuestError(f"{line}: {output.decode(errors='replace')}")
        return output

    def report(self, job: int, kind: str, timeout: float) -> int | None:
        """A job's "pid" or "status", or None if it does not come in time."""
        deadline = time.monotonic() + timeout
        while (job, kind) not in self._reports:
            try:
                self._unparsed += receive(self._events, deadline)
            except TimeoutError:
                return None
            *lines, self._unparsed = self._unparsed.split(b"\n")
            for number, key, value in map(bytes.split, lines):
                self._reports[int(number), key.decode()] = int(value)
        return self._reports[job, kind]

    def start(self, command: str) -> "Job":
        number = next(self._numbers)
        self.request(f"start {number} {quote(command)}")
        return Job(self, number, command)


class Job:
    """A shell command that runs in the guest, in a process group of its own."""

    def __init__(self, channel: Channel, number: int, command: str) -> None:
        self._channel = channel
        self._number = number
        self.command = command

    @property
    def pid(self) -> int:
        """The shell's pid, which is the program's own if the command begins with exec."""
        if (pid := self._channel.report(self._number, "pid", TIMEOUT)) is None:
            raise TimeoutError(f"'{self.command}' did not start")
        return pid

    def running(self) -> bool:
        return self._channel.report(self._number, "status", 0) is None

    def output(self) -> tuple[str, str]:
        """Its stdout and stderr so far."""
        separator = secrets.token_hex(6)
        both = self._channel.request(f"output {self._number} {separator}")
        stdout, stderr = both.decode(errors="replace").split(separator)
        return stdout, stderr

    def wait_for_output(self, text: str, timeout: float = TIMEOUT) -> str:
        """Return its stdout once that holds `text`."""
        def printed() -> str | None:
            running = self.running()
            stdout, stderr = self.output()
            if text not in stdout and not running:
                raise GuestError(f"'{self.command}' ended without '{text}':\n{stdout}{stderr}")
            return stdout if text in stdout else None

        return wait_until(printed, f"'{text}' from '{self.command}'", timeout, interval=0.1)

    def wait(self, check: bool = True, timeout: float = TIMEOUT) -> Result:
        if (status := self._channel.report(self._number, "status", timeout)) is None:
            raise TimeoutError(f"'{self.command}' still runs after {timeout:g} s")
        result = Result(status, *self.output())
        if check and status:
            raise GuestError(f"'{self.command}' exited {status}:\n{result.stdout}{result.stderr}")
        return result

    def signal(self, name: str) -> None:
        self._channel.request(f"kill -{name} -{self.pid} || true")

    def kill(self) -> Result:
        self.signal("KILL")
        return self.wait(check=False)
