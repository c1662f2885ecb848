# SPDX-License-Identifier: GPL-2.0
"""A guest's root file system.

Programs and libraries lie under /guest, which no host has, so that perf on the host
cannot name their code by accident.
"""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path, PurePosixPath

BIN = "/guest/bin"
LIB = "/guest/lib"

CHANNEL_DRIVERS = ("virtio_pci", "virtio_console")


def find_program(name: str) -> Path:
    if not (path := shutil.which(name)):
        raise FileNotFoundError(f"{name} is not installed; run 'make setup'")
    return Path(path)


def libraries_of(files: list[Path], root: Path | None = None) -> dict[str, Path]:
    """The shared libraries that they need, by their paths in a guest.

    A guest has one of each name. So the host's comes first, since it is never the older,
    and a tool's `root` gives only those that the host lacks.
    """
    search = [Path(base, folder, "x86_64-linux-gnu") for base in ("/", root or "/")
              for folder in ("usr/lib", "lib")] + [file.parent for file in files]
    listing = subprocess.run(["ldd", *files], capture_output=True, text=True,
                             env=os.environ | {"LD_LIBRARY_PATH": ":".join(map(str, search))})
    return {f"{LIB}/{Path(path).name}": Path(path)
            for path in re.findall(r"^\t(?:\S+ => )?(/.+) \(0x", listing.stdout, re.M)}


def with_libraries(program: Path, root: Path | None = None) -> dict[str, Path]:
    return {f"{BIN}/{program.name}": program} | libraries_of([program], root)


class Initramfs:
    """Starts with busybox and the drivers that the kernel needs to be reached."""

    def __init__(self, busybox: Path, drivers: dict[str, bytes]) -> None:
        self._entries: dict[str, tuple[int, bytes]] = {}
        self.add("/init", Path(__file__).with_name("init.sh").read_bytes())
        for path, source in ({f"{BIN}/busybox": busybox} | libraries_of([busybox])).items():
            self.add(path, source.read_bytes())
        self._add("/bin/sh", stat.S_IFLNK, f"{BIN}/busybox".encode())
        self._add("/lib64", stat.S_IFLNK, LIB.encode())
        self._add("/lib/x86_64-linux-gnu", stat.S_IFLNK, LIB.encode())
        for index, data in enumerate(drivers.values()):
            self.add(f"/guest/drivers/{index:02}.ko", data)

    def _add(self, path: str, kind: int, data: bytes) -> None:
        for parent in reversed(PurePosixPath(path).parents[:-1]):
            self._entries.setdefault(str(parent), (stat.S_IFDIR, b""))
        self._entries[path] = (kind, data)

    def add(self, path: str, data: bytes) -> None:
        self._add(path, stat.S_IFREG, data)

    def add_program(self, program: Path, root: Path | None = None) -> None:
        for path, source in with_libraries(program, root).items():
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
