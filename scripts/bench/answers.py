# SPDX-License-Identifier: GPL-2.0
"""How soon top has names, and how long an export takes."""

import subprocess
import tempfile
import time
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from statistics import median

from lab.host import Host
from peers import forest
from peers.target import Target
from vm import network

from .report import Report, goal, span
from .rig import BenchError, Rig, interrupt
from .stacks import prepare


def first_table(rig: Rig, *options: str) -> float:
    """Seconds from the command to a row that names Python's interpreter."""
    start = time.monotonic()
    with rig.spawn([*rig.remote, "top", *options], stdout=subprocess.PIPE,
                   stderr=subprocess.PIPE) as process:
        if not any(b"_PyEval_EvalFrameDefault" in line for line in process.stdout or ()):
            raise BenchError("top ended before it had named the job")
        seconds = time.monotonic() - start
        interrupt(process)
    return seconds


def top(rig: Rig, report: Report) -> None:
    guest, command = prepare(rig)
    job = guest.start(f"exec {command} 1000000")
    report.table("Seconds from `perfnet --remote TARGET top` to the first table with names, while "
                 "Python runs:", "The host's cache", "Median", "Range")
    with rig.listening():
        report.row("empty", f"{first_table(rig):.1f}", "")
        times = [first_table(rig) for _ in range(rig.repeats)]
    job.kill()
    report.row("has the files", f"{median(times):.1f}", span(times, 1))
    goal("the first named table within 3 s", f"{median(times):.1f}", median(times) <= 3)


def close_quietly(host: Host) -> None:
    with redirect_stdout(None):
        host.close()


def export(repeats: int, report: Report) -> None:
    network.enter_private_network()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name, ExitStack() as stack:
        host = Host(Path(name), Path(name))
        stack.callback(close_quietly, host)
        receiver = host.receive("-e", "cpu-clock", "-g")
        target = Target().call().wait_until_running()
        for data in forest.passes(target):
            target.send_data(data)
        target.finish()
        receiver.wait()

        report.table(f"For {forest.SAMPLES:,} samples of {forest.DEPTH} frames, nearly all "
                     "different:", "Format", "Seconds", "Range", "Peak memory, MB")
        for ending in (".svg", ".folded", ".pb.gz"):
            runs = [host.start("export", "-o", f"out{ending}").end_and_measure(lambda: None)
                    for _ in range(repeats)]
            times, peak = [run.cpu_seconds for run in runs], max(run.peak_bytes for run in runs)
            report.row(f"`{ending}`", f"{median(times):.1f}", span(times, 1), f"{peak / 1e6:.0f}")
            goal(f"{ending} within 10 s and 500 MB", f"{median(times):.1f} s, {peak / 1e6:.0f} MB",
                 median(times) < 10 and peak < 500e6)
