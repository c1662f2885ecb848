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
KERNELS = ("6.1", "6.12", "debug")
# These do too, but "make test" does not build them, so all tests on them count as slow.
SLOW_KERNELS = ("rt",)
# These have no perf and few workloads, or lack most of the kernel's options.
BOARDS = ("arm64", "arm64-16k", "arm64-newest", "small")
DEFAULT_KERNEL = "6.12"


class Kernel:
    def __init__(self, name: str) -> None:
        subprocess.run([SOURCE / "scripts/kernels.sh", name], check=True)
        self.name = name
        self.folder = CACHE / "kernels" / name
        self.image = self.folder / "vmlinuz"
        self.kdir = self.folder / "build"
        self._stock = ModuleTree(self.folder / "modules/kernel")
        self.machine = "aarch64" if name.startswith("arm64") else "x86_64"
        self.make_variables = [f"KDIR={self.kdir}"]
        if self.machine == "aarch64":
            self.make_variables += ["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"]

    def stock_modules(self, *names: str) -> dict[str, bytes]:
        return self._stock.with_dependencies(*names)

    def initramfs(self) -> Initramfs:
        return Initramfs(tools.root(f"busybox-{self.machine}") / "bin/busybox",
                         self.stock_modules(*CHANNEL_DRIVERS, "virtio_net"))

    @functools.cached_property
    def module(self) -> Path:
        """perfnet.ko, as `make module` gives it to users."""
        make_target(f"guest-module-{self.name}")
        return BUILD / "guests" / self.name / "perfnet.ko"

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
