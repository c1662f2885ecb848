# SPDX-License-Identifier: GPL-2.0
"""A guest with the mini-server, and the host's side of each recorder."""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from vm import build, network
from vm.initramfs import find_program
from vm.machine import Machine
from vm.paths import BUILD
from vm.wait import TIMEOUT

EVENT = "syscalls:sys_enter_lseek"

# Spares perf all work that the samples do not need.
PERF_RECORD = "perf record -B -N --no-bpf-event"

# Debian's nc moves 16 KiB at a time, and so is a stronger peer than busybox's.
NC = "nc.openbsd"
PEER_PORT = 7400
TO_HOST = f"{NC} -N {network.HOST} {PEER_PORT}"


class BenchError(Exception):
    """A measurement failed, or cannot be trusted."""


def programs() -> list[Path]:
    """What a guest needs on its PATH, beside perf."""
    build.make_target("bench-workloads")
    return [find_program(NC), find_program("bash"), *(BUILD / "bench").iterdir()]


@contextmanager
def peer_listener() -> Iterator[socket.socket]:
    with socket.create_server((network.HOST, PEER_PORT)) as listener:
        listener.settimeout(TIMEOUT)
        yield listener


class Rig:
    """Loads `module`, a path in the guest. The host's files and symbol cache go in `folder`."""

    def __init__(self, guest: Machine, module: str, folder: Path) -> None:
        self.guest = guest
        self.folder = folder
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder), "PAGER": "cat"}
        key = folder / "key"
        subprocess.run([build.host_program(), "-q", "keygen", key], check=True)
        guest.put("/tmp/key", key.read_bytes())
        guest.run(f"chmod 600 /tmp/key; "
                  f"insmod {module} listen={network.GUEST} keyfile=/tmp/key allow_exec=1")
        self.remote = f"{build.host_program()} --remote {network.GUEST} --keyfile {key}".split()

    @contextmanager
    def spawn(self, argv: list[str], **popen: Any) -> Iterator["subprocess.Popen[bytes]"]:
        """Run a program on the host until the block ends."""
        popen.setdefault("stdin", subprocess.DEVNULL)
        with subprocess.Popen(argv, cwd=self.folder, env=self._env, **popen) as process:
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(TIMEOUT)
                finally:
                    process.kill()

    def perfnet(self, arguments: str) -> str:
        """Run perfnet to its end, and return its messages."""
        with self.spawn(self.remote + arguments.split(), stderr=subprocess.PIPE) as process:
            messages = process.communicate(timeout=TIMEOUT)[1].decode(errors="replace")
        if process.returncode:
            raise BenchError(f"perfnet {arguments} exited {process.returncode}:\n{messages}")
        return messages

    def record(self, arguments: str) -> bytes:
        """The file that `perfnet record` writes."""
        output = self.folder / "perf.data"
        self.perfnet(f"record {arguments}")
        data = output.read_bytes()
        output.unlink()
        return data

    def collect(self, command: str) -> bytes:
        """All that a command in the guest sends to PEER_PORT."""
        with peer_listener() as listener:
            job = self.guest.start(command)
            with listener.accept()[0] as connection, connection.makefile("rb") as stream:
                connection.settimeout(TIMEOUT)
                data = b"".join(iter(lambda: stream.read(1 << 20), b""))
        job.wait()
        return data
