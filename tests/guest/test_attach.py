# SPDX-License-Identifier: GPL-2.0
"""-p and -t: running processes and threads."""

import re
from collections import defaultdict

import pytest

from harness import numbered
from harness.live import interrupt
from lab.perf import hottest
from vm.wait import wait_until

NUMBERED = ("-e", numbered.EVENT)
# With this term, each thread gets an event of its own, as under perf.
PER_THREAD = ("-e", f"{numbered.EVENT}/inherit/")


def threads_by_stream(data):
    """The numbers of each of swarm's threads. Fails if one has the wrong name."""
    found = defaultdict(list)
    for event in numbered.events(data):
        assert event.comm == f"t{event.stream}"
        found[event.stream].append(event.number)
    return found


def record_a_swarm(guest, host, remote, old, new, *options):
    swarm = guest.start_ready(f"exec swarm {old} {new}")
    recorder = remote.begin("record", *options, "-m", "8M", "-p", str(swarm.pid))
    swarm.signal("USR1")
    expected = [int(number) for number in swarm.wait().stdout.split()[1:]]
    assert len(expected) >= old + new - 4 and recorder.wait().summary.lost == 0

    found = threads_by_stream(host.data())
    assert not [number for number in expected if found[number] != [0, 1, 2]]
    # Those that ran while the events were being enabled have some, and none twice.
    assert all(numbers == sorted(set(numbers)) for numbers in found.values())


def test_each_of_thousands_of_threads_arrives_once_and_named(guest, host, remote):
    record_a_swarm(guest, host, remote, 1000, 3000, *NUMBERED)


@pytest.mark.all_kernels
@pytest.mark.kernels("debug")
def test_a_process_that_keeps_making_threads(guest, host, remote):
    record_a_swarm(guest, host, remote, 20, 100, *NUMBERED)


def test_the_same_with_an_event_for_each_thread(guest, host, remote):
    record_a_swarm(guest, host, remote, 200, 300, *PER_THREAD)


@pytest.mark.parametrize("events", [NUMBERED, PER_THREAD], ids=["followed", "per-thread"])
@pytest.mark.all_kernels("rt")
def test_children_are_followed_and_no_stranger_is_in_the_file(guest, host, remote, events):
    guest.run("mkfifo /tmp/go")
    parent = guest.start_ready("echo ready; read go < /tmp/go; count -s 1 10;"
                               "(count -s 2 -m 20; :); echo ours > /dev/perfnet")
    guest.start("while count -s 9 1; do echo theirs > /dev/perfnet; done")
    guest.start_ready("exec spin")
    recorder = remote.begin("record", *events, "--switch-events", "-p", str(parent.pid))
    guest.run("echo > /tmp/go")
    recorder.wait()

    data = host.data()
    text = data.script("--show-task-events", "--show-mmap-events", "--show-switch-events", "-F",
                       "trace:pid,trace", "-F", "sw:pid")
    assert (text.count("fd: 0x000003e9"), text.count("fd: 0x000003ea")) == (10, 20)
    assert "0x000003f1" not in text and "theirs" not in text and "ours" in text
    family = {parent.pid}
    for child, forker in re.findall(r"PERF_RECORD_FORK\((\d+):\d+\):\((\d+):", text):
        if int(forker) in family:
            family.add(int(child))
    assert len(family) == 4 and set(data.names()) <= family
    assert {int(line.split()[0]) for line in text.splitlines()} - {-1, 0} == family


def test_no_inherit_leaves_children_out(guest, host, remote):
    guest.run("mkfifo /tmp/go")
    parent = guest.start_ready("echo ready; read go < /tmp/go; count -s 1 5; exec count -s 2 5")
    recorder = remote.begin("record", *NUMBERED, "-i", "-p", str(parent.pid))
    guest.run("echo > /tmp/go")
    recorder.wait()
    assert list(numbered.streams(host.data())) == [2]


@pytest.mark.mini
def test_threads_by_their_ids(guest, host, remote):
    swarm = guest.start_ready("exec swarm 10 4")

    def tids():
        paths = guest.run(f"grep -lx 't[37]' /proc/{swarm.pid}/task/*/comm", check=False).stdout
        return len(found := re.findall(r"task/(\d+)", paths)) == 2 and ",".join(found)

    recorder = remote.begin("record", *NUMBERED, "-t", wait_until(tids, "the names"))
    swarm.signal("USR1")
    recorder.wait()
    assert threads_by_stream(host.data()) == {3: [0, 1, 2], 7: [0, 1, 2]}


def test_two_processes_are_sampled_with_no_event_for_each_thread(guest, host, remote):
    spins = [guest.start_ready(f"exec {name}") for name in ("spin", "spin_other", "spin_32")]
    recorder = remote.begin("record", "-F", "199", "-p", f"{spins[0].pid},{spins[1].pid}")
    guest.wait_for_cpu_time(*(spin.pid for spin in spins), ms=150)
    spins[0].kill()
    assert recorder.running()
    interrupt(recorder)

    data = host.data()
    assert [hottest(data.samples(pid=spin.pid))[0] for spin in spins[:2]] == \
        ["spin_loop", "other_loop"]
    assert {each.pid for each in data.samples() + data.maps()} == {spins[0].pid, spins[1].pid}
    assert "inherit" not in data.attr()


def test_a_command_sets_how_long_a_process_is_recorded(guest, host, remote):
    spin = guest.start_ready("exec spin")
    remote.run("record", "-F", "199", "-p", str(spin.pid), "spin_other", "300")
    assert {sample.comm for sample in host.data().samples()} == {"spin"}
    assert spin.running()


@pytest.mark.mini
def test_a_task_that_does_not_exist(host, remote):
    assert "no process 99999" in remote.run("record", "-p", "1,99999", status=1).stderr
    assert "no thread 99999" in remote.run("stat", "-t", "99999", status=1).stderr
    assert not host.data().path.exists()
