# SPDX-License-Identifier: GPL-2.0
"""What is not measured is in the host's summary and its exit status."""

import re
import signal

import pytest

from vm.network import DEST
from vm.wait import wait_until

CPU1 = "/sys/devices/system/cpu/cpu1/online"
MAX_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"


def take_cpu1_away(guest):
    guest.run(f"echo 0 > {CPU1}")
    guest.defer(f"echo 1 > {CPU1}")


@pytest.mark.mini
def test_a_cpu_is_recorded_after_the_kernel_has_lowered_its_rate(guest, host, record):
    guest.defer(f"echo {guest.read(MAX_RATE).strip()} > {MAX_RATE}")
    with record("-e", "cpu-clock", "-F", "2000", "--no-delay") as receiver:
        guest.run(f"echo 500 > {MAX_RATE}")
        take_cpu1_away(guest)
        guest.run(f"echo 1 > {CPU1}")
        guest.run("taskset 2 spin 300")
        wait_until(lambda: guest.run("taskset 2 spin 100") and
                   re.search(r"spin +\[001\]", host.data().script("-F", "comm,cpu")), "samples")
    assert "CPU 1: it came online, and its first moments are not measured" in receiver.stderr


@pytest.mark.mini(slow=True)
def test_a_cpu_that_cannot_be_recorded_is_named(guest, host):
    take_cpu1_away(guest)
    receiver = host.receive("-e", "cpu-clock", "-m", "256M")
    guest.insmod(DEST)
    guest.run(f"echo 1 > {CPU1}")
    wait_until(lambda: any("CPU 1 came online" in line for line in guest.module_log()), "the try")
    guest.rmmod()
    assert re.search(r"CPU 1: it came online, but cpu-clock and \d more could not be opened there "
                     r"\(Cannot allocate memory\).*smaller -m", receiver.wait(1).stderr)
    assert host.data().samples()


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_chosen_cpu_that_stays_offline_is_named(guest, remote, command):
    take_cpu1_away(guest)
    run = remote.run(command, "-e", "cpu-clock", "-C", "0,1", "--duration", "0.1", status=1)
    assert "CPU 1: it was offline, so it is not measured" in run.stderr


@pytest.mark.mini(slow=True)
def test_the_older_children_of_an_idle_parent_get_a_hint(guest, remote):
    master = guest.start_ready("spin 1000000 & echo $! > /tmp/worker; echo ready; wait")
    # A task that starts just before a recording counts as part of it.
    guest.let_time_pass()
    hint = f"there is 1; use -p {master.pid},{guest.read('/tmp/worker').strip()}\n"
    for command in (("record", "-e", "cpu-clock"), ("stat",)):
        assert hint in remote.run(*command, "-p", str(master.pid), "--duration", "0.1").stderr


def test_a_host_that_was_given_up_does_not_know_what_was_lost(guest, host):
    receiver = host.receive("-e", "cpu-clock", "--resume-timeout", "0.1")
    guest.insmod(DEST)
    receiver.pause()
    guest.set_parameter("patience_ms", "100")
    guest.rmmod()
    receiver.signal(signal.SIGCONT)
    assert "an unknown number lost" in receiver.wait(1).stderr
