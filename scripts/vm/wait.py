# SPDX-License-Identifier: GPL-2.0
"""Waiting on a condition."""

import time
from typing import Callable, TypeVar

T = TypeVar("T")

# Only a hang should meet this, even under emulation on a busy machine.
TIMEOUT = 180.0


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = TIMEOUT,
               interval: float = 0.02) -> T:
    """Return the first true value that `condition` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(interval)
    return value
