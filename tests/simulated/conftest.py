# SPDX-License-Identifier: GPL-2.0
"""The fixtures of the host's tests with a simulated target."""

from typing import Any, Callable

import pytest

from lab.host import Host, Process
from peers.target import Target


@pytest.fixture
def record(host: Host) -> Callable[..., Process]:
    """`record(OPTIONS, TRAITS)` makes a whole recording of ten samples in spin_loop."""
    def recording(*options: str, **traits: Any) -> Process:
        receiver = host.receive("-e", "cpu-clock", *options)
        Target(**traits).record()
        return receiver.wait()

    return recording
