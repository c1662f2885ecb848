# SPDX-License-Identifier: GPL-2.0
"""The time from a lone event to its line on a terminal.

The host asks for each event by UDP and times it by its own clock, so a figure holds one
crossing of the link each way, as the round trip does.
"""

import itertools
import math
import os
import re
import select
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from typing import Iterator

from vm.wait import TIMEOUT

from .report import Report, goal
from .rig import EVENT, PERF_RECORD, BenchError, Rig, interrupt

EVENTS_PER_REPEAT = 100
GAP = 0.05
ALLOWANCE_MS = 10
PORT = 7401
OPTIONS = f"-a -e {EVENT} --no-buffering"
SCRIPT = ["perf", "--no-pager", "script", "-i", "-"]

# No other lseek in the guest has such an offset.
NUMBERS = itertools.count(0x7a000000)
NUMBER = re.compile(rb"offset[:=] ?(0x[0-9a-f]+|\d+)")


class Terminal:
    """Programs flush each line to a terminal, as they do for someone who watches."""

    def __init__(self) -> None:
        self._screen, self.fd = os.openpty()
        self._partial = b""
        self.seen: dict[int, float] = {}

    def close(self) -> None:
        os.close(self._screen)
        os.close(self.fd)

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while select.select([self._screen], [], [], max(end - time.monotonic(), 0))[0]:
            lines, _, self._partial = (self._partial + os.read(self._screen, 1 << 16)) \
                .rpartition(b"\n")
            for text in NUMBER.findall(lines):
                self.seen.setdefault(int(text, 0), time.monotonic())


def ask(link: socket.socket) -> tuple[int, float]:
    number, start = next(NUMBERS), time.monotonic()
    link.send(b"%d" % number)
    return number, start


def round_trips(link: socket.socket, count: int) -> list[float]:
    times = []
    for _ in range(count):
        time.sleep(GAP)
        start = ask(link)[1]
        link.recv(32)
        times.append(time.monotonic() - start)
    return times


def delays(link: socket.socket, terminal: Terminal, count: int) -> list[float]:
    def one_event() -> tuple[int, float]:
        asked = ask(link)
        terminal.watch(GAP)
        return asked

    def until_shown(number: int) -> None:
        """Events go on, for a recorder that shows one only when the next comes."""
        deadline = time.monotonic() + TIMEOUT
        while max(terminal.seen, default=0) < number:
            if time.monotonic() > deadline:
                raise BenchError("no line came")
            one_event()

    # The first lines wait for the start-up and the symbols; the second wait is past that backlog.
    until_shown(next(NUMBERS))
    until_shown(next(NUMBERS))
    asked = dict(one_event() for _ in range(count))
    until_shown(max(asked))
    return [terminal.seen.get(number, math.inf) - start for number, start in asked.items()]


@contextmanager
def trace(rig: Rig, terminal: Terminal) -> Iterator[None]:
    with rig.spawn([*rig.remote, "-q", "trace", *OPTIONS.split()], stdout=terminal.fd) as process:
        yield
        interrupt(process)


@contextmanager
def pipe(rig: Rig, terminal: Terminal) -> Iterator[None]:
    with (rig.spawn(SCRIPT, stdin=subprocess.PIPE, stdout=terminal.fd) as script,
          rig.spawn([*rig.remote, "-q", "record", *OPTIONS.split(), "-o", "-"],
                    stdout=script.stdin) as process):
        assert script.stdin
        script.stdin.close()
        yield
        interrupt(process)


@contextmanager
def nc(rig: Rig, terminal: Terminal) -> Iterator[None]:
    with rig.peer_listener() as listener:
        job = rig.target.start(f"{PERF_RECORD} {OPTIONS} -o - | {rig.to_host}")
        # perf complains that it lacks the target's symbols.
        with (listener.accept()[0] as connection,
              rig.spawn(SCRIPT, stdin=connection, stdout=terminal.fd, stderr=subprocess.DEVNULL)):
            yield
            job.kill()


def add_row(report: Report, label: str, times: list[float]) -> float:
    """Returns the p99."""
    ranked = sorted(1000 * each for each in times)
    p50, p99, most = (ranked[math.ceil(len(ranked) * share) - 1] for share in (0.5, 0.99, 1))
    report.row(label, f"{p50:.1f}", f"{p99:.1f}", f"{most:.1f}", ranked.count(math.inf))
    return p99


def measure(rig: Rig, report: Report) -> None:
    count = EVENTS_PER_REPEAT * rig.repeats
    job = rig.target.start(f"exec reflect {rig.address} {PORT}")
    job.wait_for_output("ready")
    report.table(f"Milliseconds, for {count} events {GAP * 1000:g} ms apart:",
                 "Path", "p50", "p99", "Most", "Lost")
    p99 = {}
    with rig.listening(), socket.socket(type=socket.SOCK_DGRAM) as link:
        link.connect((rig.address, PORT))
        link.settimeout(TIMEOUT)
        round_trips(link, 3)
        trip = add_row(report, "the link's round trip", round_trips(link, count))
        for label, path in (
                ("`perfnet trace`", trace),
                ("`perfnet record --no-buffering -o - | perf script -i -`", pipe),
                ("`perf record --no-buffering -o - | nc`, into `perf script -i -`", nc)):
            with closing(Terminal()) as terminal, path(rig, terminal):
                p99[path] = add_row(report, label, delays(link, terminal, count))
    job.kill()

    excess = max(p99[trace], p99[pipe]) - trip
    goal(f"p99 at most {ALLOWANCE_MS} ms above the round trip's", f"{excess:+.1f} ms",
         excess <= ALLOWANCE_MS)
