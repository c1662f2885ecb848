# SPDX-License-Identifier: GPL-2.0
"""Events that need more than opening: their scope, their cgroup, and what a refusal says."""

import re

import pytest

from harness import numbered
from harness.live import interrupt

NUMBERED = ("-e", numbered.EVENT)
FUNCTION = ("-e", "ftrace:function")
SENDING = ("--filter", "ip == tcp_sendmsg_locked || ip == ksys_readahead")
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


@pytest.mark.parametrize("asked", [(), ("--exclude-perf",)], ids=["unasked", "asked"])
def test_the_function_tracer_leaves_the_sender_out(guest, host, remote, asked):
    recorder = remote.begin("record", "-a", *FUNCTION, *SENDING, *asked)
    guest.run("count 5")
    said = interrupt(recorder).stderr
    data = host.data()
    assert len(data.samples("count")) == 5 and not data.samples("perfnet")
    assert ("leaves out perfnet's thread" in said) == (not asked)


@pytest.mark.mini(only=True)
def test_a_sender_that_the_function_tracer_cannot_leave_out_is_named(guest, remote):
    options = ("record", "-a", *FUNCTION, *SENDING)
    refusal = remote.run(*options, "--exclude-perf", "sleep", "0.1", status=1).stderr
    assert "cannot leave perfnet's thread out" in refusal and "filter (" not in refusal
    assert "feed on itself" in remote.run(*options, "sleep", "0.1").stderr


def test_the_function_tracer_of_a_command_has_no_sender_to_leave_out(host, remote):
    remote.run("record", *FUNCTION, *SENDING, "--exclude-perf", "count", "5")
    assert len(host.data().samples("count")) == 5


@pytest.mark.mini
def test_a_bad_filter_of_the_function_tracer_is_still_blamed(remote):
    for asked in (), ("--exclude-perf",):
        said = remote.run("record", "-a", *FUNCTION, "--filter", "ip == nonesuch", *asked,
                          "sleep", "0.1", status=1).stderr
        assert "rejects the filter" in said and said.count("\n") == 1
