# SPDX-License-Identifier: GPL-2.0
"""`make install`, into a folder of the test's."""

from pathlib import Path

from vm import build

PREFIX = "opt/my tools"
UNIT = "lib/systemd/system/perfnet-receive.service"


def make(*args: str) -> str:
    """What it needs is built first, under the locks that other tests take too."""
    for target in ("userspace", "mini", "man"):
        build.make_target(target)
    return build.make_here(*args)


def install(folder: Path) -> Path:
    make("install", f"DESTDIR={folder}", f"PREFIX=/{PREFIX}")
    return folder / PREFIX
