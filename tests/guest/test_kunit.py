# SPDX-License-Identifier: GPL-2.0
"""The suites in kunit/."""

import re

import pytest


@pytest.mark.kernels("debug")
def test_every_kunit_case_passes(guest):
    guest.put("/tmp/suites.ko", guest.kernel.unstripped / "perfnet_kunit.ko")
    guest.run("insmod /tmp/suites.ko")
    guest.defer("rmmod perfnet_kunit")
    ktap = guest.run("cat /sys/kernel/debug/kunit/*/results").stdout

    assert not re.search(r"^\s*not ok|# SKIP", ktap, re.M), ktap
    # A case's line is indented; a suite's is not.
    assert re.search(r"^ +ok \d+ ", ktap, re.M), f"no case ran:\n{ktap}"
