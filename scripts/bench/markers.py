# SPDX-License-Identifier: GPL-2.0
"""What a marker costs, beside ftrace's."""

from .ftrace import instance
from .loop import Loop, losses, typical
from .recorders import NONE, Recorder, dest, dest_by_kernel
from .report import Report
from .rig import Rig

CALLS = 100_000
OPTIONS = "-a -m 256 -e dummy"


def loaded(rig: Rig, _: str, command: str) -> None:
    with rig.loaded(""):
        rig.target.run(command)


def measure(rig: Rig, report: Report) -> None:
    idle, sent = Recorder("no recording", loaded), Recorder("recorded and sent", dest)
    by_kernel = Recorder("the same, with `--writer=kernel`", dest_by_kernel)
    report.table(f"{rig.unit.capitalize()} for each of {CALLS:,} lines of text:",
                 "Call", "Recorder", "Cost", "Lost in each run")
    with instance(rig, 1024) as folder:
        for label, call, recorders in (
                ("write to `/dev/null`", "write /dev/null", [NONE]),
                ("ioctl of `/dev/perfnet`", "ioctl /dev/perfnet", [idle, sent, by_kernel]),
                ("write to `/dev/perfnet`", "write /dev/perfnet", [idle, sent]),
                ("write to `trace_marker`", f"write {folder}/trace_marker",
                 [Recorder("ftrace, never read", NONE.record)])):
            # With no other event, every sample is a marker.
            loop = Loop(OPTIONS, CALLS, call=call, tagged=False)
            for recorder, runs in loop.compare(rig, recorders).items():
                report.row(label, recorder.label, f"{typical(runs).cost:,.0f}", losses(runs))
