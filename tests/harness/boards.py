# SPDX-License-Identifier: GPL-2.0
"""Sets of guest kernels, for the tests of what differs between them."""

from typing import Any, Callable, Iterable

import pytest

from vm.kernel import BOARDS, SLOW_BOARDS

FOREIGN = [name for name in BOARDS + SLOW_BOARDS if name != "small"]
# The kernel has no tracepoints for the single system calls of another word size.
NATIVE = [name for name in FOREIGN if name != "arm64-compat"]
ARM_PROGRAMS = ["armhf", "armhf-5.10", "armhf-lpae", "arm64-compat"]
OLD = ["5.10", "vendor", "arm64-5.10", "armhf-5.10"]
# For the marker "boards". Older tests of single features run on arm64 too.
FEATURE_BOARDS = ["arm64-5.10", "armhf", "armhf-5.10", "armhf-lpae", "riscv64"]
MINI_BOARDS = ["armhf", "riscv64", "arm64-compat"]


def on(usual: Iterable[str], every: Iterable[str]) -> Callable[[Any], Any]:
    """`make test` runs the test on the usual kernels, and `make test-all` on every one."""
    return lambda test: pytest.mark.all_kernels(*every)(pytest.mark.kernels(*usual)(test))
