# SPDX-License-Identifier: GPL-2.0
"""--off-cpu pairs switches to the nanosecond."""

import random
import struct
from collections import Counter

import pytest

from harness.messages import sentence
from harness.waits import DISK, FOR_CPU, SLEEPING, STOPPED, waits
from peers import records, scheduler, wire
from peers.machine import PID
from peers.scheduler import ASLEEP, BEGAN, ON_DISK, PREEMPTED, RUNNABLE, Scheduler
from peers.target import Target
from peers.wire import Type

OPTIONS = ("-e", "cpu-clock", "-g", "--off-cpu")
MS = 10**6
IDLE_STACK = "[<0>] simulated_idle+0x20/0x1000\n[<0>] gone+0x1/0x2 [unloaded]\nnonsense\n"


def play(host, script, end, *options, **traits):
    """The script gives the records of each pass."""
    receiver = host.receive(*OPTIONS, *options)
    target = Scheduler(**traits).call().wait_until_running()
    for data in script(target):
        target.send_data(data)
    target.wait_until_acked()
    target.finish_at(end)
    return receiver.wait()


def parts(host):
    return [(wait.tid, wait.kind, wait.ns, *wait.stack) for wait in waits(host.data())]


@pytest.mark.parametrize("state, kind", [(ASLEEP, SLEEPING), (ON_DISK, DISK), (0x80, SLEEPING),
                                         (scheduler.STOPPED, STOPPED)])
def test_a_wait_is_asleep_until_its_wake_up_and_then_waits_for_a_cpu(host, state, kind):
    receiver = play(host, lambda t: [t.leave(PID, 1000, state, "spin_outer"), t.wake(PID, 8000),
                                     t.wake(PID, 8001), t.switch(PID, 8500)], 9000)
    stack = ("simulated_idle", "spin_outer")
    for data in host.data().by_each_perf():
        assert [(wait.kind, wait.ns, *wait.stack) for wait in waits(data)] == \
            [(kind, 7000, *stack), (FOR_CPU, 500, *stack)]
        assert "Event count (approx.): 7500" in data.report().split("'offcpu-time'")[1]
    assert host.data().events() == ["cpu-clock", "sched:sched_switch", "offcpu-time"]
    assert receiver.summary.samples == len(host.data().samples()) == 3
    assert "perfnet: 1 waits: " in receiver.stderr


@pytest.mark.parametrize("state", [RUNNABLE, PREEMPTED])
def test_a_thread_that_can_run_only_waits_for_a_cpu(host, state):
    play(host, lambda t: [t.leave(PID, 1000, state), t.wake(PID, 2000), t.switch(PID, 5000)], 9000)
    assert parts(host) == [(PID, FOR_CPU, 4000, "simulated_idle", "main")]


def test_in_a_pid_namespace_a_wake_up_names_its_thread_by_the_outer_id(host):
    play(host, lambda t: [t.leave(PID, 1000), t.wake(PID - 7, 2000), t.wake(PID, 4000),
                          t.switch(PID, 4500)], 9000, outer=7)
    assert [part[:3] for part in parts(host)] == [(PID, SLEEPING, 3000), (PID, FOR_CPU, 500)]


def test_a_wait_that_is_open_at_the_end_counts_up_to_then(host):
    play(host, lambda t: [t.leave(PID, 1000)], 70000)
    assert parts(host) == [(PID, SLEEPING, 69000, "simulated_idle", "main")]


def test_threads_that_were_blocked_at_the_start_have_their_stacks(host):
    threads = {PID: ("R", ""), 101: ("S", IDLE_STACK), 102: ("D", ""), 103: ("S", IDLE_STACK),
               104: ("Z", ""), 105: ("R", "")}
    play(host, lambda t: [t.wake(103, 3000) + t.switch(103, 3100) + t.switch(105, 4000)], 9000,
         threads=threads)
    assert sorted(parts(host)) == [
        (101, SLEEPING, 9000, "simulated_idle"), (102, DISK, 9000),
        (103, SLEEPING, 3000, "simulated_idle"), (103, FOR_CPU, 100, "simulated_idle"),
        (105, FOR_CPU, 4000)]


def test_a_stack_that_was_read_after_the_thread_had_run_is_dropped(host):
    def late(payload):
        return wire.VALUE.pack(BEGAN + 5000) + wire.BLOCKED.pack(PID, 0, b"S") + \
            wire.texts(IDLE_STACK)

    play(host, lambda t: [t.wake(PID, 900) + t.switch(PID, 1000)], 9000, hooks={Type.BLOCKED: late})
    assert parts(host) == [(PID, SLEEPING, 900), (PID, FOR_CPU, 100)]


def test_with_an_older_target_samples_show_who_runs(host):
    receiver = play(host, lambda t: [t.sample(when=BEGAN + 10)], 9000, caps=wire.CAP_SPLICE,
                    threads={PID: ("R", ""), 101: ("S", IDLE_STACK)})
    assert parts(host) == [(101, SLEEPING, 9000)]
    assert receiver.stderr.count("will have no stack") == 1


def test_a_new_thread_waits_from_its_birth_and_an_id_may_be_used_again(host):
    play(host, lambda t: [t.fork(200, 1000), t.switch(200, 1400), t.exit(200, 2000),
                          t.leave(200, 2100, 0x20), t.fork(200, 5000), t.switch(200, 5050),
                          t.leave(200, 6000), t.exit(200, 7000)], 9000)
    assert parts(host) == [(200, FOR_CPU, 400), (200, FOR_CPU, 50)]


def test_a_task_that_a_walk_lists_after_its_exit_gets_no_long_wait(host):
    def script(target):
        listed = records.record(records.FORK, struct.pack("<IIIIQ", 200, 1, 200, 1, BEGAN + 5000),
                                records.MISC_FORK_EXEC)
        return [target.tracked(listed, 200, BEGAN + 5000), target.switch(200, 5020),
                target.leave(200, 6000, 0x20)]

    play(host, script, 9000)
    assert parts(host) == [(200, FOR_CPU, 20)]


def test_a_wait_with_a_lost_record_has_no_stack_or_is_reported_missing(host):
    receiver = play(host, lambda t: [t.switch(PID, 100, records.MISC_SWITCH_OUT),
                                     t.switch(PID, 300), t.leave(PID, 1000),
                                     t.leave(PID, 8000, function="spin_outer")], 9000, "-q")
    assert parts(host) == [(PID, SLEEPING, 200),
                           (PID, SLEEPING, 1000, "simulated_idle", "spin_outer")]
    assert "1 waits are missing" in sentence(receiver)


@pytest.mark.parametrize("seed, threshold", [(1, 0), (2, 5), (3, 40)])
def test_any_schedule_adds_up_and_a_threshold_keeps_the_file_in_order(host, seed, threshold):
    chance, steps, expected, kept, dropped = random.Random(seed), [], Counter(), 0, 0
    pids = range(PID, PID + 6)
    for pid in pids:
        now = pid
        while now < 900 * MS:
            left = now + chance.randrange(10, MS)
            woken = left + 2 + int(chance.expovariate(1 / (15 * MS)))
            now = woken + chance.randrange(1, MS)
            steps += [(left, "leave", pid), (woken, "wake", pid), (now, "switch", pid)]
            is_kept = now - left >= threshold * MS
            kept, dropped = kept + is_kept, dropped + (not is_kept)
            if is_kept:
                expected += {(pid, SLEEPING): woken - left, (pid, FOR_CPU): now - woken}
    steps.sort()

    def script(target):
        for at in range(0, len(steps), 10):
            yield b"".join(getattr(target, how)(pid, when) for when, how, pid in steps[at:at + 10])

    receiver = play(host, script, 2000 * MS, "--off-cpu-thresh", str(threshold),
                    threads=dict.fromkeys(pids, ("R", "")))
    found = Counter()
    for wait in waits(host.data()):
        found[wait.tid, wait.kind] += wait.ns
    assert found == expected
    counts = host.data().records()
    assert (counts["SAMPLE"], counts["SWITCH_CPU_WIDE"]) == (3 * kept, 2 * kept)
    assert counts["FINISHED_ROUND"] > 5 and receiver.summary.samples == 3 * kept
    assert f"{kept} waits: " in receiver.stderr
    assert (f"; {dropped} shorter ones were dropped" in receiver.stderr) == bool(threshold)


@pytest.mark.parametrize("reply", [
    b"", wire.BLOCKED.pack(PID + 1, 0, b"S") + b"\0", wire.BLOCKED.pack(PID, 8, b"S") + b"\0",
    wire.BLOCKED.pack(PID, 4, b"S") + bytes(5),
    wire.BLOCKED.pack(PID, 1 << 16, b"S") + bytes(65537),
    wire.BLOCKED.pack(PID, 0, b"S") + b"no end", (wire.BLOCKED.pack(PID, 0, b"S") + b"\0") * 2,
], ids=range(7))
def test_a_malformed_list_of_blocked_tasks_ends_the_recording(host, reply):
    receiver = host.receive(*OPTIONS)
    Scheduler(hooks={Type.BLOCKED: lambda _: bytes(8) + reply}).call().wait_until_ended()
    assert "a blocked task is malformed" in receiver.wait(1).stderr


def test_a_kernel_with_no_tracepoints_is_refused_by_name(host):
    receiver = host.receive(*OPTIONS)
    Target().call().wait_until_ended()
    assert "--off-cpu needs sched:sched_switch" in receiver.wait(2).stderr
    assert "CONFIG_EVENT_TRACING" in receiver.stderr


def test_exports_have_the_waits_in_microseconds_or_beside_the_cpu_time(host):
    play(host, lambda t: [t.sample(when=BEGAN + 10), t.leave(PID, MS), t.wake(PID, 8 * MS),
                          t.switch(PID, 10 * MS)], 11 * MS, "-F", "1000", "--export", "off.folded")
    assert (host.folder / "off.folded").read_text() == (
        "app;main;simulated_idle;[sleeping] 7000\napp;main;simulated_idle;[waiting-for-cpu] 2000\n")
    host.run("export", "-o", "both.svg")
    picture = (host.folder / "both.svg").read_text()
    assert "<title>spin_loop (1.000 ms, 10.00%)" in picture
    assert "<title>[sleeping] (7.000 ms, 70.00%)" in picture
