# SPDX-License-Identifier: GPL-2.0
"""The target's own troubles do no harm: hotplug, suspend, scarce memory, rmmod at any moment."""

import random
import re
import shutil
import signal
import time

import pytest

from harness import numbered
from vm.network import DEST, GUEST, HOST
from vm.wait import wait_until

CPU1 = "/sys/devices/system/cpu/cpu1/online"
PLENTY = 1_000_000
DEST_FILE = "/sys/module/perfnet/parameters/dest"
# The write returns only once events run.
CALL = f"echo {HOST} > {DEST_FILE} 2> /dev/null &"


def emit_on_cpu1(guest, host, first):
    """Events are reopened a moment after a CPU comes up. Return the first number not made."""
    def arrived():
        made.append(first + len(made))
        guest.run(f"taskset 2 count -f {made[-1]} 1")
        return any(numbered.has_arrived(host.data(), number) for number in made)

    made = []
    wait_until(arrived, "an event from CPU 1")
    guest.run(f"taskset 2 count -f {made[-1] + 1} 100")
    return made[-1] + 101


@pytest.mark.all_kernels
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.mini
@pytest.mark.soak
def test_a_cpu_that_comes_and_goes_is_recorded_under_listed_ids(guest, host, record, cycles):
    guest.run(f"echo 0 > {CPU1}")
    guest.defer(f"echo 1 > {CPU1}")
    rounds = cycles(3, 50)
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


@pytest.mark.mini(slow=True)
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


def in_turn(cycles, count):
    """Which of `count` allocations to fail: all, or one from each of `cycles` stretches."""
    chance = random.Random(1)
    return sorted({1 + int(count * (number + chance.random()) / cycles)
                   for number in range(cycles)})


def check_unharmed(guest, host):
    receiver = host.receive("-B", "-e", numbered.EVENT)
    guest.insmod(DEST)
    guest.run("count 100")
    guest.rmmod()
    assert receiver.wait().summary.samples == 100
    assert "perfnet" not in guest.run("cat /proc/[0-9]*/comm", check=False).stdout


@pytest.mark.kernels("debug")
@pytest.mark.soak
def test_any_allocation_of_a_load_may_fail(guest, host, cycles):
    """The kernel's own allocations come first, so the module's are counted from the end."""
    def load(nth):
        return int(guest.run(f"""failing {nth} {module} listen={GUEST} keyfile=/tmp/key
            [ ! -d /sys/module/perfnet ] || rmmod perfnet""").stdout)

    module = guest.install_recorder()
    guest.put("/tmp/key", "ab" * 32)
    allow_failures(guest)
    load(PLENTY)
    count = PLENTY - load(PLENTY)
    turns = in_turn(cycles(4, 125), count // 2)
    assert sum(load(count - back) == 0 for back in turns) >= len(turns) // 2
    check_unharmed(guest, host)


@pytest.mark.kernels("debug")
@pytest.mark.soak
def test_any_allocation_of_a_recording_may_fail(guest, host, cycles):
    def record(nth):
        """Return how many allocations were left until the failure."""
        # While the receiver is stopped, the module's thread waits for its hello.
        receiver = host.receive("-B", "-e", numbered.EVENT, "-m", "4", "--duration", "0.01",
                                "--resume-timeout", "2")
        receiver.pause()
        thread = guest.run(f"""{CALL}
            until pid=$(pidof perfnet); do :; done
            echo {nth} > /proc/$pid/fail-nth; echo /proc/$pid/fail-nth""").stdout.strip()
        receiver.resume()
        assert receiver.wait(None).popen.returncode in (0, 1, 2), receiver.stderr
        # A rejected recording ends the thread.
        return int(guest.run(f"cat {thread} || echo 0; echo > {DEST_FILE}").stdout)

    allow_failures(guest)
    # A failure can leave the write of dest waiting for a receiver that has gone.
    guest.insmod("patience_ms=5000")
    record(PLENTY)
    count = PLENTY - record(PLENTY)
    turns = in_turn(cycles(4, 250), count)
    hits = sum(record(nth) == 0 for nth in turns)
    print(f"{hits} failures among {count} allocations")
    # The number of allocations varies, but those of its first half are always made.
    assert hits >= len(turns) // 2
    guest.rmmod()
    check_unharmed(guest, host)


@pytest.mark.kernels("debug")
@pytest.mark.soak
@pytest.mark.all_kernels("rt")
def test_rmmod_at_any_moment(guest, host, cycles):
    """The moments are spread over a whole recording: connect, walk, stream and fetch."""
    def cycle(wait, kill_after=None):
        shutil.rmtree(host.home / ".debug/guest", ignore_errors=True)
        receiver = host.receive("-e", numbered.EVENT, "--duration", "0.3", "--resume-timeout", "0")
        job = guest.start(f"{insmod}; {CALL}\n echo ready; {wait}; rmmod perfnet")
        if kill_after is not None:
            job.wait_for_output("ready")
            time.sleep(kill_after)
            receiver.signal(signal.SIGKILL)
        return receiver, job

    def whole_recording():
        """Its length, if it has samples. A guest that is held up may make none in time."""
        receiver, job = cycle("until [ -e /tmp/over ]; do usleep 50000; done; rm /tmp/over")
        job.wait_for_output("ready")
        start = time.monotonic()
        samples = receiver.wait().summary.samples
        seconds = time.monotonic() - start
        guest.run("touch /tmp/over")
        job.wait()
        return seconds if samples > 0 else None

    # rmmod waits for the write of dest, and that for a receiver which may have been killed.
    insmod = guest.insmod_command("patience_ms=5000")
    flood = guest.start("exec count -g 2000 1000000000")
    # The first also fetches the kernel's symbols.
    wait_until(whole_recording, "a recording with samples")
    length = wait_until(whole_recording, "a recording with samples")
    chance, count = random.Random(2), cycles(4, 250)
    for number in range(count):
        moment = length * (number + chance.random()) / count
        receiver, job = cycle(f"usleep {int(moment * 1e6)}", moment if number % 3 == 2 else None)
        job.wait()
        receiver.signal(signal.SIGTERM)
        assert receiver.wait(None).popen.returncode in (0, 1, -signal.SIGKILL), receiver.stderr
    flood.kill()
    check_unharmed(guest, host)
