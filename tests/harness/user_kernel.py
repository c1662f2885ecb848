# SPDX-License-Identifier: GPL-2.0
"""The suite's kernels, booted as a user's are."""

from contextlib import closing, contextmanager
from pathlib import Path
from typing import Iterator

from perfnet_vm.guest import UserGuest
from perfnet_vm.image import find_modules, read_image
from vm import tools
from vm.capacity import take_slot
from vm.kernel import get_kernel
from vm.qemu import Config


def programs_for(machine: str) -> tuple[Path, Path]:
    """QEMU and busybox."""
    return (tools.launcher(f"qemu-{machine}", f"qemu-system-{machine}"),
            tools.root(f"busybox-{machine}") / "bin/busybox")


@contextmanager
def user_guest(name: str) -> Iterator[UserGuest]:
    """A guest that sees the host's files."""
    image = read_image(get_kernel(name).image)
    with closing(take_slot()), UserGuest(*programs_for(image.machine), image,
                                         find_modules(image, None), Config()) as guest:
        guest.boot()
        yield guest
