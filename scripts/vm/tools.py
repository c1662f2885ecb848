# SPDX-License-Identifier: GPL-2.0
"""The programs that tools.sh unpacks into the cache."""

import functools
import os
import subprocess
from pathlib import Path

from .paths import CACHE, SOURCE


@functools.cache
def folder(tool: str) -> Path:
    subprocess.run([SOURCE / "scripts/tools.sh", tool], check=True)
    return CACHE / "tools" / tool


def root(tool: str) -> Path:
    """The files of its packages."""
    return folder(tool) / "root"


def launcher(tool: str, program: str = "") -> Path:
    """What runs one of its programs on the host."""
    return folder(tool) / "bin" / (program or tool)


def path_with_perf() -> str:
    """A PATH on which `perf` is the cache's, whatever the host has installed."""
    return f"{launcher('perf').parent}:{os.environ['PATH']}"
