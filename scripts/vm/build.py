# SPDX-License-Identifier: GPL-2.0
"""Incremental builds that several processes may ask for at once."""

import fcntl
import functools
import os
import subprocess
from pathlib import Path

from .paths import BUILD, SOURCE


class BuildError(Exception):
    """The message holds the build's output."""


def make(lock: str, *args: str) -> str:
    """Run make while holding the named lock, and return its output."""
    # A calling make's variables must not reach the kernel's build.
    env = {name: value for name, value in os.environ.items()
           if name not in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS")}
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / f".{lock}.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        done = subprocess.run(["make", "-s", f"-j{os.cpu_count()}", *args], env=env, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise BuildError(f"make {' '.join(args)} failed:\n{done.stdout}")
    return done.stdout


def make_target(target: str) -> None:
    # BUILD is spelled as the user gave it, since dependency files name it.
    make(target, "-C", str(SOURCE), f"BUILD={os.environ.get('BUILD', 'build')}", target)


@functools.cache
def host_program() -> Path:
    make_target("userspace")
    return BUILD / "perfnet"


@functools.cache
def workloads(machine: str = "x86_64") -> Path:
    name = "workloads" if machine == "x86_64" else f"workloads-{machine}"
    make_target(name)
    return BUILD / name
