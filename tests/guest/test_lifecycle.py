# SPDX-License-Identifier: GPL-2.0
"""How recordings begin and end, and what loading and unloading leave behind."""

import re
import signal

import pytest

from harness import numbered
from vm.network import DEST, HOST
from vm.wait import wait_until


def tracepoint_is_in_use(guest):
    """The kernel refuses to remove a probe while a perf event has it open."""
    return guest.run("echo -:test/probe >> /sys/kernel/tracing/kprobe_events", check=False).status


def test_the_waits_have_their_documented_defaults_and_keep_them_after_a_bad_write(guest):
    guest.run(f"insmod {guest.install_recorder()}")
    for name, default in (("patience_ms", "5000\n"), ("silence_ms", "30000\n")):
        assert guest.set_parameter(name, "0", check=False).status
        assert guest.read(f"/sys/module/perfnet/parameters/{name}") == default


def test_the_module_calls_until_a_receiver_answers(guest, host):
    start = guest.uptime()
    guest.insmod(f"{DEST} patience_ms=1000")
    assert guest.uptime() - start > 0.95
    assert [line for line in guest.module_log() if HOST in line]
    status = guest.status()
    assert status["state"] == "calling"
    assert status["last error"]

    guest.set_parameter("patience_ms", "60000")
    receiver = host.receive("-B", "-e", numbered.EVENT)
    guest.wait_for_state("recording")
    guest.run("count 100")
    guest.rmmod()
    assert receiver.wait().summary.samples == 100


def test_duration_ends_a_recording_and_the_next_receiver_gets_a_new_one(guest, host):
    first = host.receive("-e", "cpu-clock", "-F", "199", "--duration", "1")
    guest.start_ready("exec spin")
    guest.insmod(DEST)
    assert first.wait().summary.seconds >= 1 and host.data().samples("spin")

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
        wait_until(lambda: sent() > before + 5000 * 32, "the events to be sent", interval=0.1)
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
    wait_until(lambda: not tracepoint_is_in_use(guest), "the event to close", interval=0.1)


@pytest.mark.all_kernels
@pytest.mark.kernels("6.12", "debug")
def test_a_host_that_stopped_reading_cannot_hang_rmmod(guest, host):
    receiver = host.receive("-e", numbered.EVENT, "--call-graph", "dwarf", "-m", "2048",
                            "--resume-timeout", "0.1")
    guest.insmod(DEST)
    receiver.pause()
    # More than the sockets of both sides hold.
    guest.run("count -m 2000")
    guest.set_parameter("patience_ms", "100")
    guest.rmmod()
    assert [line for line in guest.module_log() if "no progress" in line]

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
    guest.run(f"/tmp/m/{guest.insmod_command(DEST)}")
    wait_until(lambda: not guest.run("umount /tmp/m", check=False).status, "umount", interval=0.2)
    guest.run("count 100")
    guest.rmmod()
    assert receiver.wait().summary.samples == 100


@pytest.mark.kernels("debug")
@pytest.mark.soak
@pytest.mark.all_kernels("rt")
def test_many_loads_leave_no_warning_and_no_leak(guest, host, cycles):
    def free_kb():
        return int(re.search(r"MemAvailable: +(\d+)", guest.read("/proc/meminfo"))[1])

    def cycle(number):
        killed = number % 25 == 3
        # Most of a cycle's time would go to symbols.
        receiver = host.receive("-e", numbered.EVENT, "-m", ring, *["-B"] * bool(number % 10))
        guest.insmod(DEST)
        flood = guest.start("exec count -g 100 1000000000") if number % 3 == 0 else None
        guest.run("count -s 1 100")
        if killed:
            receiver.signal(signal.SIGKILL)
            guest.set_parameter("patience_ms", "100")
        guest.rmmod()
        receiver.wait(-signal.SIGKILL if killed else 0)
        if flood:
            flood.kill()

    # kmemleak does not follow pages. On two CPUs, leaked rings would come to 380 MB or more.
    count = cycles(4, 50)
    ring = "64M" if count < 10 else "4M"
    cycle(0)
    before = free_kb()
    for number in range(1, count):
        cycle(number)

    assert "perfnet" not in guest.run("cat /proc/[0-9]*/comm", check=False).stdout
    assert before - free_kb() < 150 << 10
