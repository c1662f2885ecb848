# SPDX-License-Identifier: GPL-2.0
"""Watching programs whose output comes while they run."""

import json
import re
import signal
from typing import Any

from vm.wait import TIMEOUT, wait_until

from lab.host import Process

TALLY = re.compile(r"^perfnet: traced: (\d+) samples, (\d+) lost", re.M)


def lines(process: Process, count: int, holding: str = "", timeout: float = TIMEOUT) -> list[str]:
    """Its whole lines that hold a text, once there are at least `count`."""
    def enough() -> list[str] | None:
        running = process.running()
        found = [line for line in process.stdout.split("\n")[:-1] if holding in line]
        assert running or len(found) >= count, f"it ended after {found[-5:]}:\n{process.stderr}"
        return found if len(found) >= count else None

    return wait_until(enough, f"{count} lines with '{holding}'", timeout)


def interrupt(process: Process, status: int = 0) -> Process:
    """Ctrl-C, and wait for the end."""
    process.signal(signal.SIGINT)
    return process.wait(status)


def objects(process: Process) -> list[dict[str, Any]]:
    """What `perfnet trace --json` has printed."""
    return [json.loads(line) for line in process.stdout.split("\n")[:-1]]


def tally(process: Process) -> tuple[int, int]:
    """The samples and the losses in the summary of `perfnet trace`."""
    match = TALLY.search(process.stderr)
    assert match, f"no summary in:\n{process.stderr}"
    return int(match[1]), int(match[2])
