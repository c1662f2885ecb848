# SPDX-License-Identifier: GPL-2.0
"""The target's own troubles do no harm: hotplug, suspend, scarce memory, rmmod at any moment."""

import os
import random
import re
import shutil
import signal

import pytest

from harness import numbered
from vm.network import DEST, HOST
from vm.wait import wait_until

CPU1 = "/sys/devices/system/cpu/cpu1/online"
# `make soak` raises this.
CYCLES = int(os.environ.get("PERFNET_CYCLES", 12))


def emit_on_cpu1(guest, host, first):
    """Events are reopened a moment after a CPU comes up. Return the first number not made."""
    def arrived():
        nonlocal first
        guest.run(f"taskset 2 count -f {first} 1; usleep 300000")
        first += 1
        return numbered.has_arrived(host.data(), first - 1)

    wait_until(arrived, "an event from CPU 1")
    guest.run(f"taskset 2 count -f {first} 100")
    return first + 100


@pytest.mark.all_kernels
def test_a_cpu_that_comes_and_goes_is_recorded_under_listed_ids(guest, host, record):
    guest.run(f"echo 0 > {CPU1}")
    guest.defer(f"echo 1 > {CPU1}")
    rounds = 50 if guest.kernel.name == "6.12" else 5
    with record("-e", numbered.EVENT, "-e", "cpu-clock/freq=20/", "--no-delay") as receiver:
        guest.run(f"echo 1 > {CPU1}")
        middle = emit_on_cpu1(guest, host, 1)
        guest.run(f"for i in $(seq {rounds}); do echo 0 > {CPU1}; echo 1 > {CPU1}; done")
        end = emit_on_cpu1(guest, host, middle)

    data = host.data()
    found = [int(number, 16) for number in re.findall(r"\[001\].*offset: (\w+)", data.script())]
    assert set(found) >= {*range(middle - 100, middle), *range(end - 100, end)}
    assert len(data.script("-F", "tid").splitlines()) == receiver.summary.samples
    data.report()


def test_a_recording_outlives_a_suspend(guest, host, record):
    """pm_test goes through the freezer, the devices and the CPUs, and wakes by itself."""
    guest.run("echo 1 > /sys/module/suspend/parameters/pm_test_delay")
    guest.run("echo processors > /sys/power/pm_test; echo deep > /sys/power/mem_sleep")
    guest.defer("echo none > /sys/power/pm_test")
    with record("-e", numbered.EVENT, "--no-delay"):
        guest.run("count -f 1 100")
        guest.run("echo mem > /sys/power/state")
        end = emit_on_cpu1(guest, host, 101)
    assert "PM: suspend exit" in guest.log() and "Disabling non-boot CPUs" in guest.log()
    numbers = numbered.streams(host.data())[0]
    assert numbers[:100] == list(range(1, 101)) and numbers[-100:] == list(range(end - 100, end))


def test_a_recording_goes_on_when_memory_is_scarce(guest, host, record):
    guest.mount("/tmp/hog", "-t tmpfs -o size=100%")
    with record("-e", numbered.EVENT, "-m", "1024") as receiver:
        spare = int(re.search(r"MemAvailable: +(\d+)", guest.read("/proc/meminfo"))[1]) // 1024
        guest.run(f"fallocate -l {spare - 8}M /tmp/hog/file")
        guest.run("taskset 1 count 20000")
        guest.set_parameter("dest", "")
        receiver.wait()
        guest.run("rm /tmp/hog/file")
    assert numbered.streams(host.data()) == {0: list(range(20000))}


def allow_failures(guest):
    """Let fail-nth reach every kind of allocation, and keep quiet about it."""
    guest.run("""set -e; cd /sys/kernel/debug
        for kind in failslab fail_page_alloc; do
            echo N > $kind/ignore-gfp-wait; echo 0 > $kind/verbose
        done
        echo N > fail_page_alloc/ignore-gfp-highmem; echo 0 > fail_page_alloc/min-order""")


def in_turn(last, seed):
    """Which allocations to fail: the first ones one by one, then a spread of the rest."""
    dense = CYCLES * 2 // 3
    return [*range(1, dense + 1),
            *sorted(random.Random(seed).sample(range(dense + 1, last + dense), CYCLES - dense))]


def check_unharmed(guest, host):
    receiver = host.receive("-B", "-e", numbered.EVENT)
    guest.insmod(DEST)
    guest.wait_for_state("recording")
    guest.run("count 100")
    guest.rmmod()
    assert receiver.wait().summary.samples == 100
    assert "perfnet" not in guest.run("cat /proc/[0-9]*/comm", check=False).stdout
    assert guest.leaks() == ""


@pytest.mark.kernels("debug")
def test_any_allocation_of_a_set_up_may_fail(guest, host):
    allow_failures(guest)
    guest.insmod()
    thread = "/proc/$(pidof perfnet)/fail-nth"
    hits = 0
    for nth in in_turn(1500, seed=1):
        # While the receiver is stopped, the module's thread waits for its hello.
        receiver = host.receive("-B", "-e", numbered.EVENT, "-m", "4", "--duration", "0.01",
                                "--resume-timeout", "2")
        receiver.pause()
        guest.run(f"echo {HOST} > /sys/module/perfnet/parameters/dest; echo {nth} > {thread}")
        receiver.resume()
        receiver.wait(None)
        assert receiver.popen.returncode in (0, 1, 2), receiver.stderr
        hits += guest.run(f"cat {thread}; echo 0 > {thread}").stdout.strip() == "0"
        guest.set_parameter("dest", "")
    guest.rmmod()
    assert hits >= CYCLES * 2 // 3
    check_unharmed(guest, host)


@pytest.mark.kernels("debug")
def test_rmmod_at_any_moment(guest, host):
    """The moments are those of the host's words: connect, walk, stream and fetch."""
    chance = random.Random(2)
    crowd = guest.start_ready("crowd 100 1000")
    flood = guest.start("exec count -g 100 1000000000")
    guest.install_module()
    for cycle in range(CYCLES):
        moment = ("", "runs Linux", "Ctrl-C", "Ctrl-C")[cycle % 4]
        fetches = cycle % 4 == 3
        if fetches:
            shutil.rmtree(host.home / ".debug/guest", ignore_errors=True)
        receiver = host.receive("-v", "-e", numbered.EVENT, "--resume-timeout", "0",
                                *["-B"] * (not fetches))
        guest.insmod()
        guest.set_parameter("dest", HOST)
        wait_until(lambda: moment in receiver.stderr, moment)
        rmmod = f"usleep {chance.randrange(600_000)}; rmmod perfnet"
        if fetches:
            receiver.signal(signal.SIGINT)
        job = guest.start(rmmod)
        if chance.random() < 0.3:
            receiver.signal(signal.SIGKILL)
        job.wait()
        receiver.signal(signal.SIGTERM)
        assert receiver.wait(None).popen.returncode in (0, 1, -signal.SIGKILL), receiver.stderr
    crowd.kill()
    flood.kill()
    check_unharmed(guest, host)
