# SPDX-License-Identifier: GPL-2.0
"""At ten times the job, CPU time and memory grow no faster than the job."""

from typing import Callable

import pytest

from lab.host import Usage

# Caches miss more in a larger job. Quadratic work would give a hundredfold.
NOISE = 1.5


def assert_scales(run: Callable[[int], Usage], size: int, spare_bytes: int = 0) -> Usage:
    """A busy neighbour slows a core for a while, so each further try measures both sizes anew."""
    for _ in range(5):
        usual, tenfold = run(size), run(10 * size)
        print(f"usual: {usual}\ntenfold: {tenfold}")
        assert tenfold.peak_bytes <= 10 * usual.peak_bytes + spare_bytes
        if 0 < tenfold.cpu_seconds <= 10 * usual.cpu_seconds * NOISE:
            return tenfold
    pytest.fail("time grows faster than the job")
