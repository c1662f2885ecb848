# SPDX-License-Identifier: GPL-2.0
"""The instructions that a marker costs, beside ftrace's."""

from .loop import Loop, Recorder, losses, typical, unrecorded
from .rig import Rig
from .table import print_head, print_row

CALLS = 200_000
TRACING = "/sys/kernel/tracing"


def recorded(rig: Rig, command: str) -> bytes:
    return rig.record(f"-a -m 256 -e dummy -- {command}")


def traced(rig: Rig, command: str) -> None:
    # As large as the ring that perfnet gets.
    rig.guest.run(f"echo 1024 > {TRACING}/buffer_size_kb && {command} && : > {TRACING}/trace")


def measure(rig: Rig, repeats: int) -> None:
    rows: list[tuple[str, str, Recorder]] = [
        ("write to `/dev/null`", "write /dev/null", unrecorded),
        ("ioctl, no recording", "ioctl /dev/perfnet", unrecorded),
        ("write, no recording", "write /dev/perfnet", unrecorded),
        ("ioctl, recorded and sent", "ioctl /dev/perfnet", recorded),
        ("write, recorded and sent", "write /dev/perfnet", recorded),
        ("write to `trace_marker`, never read", f"write {TRACING}/trace_marker", traced)]
    print_head(f"Markers: instructions for each of {CALLS:,} lines of text",
               "Call", "Instructions", "Lost")
    for label, call, recorder in rows:
        runs = [Loop(CALLS, call).run(rig, recorder) for _ in range(repeats)]
        print_row(label, f"{typical(runs).instructions:,.0f}", losses(runs))
