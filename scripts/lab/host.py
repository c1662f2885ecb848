# SPDX-License-Identifier: GPL-2.0
"""The perfnet program on the host, with a folder and a HOME of the test's own."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from vm import build, tools
from vm.network import PORT, listening
from vm.paths import BUILD
from vm.wait import TIMEOUT, wait_until

from .perf import PerfData

SUMMARY = re.compile(r"^perfnet: wrote (.*): (\d+) samples, (an unknown number|at least )?(\d*) "
                     r"lost, [\d.]+ MB in ([\d.]+) s$", re.M)

# Without G_SLICE, GLib's own allocator would hide misuse of its arrays and tables.
SANITIZER_SETTINGS = {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals",
                      "UBSAN_OPTIONS": "print_stacktrace=1"}
FINDING = re.compile(r"Sanitizer|: runtime error: |-CRITICAL \*\*")


def sanitized_program() -> Path:
    build.make_target("sanitized")
    return BUILD / "fuzz/perfnet"


@dataclass
class Summary:
    file: str
    samples: int
    lost: int
    seconds: float
    # Otherwise more may have been lost.
    exact: bool


def summaries(stderr: str) -> list[Summary]:
    """One for each file that was finished."""
    return [Summary(file, int(samples), int(lost or 0), float(seconds), not doubt)
            for file, samples, doubt, lost, seconds in SUMMARY.findall(stderr)]


@dataclass
class Usage:
    cpu_seconds: float
    peak_bytes: int


def memory_of(pid: int, file: str, name: str) -> int:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        found = re.search(rf"^{name}:\s+(\d+) kB", Path(f"/proc/{pid}/{file}").read_text(), re.M)
        return int(found[1]) << 10 if found else 0
    return 0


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
        found = summaries(self.stderr)
        assert found, f"no summary in:\n{self.stderr}"
        return found[0]

    @property
    def written(self) -> list[str]:
        """The names of the files that it has finished."""
        return [summary.file for summary in summaries(self.stderr)]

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
        # A target that is calling already can be served between two looks.
        assert self.running() or "listening on" in self.stderr, \
            f"ended instead of listening:\n{self.stderr}"

    def wait_until_recording(self) -> "Process":
        """Until its events run."""
        wait_until(lambda: "perfnet: recording " in self.stderr or not self.running(),
                   "the recording to begin")
        assert "perfnet: recording " in self.stderr, self.stderr
        return self

    def memory(self, name: str = "VmHWM") -> int:
        """A figure of /proc/PID/status in bytes; 0 once the process has ended."""
        return memory_of(self.popen.pid, "status", name)

    def end_and_measure(self, end: Callable[[], None]) -> Usage:
        """The peak is polled, since rusage's starts from that of pytest."""
        # After end(), the process may be gone before the first look.
        peaks = [self.memory()]
        end()

        def has_ended() -> bool:
            peaks.append(self.memory())
            return bool(os.waitid(os.P_PID, self.popen.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

        wait_until(has_ended, "the end", interval=0.002)
        running_ns = int(Path(f"/proc/{self.popen.pid}/schedstat").read_text().split()[0])
        self.wait()
        return Usage(running_ns / 1e9, max(peaks))

    def close(self) -> str:
        """Return all that it has written to stderr."""
        self.popen.kill()
        self.popen.wait()
        stderr = self.stderr
        print(f"$ {' '.join(self.argv)}\n{stderr}")
        self._stdout.close()
        self._stderr.close()
        return stderr


class Host:
    def __init__(self, folder: Path, home: Path) -> None:
        self.folder = folder
        self.env = {"PATH": tools.path_with_perf(), "HOME": str(home), "LC_ALL": "C.UTF-8"}
        # Whether perfnet runs under ASan and UBSan. A test of time or memory clears it.
        self.sanitized = bool(os.environ.get("PERFNET_SANITIZE"))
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
        if not self.sanitized:
            return self.spawn(build.host_program(), *args, **popen)
        self.env |= SANITIZER_SETTINGS
        return self.spawn(sanitized_program(), *args, **popen)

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
        reports = [process.close() for process in self._processes]
        assert not any(map(FINDING.search, reports)), "a sanitizer has reported a fault"
