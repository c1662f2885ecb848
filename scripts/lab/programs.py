# SPDX-License-Identifier: GPL-2.0
"""Debian's own programs in a guest. None of them has frame pointers."""

import io
import tarfile
from pathlib import Path

from vm import tools
from vm.initramfs import libraries_of

from .guest import Guest
from .host import Host

# No host has this folder, so its files must be fetched.
PREFIX = "/guest/debian"
PYTHON_LIBRARY = ("encodings", "json", "re", "collections", "*.py")


def put_files(guest: Guest, files: dict[str, Path]) -> None:
    """In one archive, since each request to a guest is slow."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", dereference=True) as tar:
        for path, source in files.items():
            tar.add(source, path[1:])
    guest.put("/tmp/files.tar", data.getvalue())
    guest.run("tar -C / -xf /tmp/files.tar; rm /tmp/files.tar")


def foreign_libraries(root: Path) -> dict[str, Path]:
    """All that a tool for another machine has, by their paths in a guest."""
    return {f"/lib/{path.name}": path for pattern in ("l*.so.?", "l*.so.??")
            for path in root.glob(f"**/*-linux-gnu*/{pattern}")}


def install(guest: Guest, tool: str, programs: list[str], *others: str,
            prefix: str = PREFIX) -> None:
    """Put some of a tool's programs under the prefix, with their libraries and other files."""
    root = tools.root(tool)
    files = {f"{prefix}/{path.relative_to(root)}": path
             for pattern in (*programs, *others) for path in root.glob(pattern)}
    if guest.kernel.machine == "x86_64":
        files |= libraries_of([root / name for name in programs], root)
    else:
        files |= foreign_libraries(root)
    put_files(guest, {path: source for path, source in files.items() if source.exists()})


def install_python(guest: Guest) -> str:
    """Returns the command. The same tool has xz, which lands beside it."""
    tool = f"python-{guest.kernel.userland}"
    python = next(tools.root(tool).glob("usr/bin/python3.??")).name
    install(guest, tool, [f"usr/bin/{python}", "usr/bin/xz"],
            *(f"usr/lib/{python}/{name}" for name in PYTHON_LIBRARY))
    # Without this folder, it would warn of an incomplete installation.
    guest.run(f"mkdir -p {PREFIX}/usr/lib/{python}/lib-dynload")
    return f"{PREFIX}/usr/bin/{python} -S"


def install_node(guest: Guest) -> None:
    """At its own paths, since it has those of its scripts built in."""
    install(guest, "runtimes", ["usr/bin/node"], *(f"usr/share/nodejs/{name}" for name in (
        "acorn/dist", "acorn-walk/dist", "cjs-module-lexer", "undici/undici-fetch.js")), prefix="")


def go_root() -> Path:
    return tools.root("go") / "usr/lib/go-1.24"


def build_go(host: Host, name: str, *arguments: str | Path) -> Path:
    host.env |= {"GOROOT": str(go_root()), "GOCACHE": str(host.folder / "cache")}
    host.spawn(go_root() / "bin/go", "build", "-o", name, *arguments).wait()
    return host.folder / name
