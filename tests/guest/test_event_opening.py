# SPDX-License-Identifier: GPL-2.0
"""Events that need more than opening: their scope, their cgroup, and what a refusal says."""

import re

import pytest

from harness import numbered
from harness.live import interrupt
from harness.remote import Remote

NUMBERED = ("-e", numbered.EVENT)
CPU1 = "/sys/devices/system/cpu/cpu1/online"
# The ids of one event that fit in a record of perf's pipe format.
MAX_IDS = 8174


def test_a_uprobe_on_one_process_traps_no_other(guest, remote):
    """uprobe_perf_filter() in kernel/trace/trace_uprobe.c: a CPU-wide one is put into all."""
    idle = guest.start_ready("echo ready; exec sleep 1000")
    recorder = remote.begin("record", "-e", "uprobe:/guest/bin/count:main", "-p", str(idle.pid))
    hits = guest.run("count 1; cat /sys/kernel/tracing/uprobe_profile").stdout.split()[-1]
    interrupt(recorder)
    assert hits == "0"


@pytest.mark.slow
@pytest.mark.mini
@pytest.mark.parametrize("output", ["file", "pipe"])
def test_more_threads_times_cpus_than_a_file_has_ids(guest, host, remote, output):
    """The recording ends first, since the exit of a thread wakes every event of its rings."""
    swarm = guest.start_ready(f"exec swarm {MAX_IDS // int(guest.run('nproc').stdout) + 1} 4")
    swarm.signal("STOP")
    guest.run("mkfifo /tmp/go")
    last = guest.start_ready("echo ready; read go < /tmp/go; exec count -m 20")
    with open(host.folder / "pipe", "wb") as pipe:
        recorder = remote.begin("record", "-e", f"{numbered.EVENT}/inherit/", "-p",
                                f"{swarm.pid},{last.pid}",
                                "-o", "-" if output == "pipe" else "file", stdout=pipe)
    guest.run("echo > /tmp/go")
    last.wait()
    interrupt(recorder)
    assert numbered.streams(host.data(output)) == {0: list(range(20))}


@pytest.mark.mini(only=True)
def test_more_threads_times_cpus_than_the_mini_recorder_has_descriptors(guest, host):
    limit = "/proc/sys/fs/nr_open"
    guest.defer(f"echo {guest.read(limit).strip()} > {limit}")
    guest.run(f"echo 128 > {limit}")
    remote = Remote(guest, host)
    swarm = guest.start_ready("exec swarm 100 4")
    swarm.signal("STOP")
    options = ("record", *NUMBERED, "--duration", "0.1")
    assert "out of descriptors" in remote.run(*options, "-p", str(swarm.pid), status=1).stderr
    remote.run(*options, "-t", str(swarm.pid))


def test_a_clock_that_tracepoints_lack_is_not_blamed_on_the_filter(remote):
    said = remote.run("record", "-k", "realtime", *NUMBERED, "--filter", "fd > 1", "true",
                      status=1).stderr
    assert "-k mono" in said and "filter" not in said


def test_a_cgroup_by_its_path(guest, remote):
    guest.mount("/sys/fs/cgroup", "-t cgroup2")
    guest.run("cd /sys/fs/cgroup; echo +pids > cgroup.subtree_control; mkdir box")
    guest.defer("rmdir /sys/fs/cgroup/box; echo -pids > /sys/fs/cgroup/cgroup.subtree_control")
    work = ("sh", "-c", "count -s 1 7; echo $$ > /sys/fs/cgroup/box/cgroup.procs; count -s 2 9")
    said = remote.run("stat", "-x,", "-a", *NUMBERED * 3, "-G",
                      "/sys/fs/cgroup/box/,0::/box,/sys/fs/cgroup", *work).stderr
    assert re.findall(r"^\d+", said, re.M) == ["9", "9", "16"]


@pytest.mark.slow
def test_the_function_tracer_leaves_the_sender_out(guest, host, remote):
    """Each open patches every function of the kernel, which is quickest with one CPU."""
    guest.run(f"echo 0 > {CPU1}")
    guest.defer(f"echo 1 > {CPU1}")
    recorder = remote.begin("record", "-a", "-e", "ftrace:function", "--filter",
                            "ip == tcp_send_mss || ip == ksys_readahead", "--exclude-perf")
    guest.run("count 5")
    interrupt(recorder)
    assert [sample.comm for sample in host.data().samples()] == ["count"] * 5
