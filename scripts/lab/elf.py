# SPDX-License-Identifier: GPL-2.0
"""ELF files on the host, and their places in perf's build-id cache."""

import re
import secrets
import subprocess
from pathlib import Path

from vm import build

from .host import Host


def workload(name: str) -> Path:
    return build.workloads() / name


def build_id(path: Path) -> str:
    notes = subprocess.run(["readelf", "-n", path], check=True, capture_output=True, text=True)
    match = re.search(r"Build ID: (\w+)", notes.stdout)
    assert match, f"{path} has no build-id"
    return match[1]


def section(path: Path, name: str) -> range:
    """The addresses that it is linked at."""
    headers = subprocess.check_output(["readelf", "-SW", path], text=True)
    match = re.search(rf" {re.escape(name)} +\w+ +(\w+) \w+ (\w+)", headers)
    assert match, f"{path} has no {name}"
    start, size = int(match[1], 16), int(match[2], 16)
    return range(start, start + size)


def code_offsets(path: Path) -> list[range]:
    """Where in the file each section of code lies."""
    headers = subprocess.check_output(["readelf", "-SW", path], text=True)
    return [range(int(start, 16), int(start, 16) + int(size, 16))
            for start, size in re.findall(r" PROGBITS +\w+ (\w+) (\w+) \w+ +AX ", headers)]


def unique_copy(host: Host, name: str) -> Path:
    """A workload under a fresh build-id, so that no earlier test can have cached it."""
    old = bytes.fromhex(build_id(workload(name)))
    new = secrets.token_bytes(len(old))
    path = host.folder / f"{name}.{new.hex()[:8]}"
    path.write_bytes(workload(name).read_bytes().replace(old, new))
    return path


def objcopy(source: Path, target: Path, *options: str) -> Path:
    """An altered copy, which keeps the build-id."""
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", *options, source, target], check=True)
    return target


def cache_entry(home: Path, identity: str, name: str = "elf") -> Path:
    return home / ".debug/.build-id" / identity[:2] / identity[2:] / name
