# SPDX-License-Identifier: GPL-2.0
"""Measures perfnet beside its peers in a guest, and prints the tables of docs/performance.md."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from vm import build
from vm.channel import GuestError
from vm.initramfs import Initramfs, find_program
from vm.kernel import DEFAULT_KERNEL, get_kernel
from vm.machine import Config, Machine

from . import cost, delay, idle, markers, tasks
from .rig import BenchError, Rig, programs

COUNTED = Config(cpus=1, icount=True)
TIMED = Config(cpus=2, memory_mb=2048)
MODULE = "/perfnet.ko"

SECTIONS: dict[str, tuple[Config, Callable[[Rig, int], None]]] = {
    "cost": (COUNTED, cost.small),
    "dwarf": (COUNTED, cost.dwarf),
    "markers": (COUNTED, markers.measure),
    "delay": (TIMED, delay.measure),
    "idle": (TIMED, idle.measure),
    "attach": (TIMED, tasks.attach),
    "walk": (TIMED, tasks.walk),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), metavar="SECTION",
                        help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--repeats", type=int, default=3, metavar="N",
                        help="runs for each figure (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def run(config: Config, names: list[str], repeats: int) -> None:
    kernel = get_kernel(DEFAULT_KERNEL)
    build.host_program()
    root = Initramfs(kernel)
    root.add(MODULE, (kernel.perfnet_modules / "perfnet.ko").read_bytes())
    for program in (find_program("perf"), *programs()):
        root.add_program(program)

    with tempfile.TemporaryDirectory() as folder, Machine(kernel, root, config) as guest:
        rig = Rig(guest, MODULE, Path(folder))
        versions = ", ".join(guest.run("uname -sr; perf --version").stdout.splitlines())
        print(f"\n==> {versions}, {config.cpus} CPU{'s' * (config.cpus > 1)}, "
              f"{'counting instructions' if config.icount else 'in real time'}", flush=True)
        # Fills the symbol cache.
        rig.record("-q -a -e cpu-clock sleep 0.1")
        for name in names:
            SECTIONS[name][1](rig, repeats)
            print(f"\nThe host's load: {os.getloadavg()[0]:.1f} on {os.cpu_count()} CPUs")


def main() -> None:
    arguments = parse_arguments()
    for config in (COUNTED, TIMED):
        if names := [name for name in arguments.sections if SECTIONS[name][0] == config]:
            run(config, names, arguments.repeats)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, GuestError, build.BuildError, TimeoutError,
            subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")
