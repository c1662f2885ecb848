# SPDX-License-Identifier: GPL-2.0
"""`make demo` is the first thing that a newcomer runs."""

import os
import re
import sys

from vm.paths import BUILD, CACHE, SOURCE


def test_the_demo_prints_user_and_kernel_names(host, guest_pool):
    guest_pool.discard()
    host.env |= {"BUILD": os.environ.get("BUILD", str(BUILD)), "PERFNET_CACHE": str(CACHE)}
    # It may have to wait for another run's guest to end.
    report = host.spawn(sys.executable, SOURCE / "scripts/demo.py").wait(timeout=1800).stdout
    assert re.search(r"squeeze +\[\.\] longest_match$", report, re.M), report
    assert re.search(r"\[k\] [a-z_]\w+$", report, re.M), report
