# SPDX-License-Identifier: GPL-2.0
"""Finds QEMU and busybox: as given, on the PATH, or where the project's tests have put them."""

import platform
import shutil
from pathlib import Path

from vm.paths import CACHE

from . import Failure
from .image import elf_machine

QEMU_PACKAGES = {"x86_64": "qemu-system-x86", "aarch64": "qemu-system-arm"}


def first_program(*names: str | Path) -> Path | None:
    return next((Path(path) for path in map(shutil.which, map(str, names)) if path), None)


def find_qemu(given: str | None, machine: str) -> Path:
    name = f"qemu-system-{machine}"
    cached = CACHE / f"tools/qemu-{machine}/bin/{name}"
    if not (path := first_program(given) if given else first_program(name, cached)):
        raise Failure(f"there is no program {given or name}; install {QEMU_PACKAGES[machine]}, "
                      "or name it with --qemu")
    return path


def find_busybox(given: str | None, machine: str) -> Path:
    own = ["busybox"] if machine == platform.machine() else []
    cached = CACHE / f"tools/busybox-{machine}/root/bin/busybox"
    if path := first_program(given) if given else first_program(*own, cached):
        with open(path, "rb") as file:
            if elf_machine(file.read(64)) == machine:
                return path
    raise Failure(f"there is no busybox for {machine}{f' at {given}' if given else ''}; "
                  f"{'install busybox-static, or ' if own else ''}name a static one with --busybox")
