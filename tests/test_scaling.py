# SPDX-License-Identifier: GPL-2.0
"""At ten times the length, tasks or events, time and memory grow no faster than the job."""

import re

import pytest

from harness.host import Usage
from peers import machine, records, wire
from peers.host import open_request
from peers.records import Attr
from peers.target import Target
from peers.wire import Type

MB = 1 << 20
# Caches miss more in a larger job. Quadratic work would give a hundredfold.
NOISE = 1.5


def assert_scales(run, size, spare_bytes=0):
    """A busy machine only ever adds time, so a run that is too slow gets two more tries."""
    usual = run(size)
    for _ in range(3):
        tenfold = run(10 * size)
        print(f"usual: {usual}\ntenfold: {tenfold}")
        assert tenfold.peak_bytes <= 10 * usual.peak_bytes + spare_bytes
        if 0 < tenfold.cpu_seconds <= 10 * usual.cpu_seconds * NOISE:
            return tenfold
    pytest.fail("time grows faster than the job")


def measure(host, target, options, work=lambda: None):
    host.sanitized = False
    receiver = host.receive(*options)
    target.call().wait_until_running()
    work()
    target.finish()
    usage = receiver.wait_and_measure()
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


@pytest.fixture
def peer(module):
    module.listen()
    return module.dial()


def on_the_target(guest, peer, work):
    """The sender's time, and the kernel memory that the recording has gained."""
    sender = wire.INFO.unpack_from(peer.ask(Type.INFO))[4]

    def reading():
        slab = re.search(r"SUnreclaim: +(\d+)", guest.read("/proc/meminfo"))
        return int(guest.read(f"/proc/{sender}/schedstat").split()[0]), int(slab[1]) << 10

    peer.begin()
    before = reading()
    work()
    after = reading()
    peer.end()
    return Usage((after[0] - before[0]) / 1e9, max(after[1] - before[1], 0))


# The guest's clock counts instructions, so that a busy host does not show in it.
@pytest.mark.machine(cpus=1, icount=True)
def test_the_module_with_more_of_each(guest, peer):
    def stream(kilobytes):
        peer.open(Attr(config=records.CPU_CLOCK, period=100000,
                       sample_type=records.IP | records.TID | records.TIME | records.CALLCHAIN))
        peer.enable()
        peer.wait_for(lambda: len(peer.rings[0]) >= kilobytes << 10, "the samples")

    def open_events(count):
        peer.ask_many(Type.OPEN, [open_request(index, Attr()) for index in range(count)])

    def walk():
        walked.append(sum(kind == records.COMM for kind, _ in records.split(peer.walk())))

    def with_crowd(threads):
        crowd = guest.start_ready(f"crowd {threads} {5 * threads}")
        usage = on_the_target(guest, peer, walk)
        crowd.kill()
        assert walked[-1] > threads
        return usage

    def measured(work):
        return lambda size: on_the_target(guest, peer, lambda: work(size))

    walked = []
    assert assert_scales(measured(stream), 256, MB).peak_bytes < MB
    assert_scales(measured(open_events), 400, 2 * MB)
    assert_scales(with_crowd, 200, MB)
