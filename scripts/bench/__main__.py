# SPDX-License-Identifier: GPL-2.0
"""Measures perfnet beside its peers, and prints the tables of docs/performance.md."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from vm import build
from vm.channel import GuestError
from vm.machine import Config

from . import answers, cost, delay, feed, idle, markers, off_cpu, rate, stacks, tasks
from .emulated import COUNTED, ONE_CPU, TWO_CPUS, emulated_rig, own_programs
from .real import cross_compile, real_rig
from .report import Report
from .rig import BenchError, Rig

ON_A_TARGET: dict[str, tuple[Config, Callable[[Rig, Report], None]]] = {
    "cost": (COUNTED, cost.small),
    "events": (COUNTED, cost.other_events),
    "link": (COUNTED, rate.over_a_slow_link),
    "dwarf": (COUNTED, cost.dwarf),
    "stacks": (COUNTED, stacks.measure),
    "thin": (TWO_CPUS, stacks.over_thin_links),
    "offcpu": (COUNTED, off_cpu.measure),
    "top": (TWO_CPUS, answers.top),
    "markers": (COUNTED, markers.measure),
    "walk": (COUNTED, tasks.walk),
    "clock": (ONE_CPU, cost.clock),
    "rate": (ONE_CPU, rate.measure),
    "rate2": (TWO_CPUS, rate.measure),
    "delay": (TWO_CPUS, delay.measure),
    "attach": (TWO_CPUS, tasks.attach),
    "idle": (TWO_CPUS, idle.measure),
}
ON_THE_HOST = {"host": feed.measure, "export": answers.export}
SECTIONS = [*ON_A_TARGET, *ON_THE_HOST]
# Under emulation, "clock" is too noisy to rank recorders, so the page has no table for it.
PAGE_SECTIONS = [name for name in SECTIONS if name != "clock"]
REAL_SECTIONS = ["cost", "dwarf", "rate"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION",
                        help=f"any of {', '.join(SECTIONS)} (default: all but clock, or with "
                             f"--target {', '.join(REAL_SECTIONS)})")
    parser.add_argument("--repeats", type=int, default=3, metavar="N",
                        help="runs for each figure (default: %(default)s)")
    parser.add_argument("--write", action="store_true",
                        help="put the tables and the chart into docs/")
    parser.add_argument("--target", metavar="root@HOST", help="a real target in place of a guest")
    parser.add_argument("--module", type=Path, metavar="PATH", help="perfnet.ko for that target")
    parser.add_argument("--ssh", type=shlex.split, default="ssh", metavar="COMMAND",
                        help="how to reach it (default: ssh)")
    parser.add_argument("--cross-compile", metavar="PREFIX",
                        help="of the compiler for that target, if it is of another architecture")
    parser.add_argument("--work", type=int, default=0, metavar="N",
                        help="turns of an empty loop between calls, to suit a slow link")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if bool(arguments.target) != bool(arguments.module):
        parser.error("--target and --module go together")
    if arguments.write and (unpublished := set(arguments.sections) - set(PAGE_SECTIONS)):
        parser.error(f"the page has no table for {', '.join(sorted(unpublished))}; drop --write")
    if not arguments.sections:
        arguments.sections = REAL_SECTIONS if arguments.target else PAGE_SECTIONS
    return arguments


def describe_host() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"Host: {os.cpu_count()} CPUs, {model[1] if model else os.uname().machine}, "
            f"load {os.getloadavg()[0]:.1f}.")


def describe_target(rig: Rig, emulated: bool) -> str:
    system, cpus, perf = rig.target.run("uname -srm; nproc; perf --version").stdout.splitlines()
    kind = "QEMU without KVM" + ", `-icount shift=0`" * rig.counted if emulated else "real"
    return f"Target: {kind}, {cpus} CPU{'s' * (cpus != '1')}, {system}, {perf}."


def run_on(rig: Rig, names: list[str], arguments: argparse.Namespace) -> None:
    rig.repeats, rig.work = arguments.repeats, arguments.work
    target = describe_target(rig, not arguments.target)
    for name in names:
        report = Report()
        ON_A_TARGET[name][1](rig, report)
        report.text(f"{target}\n{describe_host()}")
        if arguments.write:
            report.write(name)


def run_in_guest(name: str, folder: str, arguments: argparse.Namespace) -> None:
    with emulated_rig(ON_A_TARGET[name][0], Path(tempfile.mkdtemp(dir=folder))) as rig:
        run_on(rig, [name], arguments)


def main() -> None:
    arguments = parse_arguments()
    names = [name for name in arguments.sections if name in ON_A_TARGET]
    build.host_program()

    # On tmpfs, so that no recorder waits for the host's disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        if arguments.target:
            prefix = arguments.cross_compile
            programs = cross_compile(prefix) if prefix else own_programs()
            with real_rig([*arguments.ssh, arguments.target], arguments.module, programs,
                          Path(folder)) as rig:
                run_on(rig, names, arguments)
        else:
            for name in names:
                run_in_guest(name, folder, arguments)

    for name in (name for name in arguments.sections if name in ON_THE_HOST):
        report = Report()
        ON_THE_HOST[name](arguments.repeats, report)
        report.text(describe_host())
        if arguments.write:
            report.write(name)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, GuestError, build.BuildError, OSError,
            subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")
