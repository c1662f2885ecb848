# SPDX-License-Identifier: GPL-2.0
"""The perfnet program on the host, with a folder and a HOME of the test's own."""

import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vm import build
from vm.network import PORT, listening
from vm.wait import TIMEOUT, wait_until

from .perf import PerfData

SUMMARY = re.compile(r"^perfnet: wrote (.*): (\d+) samples, (\d+) lost, [\d.]+ MB in [\d.]+ s$",
                     re.M)


@dataclass
class Summary:
    file: str
    samples: int
    lost: int


class Process:
    """A program on the host. Its output goes to files, so it never blocks on a pipe."""

    def __init__(self, argv: list[str], folder: Path, env: dict[str, str], **popen: Any) -> None:
        self.argv = argv
        self._stdout = tempfile.NamedTemporaryFile()
        self._stderr = tempfile.NamedTemporaryFile()
        popen = {"stdin": subprocess.DEVNULL, "stdout": self._stdout, "stderr": self._stderr,
                 **popen}
        self.popen = subprocess.Popen(argv, cwd=folder, env=env, **popen)

    @property
    def stdout(self) -> str:
        return Path(self._stdout.name).read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return Path(self._stderr.name).read_text(errors="replace")

    @property
    def summary(self) -> Summary:
        match = SUMMARY.search(self.stderr)
        assert match, f"no summary in:\n{self.stderr}"
        return Summary(match[1], int(match[2]), int(match[3]))

    @property
    def fetched(self) -> list[str]:
        """The names of what was transferred, which -v prints."""
        return re.findall(r"^perfnet: fetched (.*) \(\d+ bytes\)$", self.stderr, re.M)

    def running(self) -> bool:
        return self.popen.poll() is None

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def pause(self) -> None:
        self.signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.signal(signal.SIGCONT)

    def wait(self, status: int | None = 0, timeout: float = TIMEOUT) -> "Process":
        """Wait for the end, and check the exit status unless that is None."""
        actual = self.popen.wait(timeout)
        assert status in (None, actual), f"exit status {actual}, not {status}:\n{self.stderr}"
        return self

    def wait_until_listening(self, port: int = PORT) -> None:
        wait_until(lambda: listening(port) or not self.running(), f"port {port}")
        assert self.running(), f"ended instead of listening:\n{self.stderr}"

    def close(self) -> None:
        self.popen.kill()
        self.popen.wait()
        print(f"$ {' '.join(self.argv)}\n{self.stderr}")
        self._stdout.close()
        self._stderr.close()


class Host:
    def __init__(self, folder: Path, home: Path) -> None:
        self.folder = folder
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LC_ALL": "C.UTF-8"}
        self._processes: list[Process] = []

    @property
    def home(self) -> Path:
        return Path(self.env["HOME"])

    def use_empty_home(self) -> None:
        self.env["HOME"] = tempfile.mkdtemp(prefix="home.", dir=self.folder)

    def spawn(self, *argv: str | Path, **popen: Any) -> Process:
        """Start any program. It ends with the test at the latest."""
        self._processes.append(Process(list(map(str, argv)), self.folder, self.env, **popen))
        return self._processes[-1]

    def start(self, *args: str | Path, **popen: Any) -> Process:
        """Start perfnet."""
        return self.spawn(build.host_program(), *args, **popen)

    def run(self, *args: str | Path, status: int | None = 0) -> Process:
        """Run perfnet to its end."""
        return self.start(*args).wait(status)

    def receive(self, *args: str | Path, port: int = PORT, **popen: Any) -> Process:
        """Start `perfnet receive`, and return once it listens on `port`."""
        receiver = self.start("receive", *args, **popen)
        receiver.wait_until_listening(port)
        return receiver

    def data(self, name: str = "perf.data") -> PerfData:
        return PerfData(self.folder / name, self.env)

    def close(self) -> None:
        for process in self._processes:
            process.close()
