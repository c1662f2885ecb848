# SPDX-License-Identifier: GPL-2.0
"""How recordings begin and end, and what loading and unloading leave behind."""

import re
import signal

import pytest

from harness import numbered
from vm.network import DEST, HOST
from vm.wait import wait_until

# insmod and rmmod give up after this many seconds.
PATIENCE = 5
# What a busy machine may add to that.
SLACK = 10


def timed(guest, action):
    start = guest.uptime()
    action()
    return guest.uptime() - start


def tracepoint_is_in_use(guest):
    """The kernel refuses to remove a probe while a perf event has it open."""
    return guest.run("echo -:test/probe >> /sys/kernel/tracing/kprobe_events", check=False).status


def test_the_module_calls_until_a_receiver_answers(guest, host):
    guest.install_module()
    assert PATIENCE - 0.5 < timed(guest, lambda: guest.insmod(DEST)) < PATIENCE + SLACK
    assert [line for line in guest.module_log() if HOST in line]
    status = guest.status()
    assert status["state"] == "calling"
    assert status["last error"]

    receiver = host.receive("-B", "-e", numbered.EVENT)
    guest.wait_for_state("recording", timeout=2 + SLACK)
    guest.run("count 100")
    guest.rmmod()
    assert receiver.wait().summary.samples == 100


def test_duration_ends_a_recording_and_the_next_receiver_gets_a_new_one(guest, host):
    first = host.receive("-e", "cpu-clock", "-F", "199", "--duration", "2")
    guest.start("spin")
    guest.insmod(DEST)
    first.wait()
    times = [sample.time for sample in host.data().samples()]
    assert 1.5 < times[-1] - times[0] < 2 + SLACK

    second = host.receive("-e", numbered.EVENT)
    guest.wait_for_state("recording")
    guest.run("count 100")
    guest.rmmod()
    second.wait()
    assert numbered.streams(host.data()) == {0: list(range(100))}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_a_signal_ends_the_recording_whole(guest, host, number):
    receiver = host.receive("-e", numbered.EVENT)
    guest.insmod(DEST)
    guest.run("count 1000")
    receiver.signal(number)
    assert receiver.wait().summary.samples == 1000
    assert numbered.streams(host.data()) == {0: list(range(1000))}
    guest.wait_for_state("calling")


@pytest.mark.quick
def test_sysfs_steers_a_loaded_module(guest, host):
    receiver = host.receive()
    guest.insmod(f"{DEST} events={numbered.EVENT}")
    guest.set_parameter("events", "task-clock")
    guest.set_parameter("freq", "77")
    guest.run("count 100")
    guest.set_parameter("dest", "")
    receiver.wait()
    assert numbered.streams(host.data()) == {0: list(range(100))}

    receiver = host.receive()
    guest.set_parameter("dest", HOST)
    guest.wait_for_state("recording")
    guest.run("spin 100")
    guest.rmmod()
    receiver.wait()
    assert host.data().events() == ["task-clock"]
    assert host.data().attr()["{ sample_period, sample_freq }"] == "77"


def test_proc_shows_the_recording(guest, record):
    def sent():
        return int(guest.status()["sent"].split()[0])

    with record("-e", numbered.EVENT, "-m", "256"):
        assert guest.status()["state"] == "recording"
        assert HOST in guest.read("/proc/perfnet")
        before = sent()
        guest.run("count 5000")
        wait_until(lambda: sent() > before + 5000 * 64, "the events to be sent", interval=0.1)
        assert guest.status()["lost"].split()[0] == "0"
    assert guest.run("test -e /proc/perfnet", check=False).status == 1


def test_no_event_stays_open_without_a_recording(guest, host):
    probes = "/sys/kernel/tracing/kprobe_events"
    guest.run(f"echo p:test/probe icmp_rcv > {probes}")
    guest.defer(f": > {probes}")
    receiver = host.receive("-e", "test:probe")
    guest.insmod(DEST)
    assert tracepoint_is_in_use(guest)
    receiver.signal(signal.SIGINT)
    receiver.wait()
    wait_until(lambda: not tracepoint_is_in_use(guest), "the event to close", SLACK, interval=0.1)


@pytest.mark.all_kernels
def test_a_host_that_stopped_reading_cannot_hang_rmmod(guest, host):
    receiver = host.receive("-e", numbered.EVENT, "--call-graph", "dwarf", "-m", "2048",
                            "--resume-timeout", "1")
    guest.insmod(DEST)
    receiver.pause()
    # More than the sockets of both sides hold.
    guest.run("count -m 2000")
    assert timed(guest, guest.rmmod) < PATIENCE + SLACK

    receiver.resume()
    receiver.wait(1)
    data = host.data()
    data.loss_expected = True
    assert 0 < len(data.script("-G", "-F", "tid").splitlines()) == receiver.summary.samples


@pytest.mark.all_kernels
def test_the_loaders_file_system_can_be_unmounted(guest, host):
    guest.mount("/tmp/m")
    guest.run("cp /guest/bin/busybox /tmp/m/insmod")
    receiver = host.receive("-e", numbered.EVENT, "-B")
    guest.run(f"/tmp/m/insmod {guest.install_module()} {DEST}")
    wait_until(lambda: not guest.run("umount /tmp/m", check=False).status, "umount", SLACK,
               interval=0.2)
    guest.run("count 100")
    guest.rmmod()
    assert receiver.wait().summary.samples == 100


@pytest.mark.kernels("debug")
def test_fifty_loads_leave_no_warning_and_no_leak(guest, host):
    def free_kb():
        return int(re.search(r"MemAvailable: +(\d+)", guest.read("/proc/meminfo"))[1])

    def cycle(number):
        # Most of a cycle's time would go to symbols.
        receiver = host.receive("-e", numbered.EVENT, "-m", "1024", *["-B"] * bool(number % 10))
        guest.insmod(DEST)
        flood = guest.start("exec count 1000000000") if number % 3 == 0 else None
        guest.run("count -s 1 100")
        killed = number % 25 == 24
        if killed:
            receiver.signal(signal.SIGKILL)
        guest.rmmod()
        receiver.wait(-signal.SIGKILL if killed else 0)
        if flood:
            flood.kill()

    cycle(0)
    before = free_kb()
    for number in range(1, 50):
        cycle(number)

    assert guest.leaks() == ""
    assert "perfnet" not in guest.run("cat /proc/[0-9]*/comm", check=False).stdout
    # kmemleak does not follow pages. Leaked rings would come to 400 MB.
    assert before - free_kb() < 150 << 10
