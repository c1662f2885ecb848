# SPDX-License-Identifier: GPL-2.0
"""`make demo` is the first thing that a newcomer runs."""

import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

from harness.exports import boxes
from vm.paths import CACHE, SOURCE


def test_the_demo_prints_user_and_kernel_names_and_ends_with_a_flame_graph(guest_pool, tmp_path):
    """It boots a guest of its own, which takes this worker's slot."""
    guest_pool.discard()
    env = os.environ | {"HOME": str(tmp_path), "PERFNET_CACHE": str(CACHE)}
    report = subprocess.check_output([sys.executable, SOURCE / "scripts/demo.py"], env=env,
                                     text=True)
    assert re.search(r"squeeze +\[\.\] longest_match$", report, re.M), report
    assert re.search(r"\[k\] [a-z_]\w+$", report, re.M), report
    picture = Path(unquote(report.splitlines()[-1].partition("file://")[2]))
    assert {"main", "deflate", "longest_match"} <= {box.name for box in boxes(picture)}
