# SPDX-License-Identifier: GPL-2.0
"""ftrace, as a witness that shares no code with perfnet."""

from contextlib import contextmanager
from typing import Iterator

from .rig import BenchError, Rig

FOLDER = "/sys/kernel/tracing/instances/perfnet-bench"
KPROBES = "/sys/kernel/tracing/kprobe_events"


@contextmanager
def instance(rig: Rig, kilobytes: int) -> Iterator[str]:
    """A buffer of our own, so that the target's tracing stays as it is."""
    rig.target.run(f"mkdir {FOLDER}")
    try:
        rig.target.run(f"echo {kilobytes} > {FOLDER}/buffer_size_kb")
        yield FOLDER
    finally:
        rig.target.run(f"rmdir {FOLDER}")


@contextmanager
def kprobe(rig: Rig, place: str) -> Iterator[str]:
    """Gives the name of a probe that any recorder can use."""
    rig.target.run(f"echo 'p:perfnet_bench/probe {place}' >> {KPROBES}")
    try:
        yield "perfnet_bench:probe"
    finally:
        rig.target.run(f"echo '-:perfnet_bench/probe' >> {KPROBES}")


def stop_and_read(rig: Rig) -> str:
    rig.target.run(f"echo 0 > {FOLDER}/tracing_on")
    if rig.target.run(f"grep '^overrun: [1-9]' {FOLDER}/per_cpu/*/stats", check=False).stdout:
        raise BenchError("ftrace's buffer overflowed")
    return rig.target.read(f"{FOLDER}/trace")
