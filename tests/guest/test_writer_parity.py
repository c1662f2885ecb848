# SPDX-License-Identifier: GPL-2.0
"""A file does not tell which writer made it. Each test records the same events with both."""

import re
import struct
import subprocess
from collections import Counter
from itertools import pairwise

import pytest

from harness import numbered
from harness.live import interrupt
from harness.saved import timed_samples
from vm import build
from vm.initramfs import BIN

ROOMY = ("-m", "8M")
TRACING = "/sys/kernel/tracing"
STATIC_PROGRAMS_START = 0x400000
NO_ID = 2**32 - 1
CONTEXT_USER = struct.pack("<q", -512)
FIELDS = "trace:comm,pid,tid,cpu,event,ip,sym,dso,trace"

# These fire only for the workload. They have strings, dynamic arrays, filters and periods.
WORKLOADS_EVENTS = (
    "-e", f"{numbered.EVENT},sched:sched_process_exec,sched:sched_process_exit,task:task_rename",
    "--filter", 'comm == "count" || comm == "marks"',
    "-e", "raw_syscalls:sys_enter", "--filter", "id == 187 || id == 213",
    "-e", f"{numbered.EVENT}/period=7/",
    "-e", "both:call,both:back,both:user_call,both:user_back")
WORK = ("count -m 100; calls 20; marks types; marks as name 'a\ttext'; "
        "unshare -pf sh -c 'count -s 1 10; calls 3'")

# These fire in any task and context: in the idle task, in dead ones, and in interrupts.
SYSTEMS_EVENTS = ("-e", "sched:sched_switch,sched:sched_waking,sched:sched_stat_runtime,"
                  "sched:sched_process_free,irq:softirq_entry,timer:hrtimer_expire_entry")


def begin(remote, writer, *options):
    recorder = remote.begin("record", "-v", "-o", writer, f"--writer={writer}", *ROOMY, *options)
    assert f"{writer}'s writer" in recorder.stderr
    assert writer == "kernel" or "kernel's writer" not in recorder.stderr
    return recorder


def end(*recorders):
    for recorder in recorders:
        assert not interrupt(recorder).summary.lost


def samples(host, writer):
    return Counter(sample for _, sample in timed_samples(host.data(writer)))


def as_perf_shows(host, writer):
    return sorted(re.split(r"\n\n|\n(?!\t)", host.data(writer).script("-F", FIELDS)))


def without_user_frames(sample):
    (count,) = struct.unpack_from("<Q", sample.rest, 16)
    chain, rest = sample.rest[24:24 + 8 * count], sample.rest[24 + 8 * count:]
    return sample._replace(rest=sample.rest[:16] + chain.partition(CONTEXT_USER)[0] + rest)


@pytest.fixture
def probes(guest):
    """Both recordings share these. A second return probe would see the first one's trampoline."""
    symbols = subprocess.run(["nm", build.workloads(guest.kernel.machine) / "calls"], check=True,
                             capture_output=True, text=True).stdout
    offset = int(re.search(r"(\w+) t triple$", symbols, re.M)[1], 16) - STATIC_PROGRAMS_START
    guest.defer(f"echo > {TRACING}/kprobe_events; echo > {TRACING}/uprobe_events")
    guest.run(f"""set -e; cd {TRACING}
        echo 'p:both/call ksys_readahead number=$arg2' >> kprobe_events
        echo 'r:both/back ksys_readahead result=$retval' >> kprobe_events
        echo 'p:both/user_call {BIN}/calls:{offset:#x} name=$comm' >> uprobe_events
        echo 'r:both/user_back {BIN}/calls:{offset:#x} result=$retval' >> uprobe_events""")


@pytest.mark.kernels("6.12", "arm64")
@pytest.mark.all_kernels("6.1", "debug", "arm64-newest")
@pytest.mark.parametrize("options", [(), ("-g",), ("--overwrite", "--call-graph", "fp,3")],
                         ids=["plain", "chains", "snapshot"])
def test_every_field_of_a_workloads_samples(guest, host, probes, remote, options):
    recorders = [begin(remote, writer, "-a", *WORKLOADS_EVENTS, *options)
                 for writer in ("module", "kernel")]
    guest.run(WORK)
    end(*recorders)

    names = [recorder.written[0] for recorder in recorders]
    ours, perfs = (samples(host, name) for name in names)
    assert ours == perfs
    assert len({sample.event for sample in ours}) == 11
    assert as_perf_shows(host, names[0]) == as_perf_shows(host, names[1])


@pytest.mark.kernels("6.12", "arm64")
@pytest.mark.all_kernels("6.1", "debug", "rt", "arm64-newest")
@pytest.mark.parametrize("inner, outer", [("module", "kernel"), ("kernel", "module")])
def test_a_recording_of_the_whole_system_within_another(guest, host, remote, inner, outer):
    recorders = [begin(remote, writer, "-a", "-g", *SYSTEMS_EVENTS) for writer in (outer, inner)]
    guest.run("for i in $(seq 20); do brood 5; done")
    end(*reversed(recorders))

    within, around = samples(host, inner), samples(host, outer)
    dead = [sample for sample in within.elements() if sample.tid == NO_ID]
    assert 0 in {sample.tid for sample in within} and dead

    # Between the two handlers, the other CPU can reap a dying task, which takes its ids. It can
    # also change the frames that a new thread's frame pointer still leads to.
    differing = list((within - around).elements())
    assert len(differing) < len(dead) / 2
    kernel_halves = set(map(without_user_frames, around))
    for sample in differing:
        assert without_user_frames(sample) in kernel_halves or any(
            other._replace(pid=sample.pid, tid=sample.tid) == sample
            and NO_ID in (sample.tid, other.tid) for other in around)


@pytest.mark.parametrize("events", [numbered.EVENT, f"{numbered.EVENT},sched:sched_waking"],
                         ids=["CPU-wide", "for each thread"])
def test_a_process_and_its_children(guest, host, remote, events):
    """A task's own event also gets the wake-ups that name it, with no user half of a chain."""
    parent = guest.start_ready("mkfifo /tmp/go; echo ready; read line < /tmp/go; "
                               "count -g 100 50; count -s 1 -m 50")
    recorders = [begin(remote, writer, "-p", str(parent.pid), "-g", "-e", events)
                 for writer in ("module", "kernel")]
    guest.run("count -s 2 10; echo > /tmp/go")
    for recorder in recorders:
        recorder.wait()

    assert samples(host, "module") == samples(host, "kernel")
    assert samples(host, "module").total() >= 100


def test_a_command(guest, host, remote):
    events = ("-g", "-e", f"{numbered.EVENT},sched:sched_process_exec",
              "--filter", 'comm == "count"')
    outer = begin(remote, "kernel", "-a", *events)
    remote.run("record", "-o", "module", "--writer=module", *events, "sh", "-c",
               "count -m 50; count -s 1 50; true")
    end(outer)

    assert samples(host, "module") == samples(host, "kernel")
    assert samples(host, "module").total() == 102


@pytest.mark.parametrize("clock", [(), ("-k", "monotonic"), ("-k", "monotonic_raw")],
                         ids=["perf's", "monotonic", "raw"])
def test_each_time_lies_between_those_of_the_neighbouring_events(guest, host, remote, clock):
    """The pause crosses a step of the time's upper half. The other clocks have no tracepoints."""
    recorders = [begin(remote, writer, "-a", "-e", numbered.EVENT, *clock)
                 for writer in ("module", "kernel")]
    guest.run("taskset 1 sh -c 'count 100; sleep 4.4; count 100'")
    end(*recorders)

    assert_interleaved(host, 200)


@pytest.mark.parametrize("clock", ["realtime", "boottime", "tai"])
def test_a_markers_time_on_the_clocks_that_tracepoints_lack(guest, host, remote, clock):
    recorders = [begin(remote, writer, "-a", "-e", "perfnet:marker", "-k", clock)
                 for writer in ("module", "kernel")]
    guest.run("taskset 1 marks types")
    end(*recorders)

    assert_interleaved(host, 6)


def assert_interleaved(host, count):
    ours, perfs = (list(timed_samples(host.data(writer))) for writer in ("module", "kernel"))
    assert [sample for _, sample in ours] == [sample for _, sample in perfs] and len(ours) == count
    times = [(mine[0], theirs[0]) for mine, theirs in zip(ours, perfs)]
    # A clock may stand still, and the module dates a sample a nanosecond early.
    assert all(max(earlier) <= min(later) + 1 for earlier, later in pairwise(times))
