# SPDX-License-Identifier: GPL-2.0
"""The mini recorder in the module's place, so that the module's tests run against it."""

import functools
import re
from pathlib import Path
from typing import Any, Callable

from vm import build
from vm.channel import Job
from vm.initramfs import BIN
from vm.paths import BUILD, SOURCE
from vm.wait import wait_until

from .guest import Guest

FUNCTIONS = "/guest/mini.sh"
LOG = "/run/mini.log"


@functools.cache
def program(machine: str = "x86_64") -> Path:
    name = "mini" if machine == "x86_64" else f"mini-{machine}"
    build.make_target(name)
    return BUILD / f"perfnet-{name}"


class MiniGuest(Guest):
    """A view of a guest in which insmod starts the mini recorder, and rmmod ends it."""

    def __init__(self, guest: Guest) -> None:
        self.__dict__ = guest.__dict__
        self._prepare()

    def _prepare(self) -> None:
        self._install(FUNCTIONS, SOURCE / "tests/harness/mini.sh")
        # A crash fails the test here.
        self.defer(f". {FUNCTIONS}; if [ -e /run/mini.pid ]; then rmmod perfnet; fi")

    def reboot(self) -> None:
        super().reboot()
        self._prepare()

    def start(self, command: str) -> Job:
        if re.search(r"\b(insmod|rmmod|mini_\w+)\b", command):
            command = f". {FUNCTIONS}\n{command}"
        return super().start(command)

    def install_module(self, name: str = "perfnet") -> str:
        if name != "perfnet":
            return super().install_module(name)
        return self._install(f"{BIN}/perfnet-mini", program(self.kernel.machine))

    def status(self) -> dict[str, str]:
        def printed() -> str | None:
            text = self.read(LOG)[start:]
            return text if "version: " in text and text.endswith("\n\n") else None

        start = len(self.run(f"cat {LOG}; mini_signal USR1").stdout)
        return dict(re.findall(r"^([^:\n]+): (.*)$", wait_until(printed, "the status"), re.M))

    def module_log(self) -> list[str]:
        return re.findall(r"^perfnet-mini: (.*)", self.read(LOG), re.M)


def reuse(test: Callable[..., None]) -> Callable[..., None]:
    """One of the module's tests, without its choice of kernels."""
    @functools.wraps(test)
    def reused(*args: Any, **kwargs: Any) -> None:
        test(*args, **kwargs)

    vars(reused)["pytestmark"] = [mark for mark in getattr(test, "pytestmark", ())
                                  if mark.name in ("parametrize", "machine")]
    return reused
