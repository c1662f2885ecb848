# SPDX-License-Identifier: GPL-2.0
"""The host at ten times the length, tasks or events."""

from harness.scaling import assert_scales
from peers import machine, records, wire
from peers.target import Target
from peers.wire import Type

MB = 1 << 20


def measure(host, target, options, work=lambda: None):
    host.sanitized = False
    receiver = host.receive(*options)
    target.call().wait_until_running()
    work()
    usage = receiver.end_and_measure(target.finish)
    return usage, receiver.summary


def test_the_host_with_a_longer_recording(host):
    def run(megabytes):
        def work():
            for turn in range(megabytes):
                sample = target.sample(turn % machine.CPUS, depth=57)
                target.send_data(sample * 2048, turn % machine.CPUS)

        target = Target()
        usage, summary = measure(host, target, ("-g", "-m", "4M", "-e", "cpu-clock"), work)
        assert summary.samples == megabytes * 2048
        assert host.data().path.stat().st_size > megabytes * MB
        host.data().path.unlink()
        return usage

    assert 0 < assert_scales(run, 40).peak_bytes < 32 * MB


def life_of(pid, program):
    return records.task(pid, "crowd") + records.mapping(pid, machine.MAP_START, 1 << 20,
                                                        program.build_id, program.path)


def test_the_host_with_more_tasks(host):
    def run(tasks):
        def walk(request):
            first = wire.CURSOR.unpack(request)[3]
            end = first + 500
            return wire.CURSOR.pack(0, 0, wire.WALK_DONE * (end == tasks), end, 0, 0) + b"".join(
                life_of(2 + pid, target.program) for pid in range(first, end))

        target = Target(hooks={Type.WALK: walk})
        usage, _ = measure(host, target, ("-e", "cpu-clock"))
        assert host.data().records()["COMM"] == tasks
        return usage

    assert_scales(run, 5000)


def test_the_host_with_more_tasks_that_come_and_go(host):
    def run(tasks):
        def work():
            for first in range(1000, 1000 + tasks, 500):
                target.send_data(b"".join(
                    target.tracked(life_of(pid, target.program) + records.exit_of(pid), pid)
                    for pid in range(first, first + 500)))

        target = Target()
        usage, _ = measure(host, target, ("-e", "cpu-clock"), work)
        assert host.data().records()["EXIT"] == tasks
        return usage

    assert 0 < assert_scales(run, 10000).peak_bytes < 32 * MB


def test_the_host_with_more_events(host):
    def run(events):
        target = Target()
        for number in range(events):
            target.metadata[f"tracing/events/many/event{number}/format"] = machine.format_of(number)
        usage, _ = measure(host, target, ("-e", "many:*"))
        assert len(host.data().events()) == events
        return usage

    assert_scales(run, 400)
