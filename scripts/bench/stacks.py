# SPDX-License-Identifier: GPL-2.0
"""What whole stacks cost, for Debian's Python, which has no frame pointers."""

import re
import shlex
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Iterator

from lab.guest import Guest
from lab.perf import PerfData
from lab.programs import install_python
from lab.shaping import Qdisc
from vm import network
from vm.initramfs import find_program
from vm.paths import SOURCE
from vm.wait import wait_until

from .cost import bytes_sent
from .recorders import DEST, KEYED, MINI, NONE, PIPE, SOCKET, Recorder, available
from .report import Report, goal, span
from .rig import BenchError, Rig
from .samples import count_and_remove

JOB = SOURCE / "scripts/workloads/job.py"
ROUNDS = 12
THIN_ROUNDS = 60
HZ = 999
# With no random offset, the stack would be so near the end of memory that each dump is shortened.
SETTING = f"env PYTHONHASHSEED=0 PADDING={'0' * 6144}"
SAMPLING = f"-a -m 1024 -e cpu-clock -F {HZ}"
UNWIND, FP, DWARF = "--call-graph unwind", "-g", "--call-graph dwarf"
ROWS = [(DEST, UNWIND), (KEYED, UNWIND), (MINI, UNWIND), (DEST, FP), (DEST, DWARF), (SOCKET, DWARF),
        (PIPE, DWARF)]
LINKS_MBIT = (10, 4)


@dataclass
class Run:
    # By the guest's clock, in nanoseconds.
    elapsed: float
    sent: int
    lost: int

    @property
    def samples(self) -> float:
        return self.elapsed * HZ / 1e9


def prepare(rig: Rig) -> tuple[Guest, str]:
    """Returns the job's command, less the number of rounds."""
    if not isinstance(rig.target, Guest):
        raise BenchError("this section brings its own Python, so it runs only in a guest")
    rig.target.put("/tmp/job.py", JOB)
    # Python hashes by address, so its own work would vary by more than a recorder adds.
    rig.target.run("echo 0 > /proc/sys/kernel/randomize_va_space")
    # khugepaged would add over a million instructions to some runs.
    rig.target.run("echo never > /sys/kernel/mm/transparent_hugepage/enabled")
    return rig.target, f"{install_python(rig.target)} /tmp/job.py"


def timed(job: str) -> str:
    """From outside, so that its start and the tables' upload count. It drops perf's priority."""
    script = f"start=$EPOCHREALTIME; {job}; echo $start $EPOCHREALTIME > /tmp/result"
    return f"{SETTING} chrt -o 0 bash -c {shlex.quote(script)}"


def run(rig: Rig, recorder: Recorder, mode: str, job: str) -> Run:
    before = bytes_sent(rig)
    arrived = recorder.record(rig, f"{SAMPLING} {mode}", job)
    start, end = (int(time.replace(".", "")) for time in rig.target.read("/tmp/result").split())
    return Run((end - start) * 1e3, bytes_sent(rig) - before, arrived.lost if arrived else 0)


def whole_percent(rig: Rig) -> float:
    """Of Python's stacks in the output, as perf reads them. Rounded down, so 100 means all."""
    data = PerfData(rig.output, {"HOME": str(rig.home), "PATH": "/usr/bin:/bin"})
    data.loss_expected = True
    stacks = data.stacks("python3.11")
    return 1000 * sum(stack[-1:] == ["_start"] for stack in stacks) // len(stacks) / 10


def whole_percent_with(rig: Rig, mode: str, job: str) -> float:
    with rig.dialled(f"{SAMPLING} {mode}"):
        rig.target.run(job)
    return whole_percent(rig)


def rows_of_tables(rig: Rig, guest: Guest, job: str) -> tuple[int, int]:
    """Those that the target has at the end of a first recording, and their bytes there."""
    log = rig.folder / "log"
    argv = [*rig.remote, "-v", "record", *SAMPLING.split(), *UNWIND.split()]
    with rig.listening(), open(log, "w") as file, rig.spawn(argv, stderr=file) as process:
        wait_until(lambda: "recording " in log.read_text(), "the recording")
        guest.run(job)
        taken = int(guest.status()["for unwind tables"].split()[0]) << 10
        sent = set(re.findall(r"sent the unwind table of (.*) \(", log.read_text()))
        process.terminate()
        process.wait()
    made = dict(re.findall(r"made the unwind table of (.*): (\d+) rows", log.read_text()))
    return sum(int(made.get(name, 0)) for name in sent), taken


def measure(rig: Rig, report: Report) -> None:
    guest, command = prepare(rig)
    job = timed(f"{command} {ROUNDS}")
    rows, taken = rows_of_tables(rig, guest, job)
    # perf cannot unwind a process that has had libc at two addresses, as bash's child has.
    whole = {mode: whole_percent_with(rig, mode, f"{command} {ROUNDS}")
             for mode in (DWARF, FP, UNWIND)}
    # A dump brings all of a process's files into the cache.
    run(rig, DEST, DWARF, timed("true"))

    usable = available(rig, tuple(recorder for recorder, _ in ROWS))
    alone = median(run(rig, NONE, "", job).elapsed for _ in range(rig.repeats))
    report.table(f"For each sample of `{SAMPLING}`, with the files in the host's cache. The job "
                 f"alone takes {alone / 1e9:.1f} billion instructions.", "Recorder", "Call chains",
                 "Instructions added", "Range", "Bytes from the target",
                 "Stacks that reach `_start`", "Lost")
    costs, sizes = {}, {}
    for recorder, mode in (row for row in ROWS if row[0] in usable):
        runs = [run(rig, recorder, mode, job) for _ in range(rig.repeats)]
        added = [(each.elapsed - alone) / each.samples for each in runs]
        costs[recorder, mode] = median(added)
        sizes[recorder, mode] = median(each.sent / each.samples for each in runs)
        report.row(recorder.label, f"`{mode.split()[-1]}`", f"{median(added):,.0f}", span(added),
                   f"{sizes[recorder, mode]:,.0f}", f"{whole[mode]:.1f}%" * (recorder is DEST),
                   sum(each.lost for each in runs))
    report.text(f"The tables of the sampled files have {rows:,} rows, and take {taken >> 10:,} KiB "
                f"of the target's memory: {taken / rows:.1f} bytes a row.")

    share = costs[DEST, UNWIND] / costs[SOCKET, DWARF]
    goal("99% of stacks reach _start", f"{whole[UNWIND]:.1f}%", whole[UNWIND] >= 99)
    goal("at most 500 bytes a sample", f"{sizes[DEST, UNWIND]:.0f}", sizes[DEST, UNWIND] <= 500)
    goal(f"at most 0.4 of {SOCKET.label} with DWARF", f"{share:.3f}", share <= 0.4)
    goal("at most 10 bytes a row", f"{taken / rows:.1f}", taken <= 10 * rows)


@contextmanager
def thin_link(guest: Guest, mbit: int) -> Iterator[None]:
    """Both ways, since the tables travel towards the target."""
    parameters = f"rate {mbit}mbit burst 32kb latency 50ms"
    on_host = [str(find_program("tc")), "qdisc"]
    outgoing = Qdisc(guest, "tbf", parameters)
    subprocess.run([*on_host, "add", "dev", network.TAP, "root", "tbf", *parameters.split()],
                   check=True)
    try:
        yield
    finally:
        subprocess.run([*on_host, "del", "dev", network.TAP, "root"], check=True)
        outgoing.remove()


def over_thin_links(rig: Rig, report: Report) -> None:
    guest, command = prepare(rig)
    for mode in (DWARF, UNWIND):
        whole_percent_with(rig, mode, f"{command} 2")

    report.table(f"Two jobs on two CPUs, with `-a -F {HZ}` and the files in the host's cache:",
                 "Link", "Call chains", "Samples that arrived", "Lost",
                 "Stacks that reach `_start`")
    for mbit, mode in [*((mbit, UNWIND) for mbit in LINKS_MBIT), (LINKS_MBIT[0], DWARF)]:
        with thin_link(guest, mbit), rig.dialled(f"-a -e cpu-clock -F {HZ} {mode}"):
            guest.run(f"{command} {THIN_ROUNDS} & {command} {THIN_ROUNDS}; wait", timeout=900)
            lost = int(guest.status()["lost"])
        whole = whole_percent(rig)
        arrived = count_and_remove(rig.output)
        lost = max(lost, arrived.lost)
        report.row(f"{mbit} Mbit/s", f"`{mode.split()[-1]}`", f"{arrived.sizes.total():,}",
                   f"{lost:,}", f"{whole:.1f}%")
        if mode == UNWIND:
            goal(f"nothing lost at {mbit} Mbit/s", f"{lost:,}", not lost)
