# SPDX-License-Identifier: GPL-2.0
"""--off-cpu on a program that measures its own waits."""

import errno
import json
import re
import signal
import struct

import pytest

from harness.exports import boxes
from harness.live import interrupt
from harness.stacks import CLOCK
from harness.waits import DISK, FOR_CPU, SLEEPING, STOPPED, time_by_kind, waits
from peers import wire
from peers.wire import Refused, Type
from vm import tools
from vm.wait import wait_until

OFF_CPU = (*CLOCK, "--off-cpu")
KINDS = {"in_sleep": SLEEPING, "in_futex": SLEEPING, "in_pipe": SLEEPING, "in_disk": DISK}


def measured(output):
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", output)}


def slow_disk(guest):
    guest.modprobe("configfs")
    guest.put("/tmp/null_blk.ko", guest.kernel.stock_modules("null_blk")["null_blk"])
    guest.run("insmod /tmp/null_blk.ko irqmode=2 completion_nsec=25000000")
    guest.defer("rmmod null_blk")
    return "/dev/nullb0"


def start_blocked(guest):
    job = guest.start_ready("exec waits 0")
    wait_until(lambda: guest.run(f"cat /proc/{job.pid}/task/*/stat").stdout.count(") S ") == 2,
               "both threads to block")
    return job


def is_right(data, own):
    found = [wait for wait in waits(data) if wait.tid == own["tid"]]
    for function, kind in KINDS.items():
        times = time_by_kind(found, function)
        assert times[kind]
        assert all(wait.stack[-1] == "_start" and "schedule" in wait.stack
                   for wait in found if function in wait.stack and wait.kind == kind)

    on_cpu = sum(sample.event == "cpu-clock" and sample.tid == own["tid"]
                 for sample in data.samples()) * 1e9 / 499
    return (all(time_by_kind(found, function).total() == pytest.approx(own[function], 0.05, 2e6)
                for function in KINDS)
            and on_cpu + time_by_kind(found).total() == pytest.approx(own["alive"], 0.05))


@pytest.mark.quick
@pytest.mark.mini
@pytest.mark.all_kernels("6.1")
def test_each_wait_and_the_lifetime_are_right_to_5_percent(guest, host, record):
    """While the host holds the guest up, time passes with no sample. So one run must show it."""
    disk = slow_disk(guest)

    def run_is_right():
        with record(*OFF_CPU):
            own = measured(guest.run(f"waits 20 {disk}").stdout)
        return is_right(host.data(), own)

    wait_until(run_is_right, "a run that adds up")


@pytest.mark.kernels("6.12", "debug", "arm64")
@pytest.mark.all_kernels("rt")
@pytest.mark.boards(compat=True)
def test_a_command_has_all_its_waits_and_no_others(guest, host, remote):
    guest.start("while :; do usleep 10000; done")
    own = measured(remote.run("record", *OFF_CPU, "waits", "5").stdout)
    found = waits(host.data())
    assert {wait.comm for wait in found} == {"waits"} and len({wait.tid for wait in found}) == 2
    asleep = [wait for wait in found if "in_sleep" in wait.stack and wait.kind == SLEEPING]
    assert len(asleep) == 5 and all(wait.stack[-1] == "_start" for wait in asleep)
    assert time_by_kind(found, "in_sleep").total() == pytest.approx(own["in_sleep"], 0.2)
    assert time_by_kind(found, "in_sleep")[FOR_CPU]


@pytest.mark.mini
def test_a_running_process_is_woken_by_tasks_that_are_not_recorded(guest, host, remote):
    job = guest.start_ready("echo ready; while :; do usleep 10000; done")
    guest.start("while :; do sleep 0.01; done")
    remote.run("record", *OFF_CPU, "-p", str(job.pid), "sleep", "1")
    found = waits(host.data())
    assert {wait.comm for wait in found} <= {"sh", "usleep"}
    assert set(time_by_kind(found, "do_nanosleep")) == {SLEEPING, FOR_CPU}


def test_waiting_for_a_cpu_is_told_from_sleeping(guest, host, remote):
    remote.run("record", *OFF_CPU, "taskset", "1", "sh", "-c", "spin 500 & spin 500; wait")
    found = waits(host.data())
    assert set(time_by_kind(found, "spin_loop")) == {FOR_CPU}
    assert time_by_kind(found, "spin_outer")[FOR_CPU] > 600e6
    assert time_by_kind([wait for wait in found if wait.comm == "sh"])[SLEEPING] > 400e6


@pytest.mark.mini
@pytest.mark.kernels("6.12", "debug", "arm64")
@pytest.mark.all_kernels("6.1", "rt")
@pytest.mark.boards(compat=True)
def test_threads_that_are_blocked_all_along_have_their_stacks(guest, host, remote):
    host.use_empty_home()
    job, stopped = start_blocked(guest), start_blocked(guest)
    stopped.signal("STOP")
    wait_until(lambda: guest.run(f"cat /proc/{stopped.pid}/task/*/stat").stdout.count(") T ") == 2,
               "the stop")
    remote.run("record", *OFF_CPU, "-p", f"{job.pid},{stopped.pid}", "sleep", "0.5")

    found = waits(host.data())
    assert sorted(wait.kind for wait in found) == [SLEEPING] * 2 + [STOPPED] * 2
    assert len({wait.ns for wait in found}) == 1 and found[0].ns > 100e6
    stacks = [" ".join(wait.stack) for wait in found if wait.kind == SLEEPING]
    # With several CPUs, ARM's kernel does not unwind its own stack of another task.
    pipe, futex = ("", "") if guest.kernel.machine == "arm" else ("pipe_read .*", "futex.*")
    assert any(re.search(pipe + r"_read .*in_pipe main .*_start$", each) for each in stacks)
    assert any(re.search(futex + r" answer start_thread", each) for each in stacks)


def test_after_a_delay_the_blocked_children_of_a_command_have_their_stacks(guest, host, remote):
    """The recording begins too soon for them on a slow machine, so it may take more tries."""
    start_blocked(guest)

    def stacks():
        remote.run("record", *OFF_CPU, "-D", "1000", "--duration", "1.5", "sh", "-c",
                   "waits 0; true", status=None)
        found = [wait for wait in waits(host.data()) if wait.comm == "waits"]
        assert len({wait.tid for wait in found}) <= 2
        return any("in_pipe" in wait.stack and "schedule" not in wait.stack for wait in found)

    wait_until(stacks, "a stack that was read at the start")


def test_the_whole_system_is_listed_and_a_wait_is_split_among_a_series(guest, host, remote):
    job = start_blocked(guest)
    recorder = remote.begin("record", *OFF_CPU, "-a", "--switch-output")
    guest.run("spin 100")
    recorder.signal(signal.SIGUSR2)
    wait_until(lambda: recorder.written, "the switch")
    guest.run("spin 100")
    assert len(interrupt(recorder).written) == 2
    for name in recorder.written:
        found = waits(host.data(name))
        ours, = (wait for wait in found if wait.tid == job.pid)
        assert "in_pipe" in ours.stack
        assert any(wait.comm == "kthreadd" and "kthreadd" in wait.stack for wait in found)
        assert "in_pipe" in host.data(name).report()


def test_a_threshold_drops_short_waits(guest, host, remote):
    recorder = remote.run("record", *CLOCK, "--off-cpu-thresh", "35", "waits", "5")
    found = waits(host.data())
    assert sum("in_sleep" in wait.stack and wait.kind == SLEEPING for wait in found) == 5
    assert "shorter ones were dropped" in recorder.stderr


@pytest.mark.parametrize("options", ["-g", "--call-graph dwarf", "-d -k mono", "-a -C 0",
                                     "-a --no-buffering --switch-events"])
def test_it_goes_with_other_options(guest, host, remote, options):
    remote.run("record", *OFF_CPU, *options.split(), "taskset", "1", "waits", "2")
    assert sum(wait.kind == SLEEPING and wait.comm == "waits" and "do_nanosleep" in wait.stack
               for wait in waits(host.data())) >= 6


def test_a_flame_graph_has_three_colours_and_hotspot_reads_the_switches(guest, host, remote):
    recorder = remote.run("record", *OFF_CPU, "--export", "out.svg", "waits", "5")
    kinds = {(box.name, box.kind) for box in boxes(host.folder / "out.svg")}
    assert kinds >= {("burn", "user"), ("in_pipe", "off-cpu"), (SLEEPING, "off-cpu-kernel")}
    parser = tools.launcher("hotspot", "hotspot-perfparser")
    stats = host.spawn(parser, "--input", "perf.data", "--print-stats").wait().stdout
    assert int(re.search(r"^samples: (\d+)", stats, re.M)[1]) == recorder.summary.samples
    assert host.data().records()["SWITCH"] > 2 * 3 * 5


@pytest.mark.slow
def test_samply_shows_the_waits_with_their_stacks(guest, host, remote):
    own = measured(remote.run("record", *OFF_CPU, "waits", "10").stdout)
    host.spawn(tools.launcher("samply"), "import", "perf.data", "--save-only", "-o",
               "out.json").wait()
    thread, = (each for each in json.loads((host.folder / "out.json").read_text())["threads"]
               if str(each["tid"]) == str(own["tid"]) and each["samples"]["length"])
    samples = thread["samples"]
    asleep = [weight for weight, stack, cpu
              in zip(samples["weight"], samples["stack"], samples["threadCPUDelta"])
              if stack is not None and not cpu]
    assert sum(asleep) * 1e9 / 499 == pytest.approx(sum(own[name] for name in KINDS), 0.2)


@pytest.mark.kernels("debug")
def test_the_request_takes_any_ids_and_tasks_that_come_and_go(guest, module):
    guest.start("while :; do usleep 1000; done")
    wild = guest.start_ready(f"exec stacks astray 0 {2**64 - 256}")
    wild.signal("STOP")
    peer = module.receive()
    peer.begin()
    for payload in (b"", b"abc"):
        with pytest.raises(Refused) as refusal:
            peer.ask(Type.BLOCKED, payload)
        assert refusal.value.errno == errno.EBADMSG
    for tid in (0, 2**31, 2**32 - 1):
        assert peer.ask(Type.BLOCKED, struct.pack("<I", tid))[8:] == \
            wire.BLOCKED.pack(tid, 0, b"X") + b"\0"

    for _ in range(30):
        newest = int(guest.read("/proc/loadavg").split()[-1])
        tids = [wild.pid, *range(newest + 20, newest - 20, -1)]
        assert wire.BLOCKED.unpack_from(peer.ask(Type.BLOCKED, struct.pack("<41I", *tids)),
                                        8)[0] == wild.pid
