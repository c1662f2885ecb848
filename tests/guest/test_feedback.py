# SPDX-License-Identifier: GPL-2.0
"""Events that sending itself causes."""

import pytest

from harness.live import interrupt
from vm.wait import wait_until


@pytest.mark.mini(only=True)
def test_a_recording_that_feeds_on_itself_says_so_once(remote):
    """Each send makes samples of more than a ring's watermark."""
    recorder = remote.begin("record", "-a", "-m", "16", "--call-graph", "dwarf,16384", "-e",
                            "raw_syscalls:*")
    wait_until(lambda: "feeds on itself" in recorder.stderr, "the warning")
    assert interrupt(recorder).stderr.count("feeds on itself") == 1
