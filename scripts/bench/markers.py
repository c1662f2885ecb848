# SPDX-License-Identifier: GPL-2.0
"""What a marker costs, beside ftrace's."""

from collections import Counter

from .ftrace import instance
from .loop import Loop, losses, typical
from .recorders import NONE, Recorder, dest
from .report import Report
from .rig import Rig
from .samples import Arrived

CALLS = 100_000
OPTIONS = "-a -m 256 -e dummy"


def loaded(rig: Rig, _: str, command: str) -> None:
    with rig.loaded(""):
        rig.target.run(command)


def recorded(rig: Rig, options: str, command: str) -> Arrived:
    """With no other event, every sample is a marker."""
    return Arrived(Counter({0: dest(rig, options, command).sizes.total()}))


def measure(rig: Rig, report: Report) -> None:
    idle, sent = Recorder("no recording", loaded), Recorder("recorded and sent", recorded)
    report.table(f"{rig.unit.capitalize()} for each of {CALLS:,} lines of text:",
                 "Call", "Recorder", "Cost", "Lost in each run")
    with instance(rig, 1024) as folder:
        for label, call, recorders in (
                ("write to `/dev/null`", "write /dev/null", [NONE]),
                ("ioctl of `/dev/perfnet`", "ioctl /dev/perfnet", [idle, sent]),
                ("write to `/dev/perfnet`", "write /dev/perfnet", [idle, sent]),
                ("write to `trace_marker`", f"write {folder}/trace_marker",
                 [Recorder("ftrace, never read", NONE.record)])):
            for recorder, runs in Loop(OPTIONS, CALLS, call=call).compare(rig, recorders).items():
                report.row(label, recorder.label, f"{typical(runs).cost:,.0f}", losses(runs))
