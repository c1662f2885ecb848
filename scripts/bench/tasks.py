# SPDX-License-Identifier: GPL-2.0
"""What it takes to start recording among many tasks."""

import re
import time
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import Iterator

from vm.wait import wait_until

from .report import Report, goal, span
from .rig import NC, PEER_PORT, PERF_RECORD, BenchError, Rig

THREADS = 5000
OPTIONS = "-e cpu-clock -F 1"

# With each process's own text and vDSO: 10,000 tasks and 22,000 executable maps.
CROWD = "2000 5 9"
CROWDS = 5


@contextmanager
def idlers(rig: Rig, shape: str) -> Iterator[int]:
    def tasks() -> int:
        return int(re.findall(r"/(\d+)", rig.target.read("/proc/loadavg"))[0])

    before = tasks()
    job = rig.target.start(f"exec idlers {shape}")
    try:
        job.wait_for_output("ready")
        yield job.pid
    finally:
        job.kill()
    # Some kernel workers may have come meanwhile.
    wait_until(lambda: tasks() < before + 100, "the idlers' end", interval=0.5)


def perf_attach(rig: Rig, pid: int) -> float:
    """perf starts its command once every event is running."""
    file = f"{rig.scratch}/perf.data"
    with rig.peer_listener() as listener:
        start = time.monotonic()
        job = rig.target.start(f"ulimit -n 65536; {PERF_RECORD} {OPTIONS} -p {pid} -o {file} "
                               f"{NC} -z {rig.host} {PEER_PORT} && rm {file}")
        listener.accept()[0].close()
        elapsed = time.monotonic() - start
    job.wait()
    return elapsed


def perfnet_attach(rig: Rig, pid: int) -> float:
    start = time.monotonic()
    with rig.recording(f"{OPTIONS} -p {pid}"):
        return time.monotonic() - start


def attach(rig: Rig, report: Report) -> None:
    report.table("Milliseconds from the command to running events:",
                 "Recorder", "Threads", "Median", "Range")
    with rig.listening():
        for threads in (1, THREADS):
            with idlers(rig, f"1 {threads} 0") as pid:
                # Fills the host's cache.
                perfnet_attach(rig, pid)
                turns = [(1000 * perf_attach(rig, pid), 1000 * perfnet_attach(rig, pid))
                         for _ in range(rig.repeats)]
            for name, times in zip(("perf", "perfnet --remote"), zip(*turns)):
                report.row(f"`{name} record -p`", f"{threads:,}", f"{median(times):,.0f}",
                           span(list(times)))


def perf_walk(rig: Rig) -> float:
    """Nanoseconds."""
    text = rig.target.run("perf bench internals synthesize --mt -m 1 -M 1 -I 1").stdout
    if not (match := re.search(r"synthesis took: ([\d.]+) usec", text)):
        raise BenchError(f"no time in:\n{text}")
    return 1000 * float(match[1])


def sender_time(rig: Rig) -> int:
    """The nanoseconds that the thread of the one recording has run: its whole start."""
    return int(rig.target.run("cat /proc/$(pidof perfnet)/schedstat").stdout.split()[0])


def start_costs(rig: Rig) -> tuple[int, int]:
    """With dest=, and with a key."""
    with rig.dialled(f"-a {OPTIONS}"):
        dialled = sender_time(rig)
    with rig.listening(), rig.recording(f"-a {OPTIONS}"):
        return dialled, sender_time(rig)


def longest_stretch(rig: Rig) -> int:
    """The nanoseconds without a chance to reschedule, at the worst, while a recording starts."""
    with rig.listening():
        job = rig.target.start("exec tardy")
        job.wait_for_output("ready")
        with rig.recording(f"-a {OPTIONS}"):
            job.signal("TERM")
            return int(job.wait().stdout.split()[-1])


def walk(rig: Rig, report: Report) -> None:
    # The first fills the host's cache.
    start_costs(rig)
    alone = (perf_walk(rig), *start_costs(rig))

    report.table(f"Millions of {rig.unit} that the tasks add to a recording's start:", "Tasks",
                 "Maps", "`perf bench internals synthesize`", "perfnet, `dest=`",
                 "perfnet, with a key", "Longest stretch")
    with ExitStack() as stack:
        for crowds in range(1, CROWDS + 1):
            stack.enter_context(idlers(rig, CROWD))
            if crowds not in (1, CROWDS):
                continue
            peer, ours, keyed = ((cost - base) / 1e6 for cost, base in
                                 zip((perf_walk(rig), *start_costs(rig)), alone))
            stretch = longest_stretch(rig) / 1e6
            report.row(f"{10_000 * crowds:,}", f"{22_000 * crowds:,}", f"{peer:,.0f}",
                       f"{ours:,.1f}", f"{keyed:,.1f}", f"{stretch:.2f}")
            goal("15 times as fast as perf", f"{peer / ours:.1f} times", peer / ours >= 15)
            goal("no stretch over 1 ms", f"{stretch:.2f} ms", stretch <= 1)
