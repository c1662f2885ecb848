# SPDX-License-Identifier: GPL-2.0
"""A slow or faulty link out of a guest."""

import re

from vm.initramfs import find_program

from .guest import Guest


class Qdisc:
    """In force on the guest's interface until remove(), or until the test ends."""

    def __init__(self, guest: Guest, kind: str, parameters: str) -> None:
        self._guest = guest
        self._tc = guest.install_program(find_program("tc"))
        guest.modprobe(f"sch_{kind}")
        guest.run(f"{self._tc} qdisc add dev eth0 root {kind} {parameters}")
        guest.defer(f"{self._tc} qdisc del dev eth0 root 2> /dev/null || true")

    def dropped(self) -> int:
        shown = self._guest.run(f"{self._tc} -s qdisc show dev eth0").stdout
        return int(re.findall(r"dropped (\d+)", shown)[0])

    def remove(self) -> None:
        self._guest.run(f"{self._tc} qdisc del dev eth0 root")
