# SPDX-License-Identifier: GPL-2.0
"""--comm and -u, which choose tasks that may not exist yet."""

import re

import pytest

from harness import numbered
from harness.live import interrupt
from harness.names import hot_names
from vm.wait import wait_until

NUMBERED = ("-e", numbered.EVENT)
LONG_NAME = "a-name-of-more-than-15"

both_writers = pytest.mark.parametrize("writer", ["auto", "kernel"])


@pytest.fixture
def users(guest):
    guest.put("/etc/passwd", "root:x:0:0::/:/bin/sh\nann:x:1000:1000::/:/bin/sh\n")
    guest.defer("rm /etc/passwd")


@pytest.mark.mini
@pytest.mark.kernels("6.12", "debug")
@both_writers
def test_comm_takes_present_and_later_processes_and_no_others(guest, host, remote, writer):
    guest.run(f"cd /tmp; cp /guest/bin/count wanted; cp wanted {LONG_NAME}")
    present = guest.start("exec /tmp/wanted -s 1 -g 1000 100000000")
    recorder = remote.begin("record", *NUMBERED, f"--writer={writer}",
                            "--comm", f"wanted,{LONG_NAME}")
    guest.run(f"count -s 9 50; /tmp/wanted -s 2 -m 30; /tmp/{LONG_NAME} -s 3 20; count -s 9 50")
    wait_until(lambda: numbered.count_so_far(host.data(), 1), "the present process")
    present.kill()
    interrupt(recorder)

    streams = numbered.streams(host.data())
    assert streams.keys() == {1, 2, 3}
    assert (streams[2], streams[3]) == (list(range(30)), list(range(20)))
    assert recorder.summary.samples == sum(map(len, streams.values()))


@pytest.mark.mini
def test_comm_takes_threads_whatever_their_names(guest, host, remote):
    recorder = remote.begin("record", "-e", "syscalls:sys_enter_getppid", "--comm", "swarm")
    swarm = guest.start_ready("exec swarm 5 8")
    swarm.signal("USR1")
    threads = swarm.wait().stdout.split()[1:]
    interrupt(recorder)
    assert sorted(sample.comm for sample in host.data().samples()) == \
        sorted(f"t{number}" for number in threads)


def test_comm_samples_have_their_names_and_stacks(guest, host, remote):
    guest.start("exec spin_other")
    recorder = remote.begin("record", "-e", "cpu-clock", "--call-graph", "unwind", "--comm", "spin")
    guest.run("spin 200")
    interrupt(recorder)
    assert hot_names(host.data())["spin"] == "spin_loop"
    assert len({sample.pid for sample in host.data().samples()}) == 1
    stacks = [stack[:3] for stack in host.data().stacks("spin")]
    assert ["spin_loop", "spin_outer", "main"] in stacks


def test_comm_takes_a_process_before_the_kernel_announces_its_name(guest, host, remote):
    recorder = remote.begin("record", "-e", "kprobe:perf_event_comm", "--comm", "count")
    program = guest.start("exec count 1")
    program.wait()
    interrupt(recorder)
    assert [(sample.pid, sample.comm) for sample in host.data().samples()] == [(program.pid, "sh")]


@pytest.mark.mini
def test_stat_counts_a_later_process_of_the_name_once_it_is_found(guest, remote):
    guest.run("cp /guest/bin/count /tmp/wanted")
    counter = remote.start("stat", "-x,", "-I100", "--per-thread", *NUMBERED, "--comm", "wanted")
    guest.wait_for_state("recording")
    guest.start("exec count -g 1000 100000000")
    later = guest.start("exec /tmp/wanted -g 1000 100000000")
    wait_until(lambda: f",wanted-{later.pid}," in counter.stderr, "the later process")
    assert "count-" not in interrupt(counter).stderr and "came later" in counter.stderr


def test_stat_counts_every_thread_of_the_name_or_says_that_it_may_not(guest, remote):
    swarm = guest.start_ready("exec swarm 50 20")
    counter = remote.start("stat", "-x,", "-I100", "--summary", "-e", "syscalls:sys_enter_getppid",
                           "--comm", "swarm")
    wait_until(lambda: "getppid" in counter.stderr or not counter.running(), "an interval")
    swarm.signal("USR1")
    threads = len(swarm.wait().stdout.split()[1:])
    said = interrupt(counter, None).stderr
    assert ("may not be counted" in said) == (counter.popen.returncode == 1)
    counted = int(re.search(r"summary,(\d+),", said)[1])
    assert counted == threads or (counter.popen.returncode == 1 and counted < threads)


@pytest.mark.mini
@pytest.mark.kernels("6.12", "debug")
def test_uid_takes_a_users_tasks_and_their_children(guest, host, remote, users):
    guest.run("mkfifo -m 666 /tmp/go")
    shell = guest.start_ready("exec su ann -c 'echo ready; read go < /tmp/go; "
                              "/guest/bin/count -s 1 20; true'")
    recorder = remote.begin("record", *NUMBERED, "-u", "ann")
    guest.run("count -s 9 50; echo > /tmp/go")
    shell.wait()
    interrupt(recorder)
    assert numbered.streams(host.data()) == {1: list(range(20))}


def test_the_module_also_takes_a_user_who_logs_in_later(guest, host, remote, users):
    recorder = remote.begin("record", *NUMBERED, "-u", "1000")
    guest.run("su ann -c '/guest/bin/count 7'; count -s 9 50")
    interrupt(recorder)
    assert numbered.streams(host.data()) == {0: list(range(7))}


def test_a_users_work_in_overlayfs_stays_the_users(guest, host, remote, users):
    guest.run("mkdir /tmp/lower /tmp/both; echo text > /tmp/lower/file")
    guest.mount_overlay("/tmp/lower", "/tmp/both")
    recorder = remote.begin("record", "-e", "kprobe:shmem_file_read_iter", "-u", "ann")
    guest.run("su ann -c 'grep -q text /tmp/both/file'")
    interrupt(recorder)
    assert "grep" in [sample.comm for sample in host.data().samples()]


@pytest.mark.slow
def test_the_function_tracer_leaves_the_sender_out_of_roots_tasks(guest, host, remote):
    recorder = remote.begin("record", "-e", "ftrace:function", "--filter", "ip == tcp_sendmsg",
                            "--exclude-perf", "-u", "0")
    guest.let_time_pass()
    assert interrupt(recorder).summary.samples == 0


def test_an_unknown_user_is_named(remote, users):
    assert "-u an: " in remote.run("record", "-u", "an", "sleep", "0.1", status=2).stderr
