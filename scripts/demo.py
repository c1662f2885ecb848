# SPDX-License-Identifier: GPL-2.0
"""Profiles a program in a guest that has no perf, prints the top of the report, and draws it."""

import os
import shlex
import subprocess
import sys

from vm import build, network, tools
from vm.kernel import DEFAULT_KERNEL, get_kernel
from vm.machine import Machine
from vm.paths import BUILD
from vm.wait import TIMEOUT, wait_until

# Debian's busybox is stripped, so its gzip has no names to show; zlib does.
WORKLOAD = "for i in $(seq 6); do cat /bin/busybox; done | squeeze > /tmp/busybox.gz"
RECEIVE = ["receive", "--call-graph", "unwind", "--export", "flame.svg"]
REPORT = ["report", "--stdio", "--no-children", "-g", "none", "--sort", "comm,dso,sym"]
REPORT_LINES = 20


def say(text: str) -> None:
    print(text, flush=True)


def record(guest: Machine) -> None:
    say(f"host$    perfnet {shlex.join(RECEIVE)}")
    receiver = subprocess.Popen([build.host_program(), *RECEIVE])
    try:
        wait_until(lambda: network.listening(network.PORT) or receiver.poll() is not None,
                   "the receiver")
        for command in (f"insmod perfnet.ko {network.DEST} freq=999", WORKLOAD, "rmmod perfnet"):
            say(f"target#  {command}")
            guest.run(command)
        if receiver.wait(TIMEOUT):
            sys.exit("demo: the recording failed")
    finally:
        receiver.kill()


def report() -> None:
    say("host$    perf report")
    text = subprocess.check_output([tools.launcher("perf"), *REPORT], text=True)
    rows = [line.rstrip() for line in text.splitlines() if line.strip() and line[0] != "#"]
    say("\n".join(rows[:REPORT_LINES]))


def main() -> None:
    kernel = get_kernel(DEFAULT_KERNEL)
    say("==> building perfnet and its module")
    build.host_program()
    root = kernel.initramfs()
    root.add("/perfnet.ko", kernel.module.read_bytes())
    root.add_program(build.workloads() / "squeeze")

    folder = BUILD / "demo"
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    say(f"==> booting Linux {kernel.name} with busybox, the module and a program to profile")
    with Machine(kernel, root) as guest:
        record(guest)
    report()
    command = [str(tools.launcher("perf")), "report", "-i", str(folder / "perf.data")]
    say(f"==> explore it with: {shlex.join(command)}")
    say(f"==> open the flame graph in a browser: {(folder / 'flame.svg').as_uri()}")


if __name__ == "__main__":
    main()
