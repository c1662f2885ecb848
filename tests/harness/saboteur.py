# SPDX-License-Identifier: GPL-2.0
"""The kernel module in tests/saboteur/."""

from lab.guest import Guest
from vm.paths import SOURCE


def sabotage(guest: Guest, parameters: str) -> None:
    """Until the test ends, or removes the module."""
    folder = guest.kernel.build_modules(SOURCE / "tests/saboteur", "only")
    guest.run(f"insmod {guest.install('/guest/modules/saboteur.ko', folder / 'saboteur.ko')} "
              f"{parameters}")
    guest.defer("[ ! -d /sys/module/saboteur ] || rmmod saboteur")
