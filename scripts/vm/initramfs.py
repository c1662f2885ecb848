# SPDX-License-Identifier: GPL-2.0
"""A guest's root file system.

Programs and libraries lie under /guest, which no host has, so that perf on the host
cannot name their code by accident.
"""

import re
import shutil
import stat
import subprocess
from pathlib import Path, PurePosixPath

from .kernel import Kernel

BIN = "/guest/bin"
LIB = "/guest/lib"

BOOT_MODULES = ("virtio_pci", "virtio_console", "virtio_net")


def find_program(name: str) -> Path:
    if not (path := shutil.which(name)):
        raise FileNotFoundError(f"{name} is not installed; run 'make setup'")
    return Path(path)


def with_libraries(program: Path) -> dict[str, Path]:
    """A program and its shared libraries, by their paths in a guest."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    libraries = map(Path, re.findall(r"(/\S+) \(0x", listing))
    return {f"{BIN}/{program.name}": program} | {f"{LIB}/{path.name}": path for path in libraries}


class Initramfs:
    """Starts with busybox and the drivers that the kernel needs to be reached."""

    def __init__(self, kernel: Kernel) -> None:
        self._entries: dict[str, tuple[int, bytes]] = {}
        self.add("/init", Path(__file__).with_name("init.sh").read_bytes())
        foreign = kernel.folder / "busybox"
        self.add_program(foreign if foreign.exists() else find_program("busybox"))
        self._add("/bin/sh", stat.S_IFLNK, f"{BIN}/busybox".encode())
        self._add("/lib64", stat.S_IFLNK, LIB.encode())
        self._add("/lib/x86_64-linux-gnu", stat.S_IFLNK, LIB.encode())
        for index, data in enumerate(kernel.stock_modules(*BOOT_MODULES).values()):
            self.add(f"/boot/{index:02}.ko", data)

    def _add(self, path: str, kind: int, data: bytes) -> None:
        for parent in reversed(PurePosixPath(path).parents[:-1]):
            self._entries.setdefault(str(parent), (stat.S_IFDIR, b""))
        self._entries[path] = (kind, data)

    def add(self, path: str, data: bytes) -> None:
        self._add(path, stat.S_IFREG, data)

    def add_program(self, program: Path) -> None:
        for path, source in with_libraries(program).items():
            self.add(path, source.read_bytes())

    def write(self, target: Path) -> None:
        """Write an uncompressed "newc" archive: emulated decompression is slow."""
        entries = self._entries | {"/TRAILER!!!": (0, b"")}
        with open(target, "wb") as file:
            for inode, (path, (kind, data)) in enumerate(entries.items(), 1):
                name = path[1:].encode() + b"\0"
                fields = (inode, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name), 0)
                header = b"070701" + b"".join(b"%08x" % field for field in fields)
                for part in (header + name, data):
                    file.write(part + bytes(-len(part) % 4))
