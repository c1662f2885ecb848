# SPDX-License-Identifier: GPL-2.0
"""ftrace, as a witness that shares no code with perfnet."""

from contextlib import contextmanager
from typing import Iterator

from .rig import BenchError, Rig

FOLDER = "/sys/kernel/tracing/instances/perfnet-bench"


@contextmanager
def instance(rig: Rig, kilobytes: int) -> Iterator[str]:
    """A buffer of our own, so that the target's tracing stays as it is."""
    rig.target.run(f"mkdir {FOLDER}")
    try:
        rig.target.run(f"echo {kilobytes} > {FOLDER}/buffer_size_kb")
        yield FOLDER
    finally:
        rig.target.run(f"rmdir {FOLDER}")


def stop_and_read(rig: Rig) -> str:
    rig.target.run(f"echo 0 > {FOLDER}/tracing_on")
    if rig.target.run(f"grep '^overrun: [1-9]' {FOLDER}/per_cpu/*/stats", check=False).stdout:
        raise BenchError("ftrace's buffer overflowed")
    return rig.target.read(f"{FOLDER}/trace")
