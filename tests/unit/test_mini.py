# SPDX-License-Identifier: GPL-2.0
"""The mini recorder's file and its arguments."""

import secrets
import subprocess

import pytest

from lab.recorders import mini_program
from vm.network import DEST, HOST


@pytest.mark.parametrize("machine, name", [("x86_64", "X86-64"), ("aarch64", "AArch64"),
                                           ("arm", "ARM"), ("riscv64", "RISC-V")])
def test_it_is_one_small_static_file(machine, name):
    path = mini_program(machine)
    headers = subprocess.check_output(["readelf", "-hl", path], text=True)
    assert name in headers and "INTERP" not in headers and "DYNAMIC" not in headers
    assert path.stat().st_size < 1 << 20


KEY = secrets.token_hex(32)


@pytest.mark.parametrize("arguments, status, words", [
    ("", 2, "give dest= or listen="),
    ("{key}", 2, "no parameter"),
    *[(f"dest={address}", 2, "not an address") for address in ("board", f"{HOST}:0", "[::1")],
    (f"listen={HOST}", 2, "needs keyfile="),
    (f"listen={HOST} keyfile={{key}}", 2, "not the key"),
    (f"once={HOST} {DEST}", 2, "none of"),
    (f"once={HOST}", 1, "key on stdin"),
    (f"{DEST} keyfile=none", 1, "No such file"),
    (f"{DEST} keyfile=text", 1, "64 hex"),
    ("listen=192.0.2.99 keyfile=key", 1, "cannot listen"),
    *[(f"{DEST} patience_ms={ms}", 2, "from 100 to 120000") for ms in ("", "5s", 99, 120001)],
    (f"{DEST} silence_ms=7999", 2, "from 8000 to 3600000"),
])
def test_wrong_arguments_get_one_sentence(host, arguments, status, words):
    (host.folder / "key").write_text(KEY)
    (host.folder / "text").write_text("no key\n")
    said = host.spawn(mini_program(), *arguments.format(key=KEY).split()).wait(status).stderr
    assert words in said and said.count("\n") == 1 and KEY[:16] not in said
