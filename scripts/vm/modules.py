# SPDX-License-Identifier: GPL-2.0
"""A kernel's own modules, as a distribution installs them or as a build leaves them."""

import functools
import gzip
import lzma
import re
import subprocess
from pathlib import Path
from typing import Callable

UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".ko": bytes,
    ".ko.xz": lzma.decompress,
    ".ko.gz": gzip.decompress,
    ".ko.zst": lambda data: subprocess.run(["zstd", "-dcq"], input=data, check=True,
                                           capture_output=True).stdout,
}


def modinfo(module: bytes, key: str) -> str:
    found = re.search(rb"\0%s=([^\0]*)" % key.encode(), module)
    return found[1].decode(errors="replace") if found else ""


class ModuleTree:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @functools.cached_property
    def _paths(self) -> dict[str, Path]:
        return {path.name.split(".")[0].replace("-", "_"): path
                for path in sorted(self.folder.glob("**/*.ko*"))
                if "".join(path.suffixes) in UNPACKERS}

    def with_dependencies(self, *names: str) -> dict[str, bytes]:
        """The named modules and those they need, in loading order, less any built in."""
        found: dict[str, bytes] = {}
        for name in (name.replace("-", "_") for name in names):
            if path := self._paths.get(name):
                data = UNPACKERS["".join(path.suffixes)](path.read_bytes())
                found |= self.with_dependencies(*modinfo(data, "depends").split(","))
                found[name] = data
        return found
