# SPDX-License-Identifier: GPL-2.0
"""Incremental builds that several processes may ask for at once."""

import fcntl
import functools
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from .paths import BUILD, SOURCE


class BuildError(Exception):
    """The message holds the build's output."""


@contextmanager
def locked(name: str) -> Iterator[None]:
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / f".{name}.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def environment() -> dict[str, str]:
    """A calling make's variables must not reach the kernel's build."""
    return {name: value for name, value in os.environ.items()
            if name not in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS")}


def make(*args: str) -> str:
    """Run make, and return its output."""
    done = subprocess.run(["make", "-s", f"-j{os.cpu_count()}", *args], env=environment(),
                          text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise BuildError(f"make {' '.join(args)} failed:\n{done.stdout}")
    return done.stdout


def make_here(*args: str) -> str:
    """Run the project's Makefile. BUILD is spelled as given, since dependency files name it."""
    return make("-C", str(SOURCE), f"BUILD={os.environ.get('BUILD', 'build')}", *args)


@functools.cache
def make_target(target: str) -> None:
    with locked(target):
        make_here(target)


def host_program() -> Path:
    make_target("userspace")
    return BUILD / "perfnet"


def workloads(machine: str = "x86_64") -> Path:
    name = "workloads" if machine == "x86_64" else f"workloads-{machine}"
    make_target(name)
    return BUILD / name
