# SPDX-License-Identifier: GPL-2.0
"""What perfnet takes from a target is bounded by what that has, and one account shows it."""

import re
import signal

import pytest

from harness.names import USER_CLOCK, hot_names
from lab.recorders import PATIENT
from vm.network import HOST
from vm.wait import wait_until

small_board = pytest.mark.machine(memory_mb=128, only_workloads=("brood", "spin"))

# Closing a tracepoint's last event takes a grace period, so these are all the same event.
MANY_EVENTS = ("-e", ",".join(["page-faults"] * 700))
THREADS = "300"


def kib(guest, name):
    return int(guest.status()[name].split()[0])


def meminfo(guest, name):
    return int(re.search(rf"^{name}: +(\d+)", guest.read("/proc/meminfo"), re.M)[1])


def assert_nobody_died(guest):
    assert "oom-killer" not in guest.log()


def wait_until_all_is_returned(guest):
    costs = ("for rings", "for events", "for held files", "for buffers", "disk")
    wait_until(lambda: not any(kib(guest, cost) for cost in costs), "the refunds", interval=0.2)


@small_board
def test_the_main_job_on_a_small_board(guest, host, record):
    with record(*USER_CLOCK, "-g") as receiver:
        guest.run("spin 300")
        used, limit = map(int, re.findall(r"\d+", guest.status()["memory"]))
        assert 0 < kib(guest, "for rings") < used < limit <= meminfo(guest, "MemTotal") / 4
    assert receiver.summary.exact and hot_names(host.data())["spin"] == "spin_loop"
    assert_nobody_died(guest)


@small_board
@pytest.mark.mini
def test_too_many_events_or_too_large_rings_are_refused(guest, remote):
    measured = guest.start_ready(f"exec brood {THREADS} stay")
    refused = remote.run("stat", *MANY_EVENTS, "-p", str(measured.pid), status=1).stderr
    assert re.search(r"may take \d+ MiB of the target's memory.*fewer events or threads", refused)
    wait_until_all_is_returned(guest)

    refused = remote.run("record", "-a", "-m", "16M", status=1).stderr
    assert re.search(r"may take \d+ MiB of the target's memory.*a smaller -m", refused)
    wait_until_all_is_returned(guest)

    remote.run("stat", "-e", "page-faults", "-p", str(measured.pid), "--duration", "0.1")
    assert measured.running()
    assert_nobody_died(guest)


@small_board
def test_what_new_threads_inherit_is_bounded_too(guest, remote):
    run = remote.run("stat", *MANY_EVENTS, "brood", THREADS, status=1)
    assert "ready" in run.stdout
    assert re.search("new threads or processes are not measured.*memory.*fewer events", run.stderr)
    assert_nobody_died(guest)
    wait_until_all_is_returned(guest)


@small_board
def test_tasks_that_have_ended_cost_nothing(guest, remote):
    """Together these would be several times the limit."""
    events = ("-e", ",".join(["page-faults"] * 200))
    run = remote.run("stat", *events, "sh", "-c", "for i in $(seq 150); do (:); done")
    assert "not measured" not in run.stderr


@small_board
def test_the_default_rings_shrink_with_what_is_available(guest, host, record):
    guest.mount("/tmp/hog", "-t tmpfs -o size=100%")
    guest.install_recorder()
    guest.run(f"fallocate -l {meminfo(guest, 'MemAvailable') - (7 << 10)}K /tmp/hog/file")
    with record(*USER_CLOCK, "--call-graph", "dwarf"):
        guest.run("spin 100")
        assert kib(guest, "for rings") <= 2 << 10
    assert_nobody_died(guest)


@pytest.mark.slow
@pytest.mark.all_kernels
def test_copies_are_in_the_account_and_end_where_memory_does(guest, remote):
    """Also under lockdep, since the probe on a fork takes perf's locks."""
    stat = remote.start("stat", "-e", ",".join(["page-faults"] * 50), "brood", "100", "stay")
    wait_until(lambda: "ready" in stat.stdout, "the threads")
    wait_until(lambda: kib(guest, "for events") > 50 * 100, "the copies", interval=0.2)
    assert kib(guest, "for events") < 3 * 50 * 100
    stat.signal(signal.SIGINT)
    stat.wait(None)
    wait_until_all_is_returned(guest)

    # Leave less available than the next command's copies need.
    guest.mount("/tmp/hog", "-t tmpfs -o size=100%")
    guest.run(f"fallocate -l {meminfo(guest, 'MemAvailable') - (60 << 10)}K /tmp/hog/file")
    run = remote.run("stat", "-e", ",".join(["page-faults"] * 200), "brood", "300", status=1)
    assert "not measured" in run.stderr
    assert_nobody_died(guest)
    wait_until_all_is_returned(guest)


def record_spin(guest, host):
    receiver = host.receive(*USER_CLOCK)
    guest.set_parameter("dest", HOST)
    guest.run("spin 200")
    guest.rmmod()
    receiver.wait()
    assert hot_names(host.data())["spin"] == "spin_loop"


@pytest.mark.all_kernels
def test_the_loaders_heap_is_freed(guest, host):
    loader = guest.start_ready(f"exec loader 80 {guest.install_recorder()} {PATIENT}")
    with_heap = meminfo(guest, "AnonPages")
    loader.kill()
    wait_until(lambda: with_heap - meminfo(guest, "AnonPages") > 70 << 10, "the heap to go",
               interval=0.2)
    wait_until(lambda: 16 < kib(guest, "for loader") < 256, "the account", interval=0.2)
    record_spin(guest, host)


@pytest.mark.all_kernels("6.1", "6.12")
def test_the_loader_may_be_a_victim_of_the_oom_killer(guest, host):
    """The reaper marks the address space so that no private page can be faulted in again."""
    guest.run(f"loader 8 {guest.install_recorder()} {PATIENT} reaped")
    record_spin(guest, host)
