# SPDX-License-Identifier: GPL-2.0
"""The guest kernels, and modules built for them."""

import functools
import subprocess
from pathlib import Path

from . import tools
from .build import locked, make, make_target
from .initramfs import CHANNEL_DRIVERS, Initramfs
from .modules import ModuleTree
from .paths import BUILD, CACHE, SOURCE

# These run any test.
KERNELS = ("5.10", "6.1", "6.12", "debug")
# These do too, but "make test" does not build them, so all tests on them count as slow.
SLOW_KERNELS = ("rt", "vendor")
# These have no perf and few workloads, or lack most of the kernel's options.
BOARDS = ("arm64", "arm64-16k", "arm64-newest", "armhf", "riscv64", "small")
# The same, for "make test-all". The last is arm64's kernel under armhf's programs.
SLOW_BOARDS = ("arm64-5.10", "armhf-5.10", "armhf-lpae", "arm64-compat")
DEFAULT_KERNEL = "6.12"

# By the start of a kernel's name: the machine, Kbuild's ARCH, and the compiler's prefix.
CROSS = {
    "arm64": ("aarch64", "arm64", "aarch64-linux-gnu-"),
    "armhf": ("arm", "arm", "arm-linux-gnueabihf-"),
    "riscv64": ("riscv64", "riscv", "riscv64-linux-gnu-"),
}


class Kernel:
    def __init__(self, name: str) -> None:
        self.name = name
        self._own_name = name.removesuffix("-compat")
        subprocess.run([SOURCE / "scripts/kernels.sh", self._own_name], check=True)
        self.folder = CACHE / "kernels" / self._own_name
        self.image = self.folder / "vmlinuz"
        self.kdir = self.folder / "build"
        self._stock = ModuleTree(self.folder / "modules/kernel")
        self.machine = "x86_64"
        self.make_variables = [f"KDIR={self.kdir}"]
        if cross := CROSS.get(name.split("-")[0]):
            self.machine = cross[0]
            self.make_variables += [f"ARCH={cross[1]}", f"CROSS_COMPILE={cross[2]}"]
        # The machine of the guest's programs.
        self.userland = self.machine if name == self._own_name else "arm"

    def stock_modules(self, *names: str) -> dict[str, bytes]:
        return self._stock.with_dependencies(*names)

    def initramfs(self) -> Initramfs:
        busybox = next(tools.root(f"busybox-{self.userland}").glob("**/bin/busybox"))
        return Initramfs(busybox, self.stock_modules(*CHANNEL_DRIVERS, "virtio_net"))

    @functools.cached_property
    def module(self) -> Path:
        """perfnet.ko, as `make module` gives it to users."""
        make_target(f"guest-module-{self._own_name}")
        return BUILD / "guests" / self._own_name / "perfnet.ko"

    @property
    def unstripped(self) -> Path:
        """The folder that has perfnet.ko with its debug information and, with KUnit, the suites."""
        return self.module.with_name("unstripped")

    @functools.cache
    def build_modules(self, source: Path, variant: str) -> Path:
        """Build another Kbuild with VARIANT set, and return the folder of its modules."""
        folder = BUILD / source.name / variant / self.name
        with locked(f"{source.name}-{self.name}"):
            subprocess.run([SOURCE / "scripts/mirror.sh", source, folder, "."], check=True)
            make("-C", str(self.kdir), f"M={folder}", *self.make_variables, f"VARIANT={variant}",
                 "modules")
        return folder


@functools.cache
def get_kernel(name: str) -> Kernel:
    return Kernel(name)
