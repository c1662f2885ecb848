# SPDX-License-Identifier: GPL-2.0
"""A user's kernel: what its image says of itself, and where its modules are."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from vm.modules import ModuleTree

from . import Failure

LARGEST_IMAGE = 1 << 30
ELF_MACHINES = {62: "x86_64", 183: "aarch64"}
WHICH_IMAGE = "give a bzImage or vmlinuz for x86-64, or an Image for arm64"


@dataclass
class Image:
    path: Path
    machine: str
    # Empty if the image does not tell.
    release: str


def elf_machine(start: bytes) -> str | None:
    return ELF_MACHINES.get(start[18]) if start[:4] == b"\x7fELF" and len(start) > 18 else None


def unpacked(path: Path) -> bytes:
    try:
        if not path.is_file() and path.exists():
            raise Failure(f"{path} is not a file; {WHICH_IMAGE}")
        if path.stat().st_size > LARGEST_IMAGE:
            raise Failure(f"{path} is above the limit of 1 GiB; {WHICH_IMAGE}")
        data = path.read_bytes()
        if data[:2] == b"\x1f\x8b":
            return zlib.decompressobj(zlib.MAX_WBITS + 16).decompress(data, LARGEST_IMAGE)
        return data
    except PermissionError:
        raise Failure(f"cannot read {path}: Permission denied; boot a copy that you own") from None
    except (OSError, zlib.error) as error:
        cause = getattr(error, "strerror", error)
        raise Failure(f"cannot read {path}: {cause}; {WHICH_IMAGE}") from None


def read_image(path: Path) -> Image:
    """Documentation/arch/x86/boot.rst and arm64/booting.rst in Linux have the headers."""
    data = unpacked(path)
    if data[0x202:0x206] == b"HdrS":
        version = data[0x200 + int.from_bytes(data[0x20e:0x210], "little"):]
        release = re.match(rb"\d[\w.+~-]*", version)
        return Image(path, "x86_64", release[0].decode() if release else "")

    # An EFI image that unpacks itself has its machine only in the PE header.
    is_efi_arm64 = data[4:8] == b"zimg" and b"PE\0\0\x64\xaa" in data[:0x100]
    is_arm64 = is_efi_arm64 or data[0x38:0x3c] == b"ARM\x64"
    if not (machine := "aarch64" if is_arm64 else elf_machine(data)):
        raise Failure(f"{path} is not a kernel that perfnet-vm can boot; {WHICH_IMAGE}")
    banner = re.search(rb"Linux version (\d[\w.+~-]*)", data)
    return Image(path, machine, banner[1].decode() if banner else "")


def installed_under(root: Path, release: str) -> list[Path]:
    return [root / folder / release for folder in ("lib/modules", "usr/lib/modules", "")
            if release]


def find_modules(image: Image, given: Path | None) -> ModuleTree | None:
    """`given` may be the folder itself, or a root that has it."""
    if given and not given.is_dir():
        raise Failure(f"{given} is not a folder; give --modules one such as /lib/modules/RELEASE")
    if given:
        folders = [*installed_under(given, image.release), given]
    else:
        above = image.path.resolve().parents
        # In a build tree, arch/x86 has a list of its own, so the search goes from the top.
        folders = [folder for folder in above[3::-1] if (folder / "modules.order").exists()]
        for root in (*above[:2], Path("/")):
            folders += installed_under(root, image.release)[:2]
    return next((ModuleTree(folder) for folder in folders if folder.is_dir()), None)
