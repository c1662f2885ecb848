# SPDX-License-Identifier: GPL-2.0
"""The time that it takes to start recording among many tasks."""

import re
import subprocess
import time
from contextlib import contextmanager
from statistics import median
from typing import Iterator

from vm.network import HOST
from vm.wait import wait_until

from .rig import NC, PEER_PORT, PERF_RECORD, BenchError, Rig, peer_listener
from .table import print_goal, print_head, print_row

THREADS = 5000
# With each process's own text and vDSO: 10,000 tasks and 22,000 executable maps.
CROWD = "2000 5 9"
OPTIONS = "-e cpu-clock -F 99"

# Both recorders start their command once every event is running.
KNOCK = f"{NC} -z {HOST} {PEER_PORT}"


@contextmanager
def idlers(rig: Rig, shape: str) -> Iterator[int]:
    def tasks() -> int:
        return int(re.findall(r"/(\d+)", rig.guest.read("/proc/loadavg"))[0])

    before = tasks()
    job = rig.guest.start(f"exec idlers {shape}")
    job.wait_for_output("ready")
    yield job.pid
    job.kill()
    # Some kernel workers may have come meanwhile.
    wait_until(lambda: tasks() < before + 100, "the idlers' end", interval=0.5)


def perf_attach(rig: Rig, pid: int) -> float:
    with peer_listener() as listener:
        start = time.monotonic()
        job = rig.guest.start(f"ulimit -n 65536; {PERF_RECORD} {OPTIONS} -p {pid} "
                              f"-o /tmp/perf.data {KNOCK} && rm /tmp/perf.data")
        listener.accept()[0].close()
        elapsed = time.monotonic() - start
    job.wait()
    return elapsed


def perfnet_attach(rig: Rig, pid: int) -> float:
    argv = rig.remote + f"-q record {OPTIONS} -p {pid} -- {KNOCK}".split()
    with peer_listener() as listener:
        start = time.monotonic()
        with rig.spawn(argv) as process:
            listener.accept()[0].close()
            elapsed = time.monotonic() - start
            if process.wait():
                raise subprocess.CalledProcessError(process.returncode, argv)
    return elapsed


def figure(pattern: str, text: str) -> float:
    if not (match := re.search(pattern, text)):
        raise BenchError(f"no '{pattern}' in:\n{text}")
    return float(match[1])


def report(label: str, milliseconds: list[float]) -> float:
    print_row(label, f"{median(milliseconds):,.0f}",
              f"{min(milliseconds):,.0f} to {max(milliseconds):,.0f}")
    return median(milliseconds)


def attach(rig: Rig, repeats: int) -> None:
    print_head("Attaching: milliseconds from the command to running events",
               "Recorder", "Median", "Range")
    for threads in (1, THREADS):
        with idlers(rig, f"1 {threads} 0") as pid:
            for name, way in (("perf", perf_attach), ("perfnet", perfnet_attach)):
                report(f"`{name} record -p`, {threads:,} thread{'s' * (threads > 1)}",
                       [1000 * way(rig, pid) for _ in range(repeats)])


def walk(rig: Rig, repeats: int) -> None:
    def perf() -> float:
        result = rig.guest.run("perf bench internals synthesize --mt -m 1 -M 1 -I 1")
        return figure(r"synthesis took: ([\d.]+) usec", result.stdout) / 1000

    def perfnet() -> float:
        return figure(r"walked in ([\d.]+) ms", rig.perfnet(f"record -v -a {OPTIONS} sleep 0.1"))

    print_head("The walk: milliseconds for 10,000 tasks with 22,000 maps",
               "Recorder", "Median", "Range")
    with idlers(rig, CROWD):
        peer = report("`perf bench internals synthesize`", [perf() for _ in range(repeats)])
        ours = report("`perfnet record -a`", [perfnet() for _ in range(repeats)])
    print_goal("15 times as fast as perf", f"{peer / ours:.1f} times", peer / ours >= 15)
