# SPDX-License-Identifier: GPL-2.0
"""Recording beside a real-time task that never sleeps. It never ends, so a hang is a time-out."""

import signal

import pytest

from lab.perf import hottest
from vm.network import DEST
from vm.wait import wait_until

CLOCK = ("-e", "cpu-clock", "-F", "199")
HOG = ("hog_loop", "/guest/bin/hog")
SCHED_OTHER, SCHED_FIFO = 0, 1
RT_RUNTIME = "/proc/sys/kernel/sched_rt_runtime_us"

one_cpu = pytest.mark.machine(cpus=1)

# 6.1 throttles real-time tasks, and 6.12 has a server for the ordinary ones.
both_schedulers = pytest.mark.all_kernels("6.1", "6.12")


def policies(guest):
    """Of perfnet's threads."""
    stats = guest.run("for pid in $(pidof perfnet perfnet-mini); do cat /proc/$pid/task/*/stat; "
                      "done").stdout
    return {int(line.rpartition(")")[2].split()[38]) for line in stats.splitlines()}


def wait_for_more_samples(host):
    file = host.folder / "perf.data"
    size = file.stat().st_size
    wait_until(lambda: file.stat().st_size > size + 12000, "samples", interval=0.1)


def assert_hog_was_recorded(host, receiver):
    assert hottest(host.data().samples("hog")) == HOG
    assert not receiver.summary.lost


@one_cpu
@both_schedulers
@pytest.mark.mini
def test_a_hog_that_starts_later_stops_neither_the_recording_nor_rmmod(guest, host, record):
    with record(*CLOCK) as receiver:
        hog = guest.start_ready("exec hog fifo 50")
        wait_for_more_samples(host)
    assert hog.running()
    assert_hog_was_recorded(host, receiver)


@one_cpu
@both_schedulers
@pytest.mark.slow
@pytest.mark.mini
@pytest.mark.parametrize("kind", ["fifo 99", "fifo 1", "rr 50", "deadline"])
def test_a_recording_begins_and_ends_under_a_hog(guest, host, remote, kind):
    hog = guest.start_ready(f"exec hog {kind}")
    recorder = remote.begin("record", "-a", *CLOCK)
    wait_for_more_samples(host)
    recorder.signal(signal.SIGINT)
    recorder.wait()
    assert hog.running()
    assert_hog_was_recorded(host, recorder)


@one_cpu
@both_schedulers
def test_ctrl_c_ends_a_command_that_is_a_hog(host, remote):
    recorder = remote.begin("record", *CLOCK, "hog", "fifo", "99")
    wait_until(lambda: "ready" in recorder.stdout, "the hog")
    wait_for_more_samples(host)
    recorder.signal(signal.SIGINT)
    assert_hog_was_recorded(host, recorder.wait(128 + signal.SIGINT))


@one_cpu
@pytest.mark.slow
@pytest.mark.mini
def test_the_sender_never_outranks_a_hog_and_is_real_time_again_after_it(guest, host, record):
    with record(*CLOCK):
        wait_until(lambda: SCHED_FIFO in policies(guest), "a real-time sender", interval=0.2)
        hog = guest.start_ready("exec hog fifo 2")
        wait_until(lambda: policies(guest) == {SCHED_OTHER}, "an ordinary sender", interval=0.2)
        hog.kill()
        wait_until(lambda: SCHED_FIFO in policies(guest), "a real-time sender", interval=0.2)


@both_schedulers
@pytest.mark.slow
@pytest.mark.mini
def test_attaching_to_hogs_on_every_cpu(guest, host, remote):
    hogs = [guest.start_ready(f"exec taskset -c {cpu} hog fifo 50") for cpu in (0, 1)]
    recorder = remote.begin("record", *CLOCK, "-p", ",".join(str(hog.pid) for hog in hogs))
    wait_for_more_samples(host)
    recorder.signal(signal.SIGINT)
    recorder.wait()
    guest.rmmod()
    assert all(hog.running() for hog in hogs)
    assert_hog_was_recorded(host, recorder)


@pytest.mark.slow
@pytest.mark.mini
def test_a_hog_on_one_cpu_with_throttling_switched_off(guest, host):
    """Not on 6.1, where that starves ksoftirqd, and no RCU grace period ends any more."""
    guest.defer(f"echo {guest.read(RT_RUNTIME).strip()} > {RT_RUNTIME}")
    guest.run(f"echo -1 > {RT_RUNTIME}")
    receiver = host.receive(*CLOCK)
    guest.insmod(DEST)
    hog = guest.start_ready("exec taskset -c 1 hog fifo 99")
    wait_for_more_samples(host)
    guest.rmmod()
    assert hog.running()
    assert_hog_was_recorded(host, receiver.wait())
