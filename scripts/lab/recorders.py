# SPDX-License-Identifier: GPL-2.0
"""The module, and the mini recorder in its place, so that one test serves for both."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from vm import build
from vm.initramfs import BIN
from vm.paths import BUILD
from vm.wait import wait_until

if TYPE_CHECKING:
    from .guest import Guest

# With the default of 5 s, a slow machine could make the target give up a host that is well.
PATIENT = "patience_ms=60000"


class Recorder(Protocol):
    # Commands for the guest's shell. The first takes the file and the parameters.
    load: str
    unload: str
    # Ends it without waiting for any host, if it runs.
    clean_up: str
    # The parameter that makes it wait for a slow host.
    patient: str

    def install(self, guest: "Guest") -> str:
        """Put it into the guest, and return its path there."""

    def status(self, guest: "Guest") -> str: ...

    def log(self, guest: "Guest") -> list[str]: ...


class KernelModule:
    patient = PATIENT
    load = "insmod"
    unload = "rmmod perfnet"
    clean_up = """if [ -d /sys/module/perfnet ]; then
        echo 100 > /sys/module/perfnet/parameters/patience_ms; rmmod perfnet; fi"""

    def install(self, guest: "Guest") -> str:
        return guest.install("/guest/modules/perfnet.ko", guest.kernel.module)

    def status(self, guest: "Guest") -> str:
        return guest.read_quietly("/proc/perfnet")

    def log(self, guest: "Guest") -> list[str]:
        lines = re.findall(r"\] perfnet: (.*)", guest.log())
        return [line for line in lines if not re.search("taints kernel|tainting kernel", line)]


def mini_program(machine: str = "x86_64") -> Path:
    name = "mini" if machine == "x86_64" else f"mini-{machine}"
    build.make_target(name)
    return BUILD / f"perfnet-{name}"


class MiniRecorder:
    FUNCTIONS = "/guest/mini.sh"
    LOG = "/run/mini.log"

    patient = PATIENT
    load = f". {FUNCTIONS}; mini_start"
    unload = f". {FUNCTIONS}; mini_stop"
    # A crash fails the test here.
    clean_up = f"if [ -e /run/mini.pid ]; then . {FUNCTIONS}; mini_abort; fi"

    def install(self, guest: "Guest") -> str:
        guest.install(self.FUNCTIONS, Path(__file__).with_name("mini.sh"))
        return guest.install(f"{BIN}/perfnet-mini", mini_program(guest.kernel.userland))

    def status(self, guest: "Guest") -> str:
        def printed() -> str | None:
            text = guest.run(f"tail -c +{start + 1} {self.LOG}").stdout
            return text if "version: " in text and text.endswith("\n\n") else None

        command = f"stat -c %s {self.LOG}; . {self.FUNCTIONS}; mini_signal USR1"
        start = int(guest.run(command).stdout)
        return wait_until(printed, "the status")

    def log(self, guest: "Guest") -> list[str]:
        return re.findall(r"^perfnet-mini: (.*)", guest.read(self.LOG), re.M)
