# SPDX-License-Identifier: GPL-2.0
"""The README's commands work as they are written."""

import re
import shlex
import subprocess

import pytest

from vm import build
from vm.paths import BUILD, SOURCE

README = (SOURCE / "README.md").read_text()
# A fenced block shows what a command prints.
BLOCKS = [[line.strip() for line in block.splitlines()]
          for block in re.findall(r"(?:^    \S.*\n)+", re.sub(r"(?s)```.*?```", "", README), re.M)]
SESSIONS = [block for block in BLOCKS if block[0].startswith(("host$", "target#"))]
# test_vm.py runs the session that boots a guest of its own.
ON_A_TARGET = [block for block in SESSIONS if "perfnet-vm" not in block[0]]


def build_as_told(guest, host):
    lines = [line for block in BLOCKS if block not in SESSIONS for line in block]
    assert len(lines) >= 2
    for line in lines:
        program, *args = shlex.split(re.sub(r"KDIR=\S+", f"KDIR={guest.kernel.kdir}", line), True)
        if program != "make":
            host.spawn(SOURCE / program, *args).wait()
            continue
        # With the harness's objects and locks.
        with build.locked("userspace"):
            if "module" in args:
                subprocess.run(["scripts/guest_module.sh", BUILD, guest.kernel.name, *args,
                                f"MODULE={BUILD}/perfnet.ko"], cwd=SOURCE, check=True,
                               env=build.environment())
            else:
                build.make_here(*args)


@pytest.mark.parametrize("session", ON_A_TARGET, ids=range(len(ON_A_TARGET)))
def test_a_session(guest, host, session):
    build_as_told(guest, host)
    host.env["PATH"] = f"{BUILD}:{host.env['PATH']}"
    assert (BUILD / "perfnet.ko").stat().st_size < 1 << 20, "it has its debug information"
    guest.put("/tmp/perfnet.ko", BUILD / "perfnet.ko")
    guest.put("/tmp/workload", "#!/bin/sh\nspin 500\n")

    receiver, printed = None, ""
    for line in session:
        side, command = line.split(maxsplit=1)
        if side == "target#":
            for path in re.findall(r"keyfile=(\S+)", command):
                guest.put(path, next(host.folder.glob("*.key")))
                guest.defer(f"rm {path}")
            guest.run(f"set -e; cd /tmp; {command}")
        elif command.startswith("perfnet receive"):
            receiver = host.spawn("sh", "-c", f"exec {command}")
            receiver.wait_until_listening()
        else:
            if receiver:
                receiver.wait()
            done = host.spawn("sh", "-c", f"exec {command}").wait()
            printed += done.stdout + done.stderr

    if receiver:
        receiver.wait()
    assert host.data().samples()
    if any("--export" in line for line in session):
        assert "spin_loop" in (host.folder / "flame.svg").read_text()
    if any("perf report" in line for line in session):
        assert "spin_loop" in printed
    if any(" stat " in line for line in session):
        assert "context-switches" in printed


def test_the_readme_has_its_sessions():
    assert len(SESSIONS) >= 2
