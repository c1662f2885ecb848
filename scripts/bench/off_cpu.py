# SPDX-License-Identifier: GPL-2.0
"""What it costs to learn where tasks wait, for each context switch."""

from dataclasses import dataclass
from statistics import median

from lab.guest import Guest
from lab.programs import PREFIX, install

from .cost import bytes_sent
from .recorders import DEST, MINI, NONE, SOCKET, Recorder
from .report import Report, goal, span
from .rig import BenchError, Rig
from .stacks import SETTING

SWITCHES = 40_000
# Between two switches, so that 8 KiB for each are no more than the link carries.
WORK = 20_000
OFF_CPU = "-a -m 2048 -e dummy --off-cpu"
DWARF = "-a -m 2048 -e sched:sched_switch --call-graph dwarf"


def offcputime(rig: Rig, _: str, command: str) -> None:
    """It says nothing when it is ready, so this waits for its link to the tracepoint."""
    job = rig.target.start(f"exec {PREFIX}/usr/sbin/offcputime > /tmp/stacks")
    rig.target.run(f"until ls -l /proc/{job.pid}/fd | grep -q bpf_link; do sleep 1; done")
    rig.target.run(command)
    job.signal("INT")
    job.wait()
    if "pipe_read" not in rig.target.read("/tmp/stacks"):
        raise BenchError("offcputime has not seen the loop")


OFFCPUTIME = Recorder("libbpf-tools' `offcputime`", offcputime)
ROWS = [(DEST, OFF_CPU, "`--off-cpu`"), (DEST, f"{OFF_CPU} -g", "`--off-cpu -g`"),
        (MINI, OFF_CPU, "`--off-cpu`"), (SOCKET, DWARF, "`sched:sched_switch`, `dwarf`"),
        (OFFCPUTIME, "", "sums, by frame pointers")]


@dataclass
class Run:
    # These two are for each switch.
    cost: float
    sent: float
    lost: int


def run(rig: Rig, recorder: Recorder, options: str) -> Run:
    before = bytes_sent(rig)
    arrived = recorder.record(rig, options, f"{SETTING} chrt -o 0 repeat {SWITCHES} {WORK} switch "
                                            "/dev/null /tmp/result")
    calls, elapsed, _ = map(int, rig.target.read("/tmp/result").split())
    if arrived and arrived.sizes.total() + arrived.lost < calls:
        raise BenchError(f"{recorder.label}: only {arrived.sizes.total()} samples came")
    return Run(elapsed / calls, (bytes_sent(rig) - before) / calls, arrived.lost if arrived else 0)


def measure(rig: Rig, report: Report) -> None:
    if not isinstance(rig.target, Guest):
        raise BenchError("this section brings its own offcputime, so it runs only in a guest")
    install(rig.target, "libbpf-tools", ["usr/sbin/offcputime"])
    # This brings the loop's file into the cache.
    run(rig, DEST, OFF_CPU)

    alone = median(run(rig, NONE, "").cost for _ in range(rig.repeats))
    report.table(f"For each of {SWITCHES:,} context switches, with `-a -m 2048`:", "Recorder",
                 "Records", "Instructions added", "Range", "Bytes from the target", "Lost")
    costs = {}
    for recorder, options, what in ROWS:
        runs = [run(rig, recorder, options) for _ in range(rig.repeats)]
        added = [each.cost - alone for each in runs]
        costs[recorder, options] = median(added)
        report.row(recorder.label, what, f"{median(added):,.0f}", span(added),
                   f"{median(each.sent for each in runs):,.0f}", sum(each.lost for each in runs))
    share = costs[DEST, OFF_CPU] / costs[SOCKET, DWARF]
    goal(f"at most half of {SOCKET.label} with DWARF", f"{share:.3f}", share <= 0.5)
