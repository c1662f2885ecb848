# SPDX-License-Identifier: GPL-2.0
"""A target, whether guest or real, and the host's side of a measurement."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Protocol

from vm import build, network, tools
from vm.channel import Result
from vm.wait import TIMEOUT

EVENT = "syscalls:sys_enter_lseek"

# Spares perf all work that the samples do not need.
PERF_RECORD = "perf record -B -N --no-bpf-event"

# Debian's nc moves 16 KiB at a time, and so is a stronger peer than busybox's.
NC = "nc.openbsd"
PEER_PORT = 7400

Process = subprocess.Popen[bytes]


class BenchError(Exception):
    """A measurement failed, or cannot be trusted."""


class Job(Protocol):
    @property
    def pid(self) -> int: ...
    def wait_for_output(self, text: str) -> str: ...
    def wait(self) -> Result: ...
    def signal(self, name: str) -> None: ...
    def kill(self) -> Result: ...


class Target(Protocol):
    def start(self, command: str) -> Job: ...
    def run(self, command: str, check: bool = True) -> Result: ...
    def put(self, path: str, content: bytes) -> None: ...
    def read(self, path: str) -> str: ...


def wait_for_message(process: Process, start: bytes) -> None:
    assert process.stderr
    said = b""
    while not (line := process.stderr.readline()).startswith(b"perfnet: " + start):
        if not line:
            raise BenchError(f"perfnet ended early:\n{said.decode(errors='replace')}")
        said += line


def finish(process: Process) -> None:
    messages = process.communicate(timeout=TIMEOUT)[1] or b""
    if process.returncode:
        raise BenchError(f"{process.args!r} exited {process.returncode}:\n"
                         + messages.decode(errors="replace"))


def interrupt(process: Process) -> None:
    process.send_signal(signal.SIGINT)
    finish(process)


@dataclass
class Rig:
    target: Target
    # perfnet.ko, on the target.
    module: str
    # For the host's files, and for its symbol cache.
    folder: Path
    home: Path
    # Gives a command that runs its next argument on the target.
    ssh: Callable[[], list[str]]
    # Sets up the PATH for that.
    prelude: str
    # The target's clock counts instructions.
    counted: bool = False
    # A folder of the target's, on tmpfs.
    scratch: str = "/tmp"
    address: str = network.GUEST
    host: str = network.HOST
    repeats: int = 1
    # Slows the timed loop down to what a link carries.
    work: int = 0

    @property
    def unit(self) -> str:
        return "instructions" if self.counted else "nanoseconds"

    @property
    def output(self) -> Path:
        return self.folder / "perf.data"

    @property
    def to_host(self) -> str:
        return f"{NC} -N {self.host} {PEER_PORT}"

    @property
    def remote(self) -> list[str]:
        return [str(build.host_program()), "--remote", self.address, "--keyfile", "key"]

    def has(self, program: str) -> bool:
        return not self.target.run(f"command -v {program}", check=False).status

    @contextmanager
    def spawn(self, argv: list[str], **popen: Any) -> Iterator[Process]:
        """Run a program on the host until the block ends, and then end its children too."""
        popen = {"stdin": subprocess.DEVNULL, "start_new_session": True,
                 "env": {"PATH": tools.path_with_perf(), "HOME": str(self.home), "PAGER": "cat"},
                 **popen}
        with subprocess.Popen(argv, cwd=self.folder, **popen) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    @contextmanager
    def loaded(self, parameters: str) -> Iterator[None]:
        self.target.run(f"insmod {self.module} {parameters}")
        try:
            yield
        finally:
            self.target.run("rmmod perfnet")

    @contextmanager
    def listening(self) -> Iterator[None]:
        """The module listening, with a new key."""
        key, copy = self.folder / "key", f"{self.scratch}/key"
        key.unlink(missing_ok=True)
        subprocess.run([build.host_program(), "-q", "keygen", key], check=True)
        self.target.put(copy, key.read_bytes())
        with self.loaded(f"listen={self.address} keyfile={copy}"):
            yield

    @contextmanager
    def receiver(self, options: str) -> Iterator[Process]:
        """`perfnet receive`, whose target must finish within the block."""
        argv = [str(build.host_program()), "receive", "--listen", self.host, *options.split()]
        with self.spawn(argv, stderr=subprocess.PIPE) as process:
            yield process
            finish(process)

    @contextmanager
    def dialled(self, options: str) -> Iterator[None]:
        """A dest= recording of the block."""
        with self.receiver(options) as process, self.loaded(f"dest={self.host}"):
            wait_for_message(process, b"recording")
            yield

    @contextmanager
    def recording(self, options: str) -> Iterator[None]:
        """A recording of the block through --remote. The module must be listening."""
        with self.spawn([*self.remote, "record", *options.split()],
                        stderr=subprocess.PIPE) as process:
            wait_for_message(process, b"recording")
            yield
            interrupt(process)

    @contextmanager
    def peer_listener(self) -> Iterator[socket.socket]:
        with socket.create_server((self.host, PEER_PORT)) as listener:
            listener.settimeout(TIMEOUT)
            yield listener

    def collect(self, command: str) -> None:
        """Write to the output all that a command on the target sends to PEER_PORT."""
        with self.peer_listener() as listener, open(self.output, "wb", buffering=0) as file:
            job = self.target.start(command)
            with listener.accept()[0] as connection:
                connection.settimeout(TIMEOUT)
                buffer = memoryview(bytearray(512 << 10))
                while size := connection.recv_into(buffer):
                    file.write(buffer[:size])
        job.wait()
