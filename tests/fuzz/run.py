# SPDX-License-Identifier: GPL-2.0
"""Runs one fuzzer on its seeds, and on what earlier runs have added to them."""

import os
import subprocess
import tempfile
from pathlib import Path

from lab.host import SANITIZER_SETTINGS
from vm.paths import BUILD

from .seeds import SEEDS

FOLDER = BUILD / "fuzz"


def run(name: str, corpus: Path, *options: str) -> int:
    """Return the exit status. An input that fails is left beside `corpus`."""
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed-{number}").write_bytes(seed)

    with tempfile.TemporaryDirectory(prefix="perfnet-fuzz.", dir="/dev/shm") as scratch:
        # What the product prints is muted; libFuzzer and the sanitizers keep their voice.
        return subprocess.call(
            [FOLDER / name, "-close_fd_mask=3", "-timeout=30", "-malloc_limit_mb=128",
             "-print_final_stats=1", f"-artifact_prefix={corpus}-", *options, corpus],
            cwd=scratch, env={"PATH": os.environ["PATH"], "HOME": scratch, **SANITIZER_SETTINGS})
