# SPDX-License-Identifier: GPL-2.0
"""Checks the rules of docs/architecture.md that a compiler does not. Part of "make lint"."""

import re
import sys
from pathlib import Path
from typing import Iterator

# Each program's folders, lowest first. A file may include from its own folder and those before.
MODULE_LAYERS = ["module/compat", "module/lib", "module/core", "module/base", "module/link",
                 "module/fetch", "module/unwind", "module/perf", "module/record", "module"]
MINI_LAYERS = ["module/compat", "module/lib", "module/core",
               *(f"userspace/mini/{name}" for name in "base link fetch perf record".split()),
               "userspace/mini"]
HOST_FOLDERS = """util options events stat link ssh target data symbols unwind measure pipeline
                  names export perfdata trace top record cli"""
HOST_LAYERS = ["module/compat", "module/lib",
               *(f"userspace/{name}" for name in HOST_FOLDERS.split())]
PROGRAMS = [MINI_LAYERS, HOST_LAYERS, MODULE_LAYERS]

# The header for users' programs includes nothing of ours.
STANDALONE = "userspace/include/perfnet"

PRIVATE_FIELDS = "module/perf/private.h"
# These give one kernel or one system the names of another.
BORROWED_NAMES = ("module/compat/", "module/core/env.h")


def folder_of_header(root: Path, includer: Path, header: str) -> str | None:
    """None for a generated header."""
    for base in (str(includer.parent), "module", "userspace"):
        if (root / base / header).exists():
            return str((root / base / header).resolve().parent.relative_to(root.resolve()))
    return None


def check_includes(root: Path, name: Path, text: str) -> Iterator[str]:
    folder = str(name.parent)
    layers = next((layers for layers in PROGRAMS if folder in layers), None)
    if not layers and folder != STANDALONE:
        yield "its folder is in no layer; add it to scripts/check_structure.py"
        return
    allowed = layers[:layers.index(folder) + 1] if layers else []
    for header in re.findall(r'^#\s*include "(.*)"', text, re.M):
        if folder_of_header(root, name, header) not in [*allowed, None]:
            yield f"includes {header}, which is not in a layer beneath it"


def check_private_fields(text: str) -> Iterator[str]:
    names = re.findall(r"struct perf_event(?:_context)? (?:__rcu )?\*+(\w+)", text)
    for use in re.findall(r"(\w+|perfnet_perf_event\([^()]*\))->", text):
        if use in names or use.startswith("perfnet_perf_event("):
            yield f"looks inside {use}; perf's private fields belong in {PRIVATE_FIELDS}"


def check_function_names(text: str) -> Iterator[str]:
    """The module's functions show in its users' profiles and oopses."""
    for function in re.findall(r"^(?=\S).*?(\w+)\((?:[^()]|\([^()]*\))*\)\n\{", text, re.M):
        if not function.startswith("perfnet_"):
            yield f"the name of {function}() must start with perfnet_"


def faults(root: Path) -> Iterator[str]:
    for path in sorted([*root.glob("module/**/*.[ch]"), *root.glob("userspace/**/*.[ch]")]):
        name, text = path.relative_to(root), path.read_text()
        found = list(check_includes(root, name, text))
        if name.parts[0] == "module" and str(name) != PRIVATE_FIELDS:
            found += check_private_fields(text)
        if name.parts[0] == "module" and not str(name).startswith(BORROWED_NAMES):
            found += check_function_names(text)
        yield from (f"{name}: {fault}" for fault in found)


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parent.parent)) or None)
