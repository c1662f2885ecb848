# SPDX-License-Identifier: GPL-2.0
"""Events of one timestamp keep their order and their names."""

import random
import time

import pytest

from lab.elf import cache_entry
from peers import machine, records
from peers.target import Target
from peers.wire import Type

FLIGHT = ("-e", "cpu-clock", "--overwrite", "--resume-timeout", "0")
MOST_HELD = 4 << 20


def snapshot(host, ticks, frame_size, cut=False):
    """Sends a sample for each of `ticks`. Returns their numbers as perf orders them."""
    def send(payload):
        start = time.monotonic_ns()
        samples = [target.sample(when=start + tick, ip=machine.MAP_START + number)
                   for number, tick in enumerate(ticks)][::-1]
        target.send_backward([b"".join(samples[first:first + frame_size])
                              for first in range(0, len(samples), frame_size)])
        if cut:
            target.link.send(Type.DATA, b"")
            return None
        return target.reply(Type.SNAPSHOT, payload)

    receiver = host.receive(*FLIGHT)
    target = Target(hooks={Type.SNAPSHOT: send})
    target.call().wait_until_running().finish()
    assert receiver.wait(status=int(cut)).summary.samples == len(ticks)
    return [int(ip, 16) - machine.MAP_START for ip in host.data().script("-F", "ip").split()]


@pytest.mark.parametrize("frame_size", [1, 7, 20000])
def test_a_snapshot_in_frames_of_any_size(host, frame_size):
    ticks = sorted(random.Random(frame_size).choices(range(4000), k=20000))
    assert snapshot(host, ticks, frame_size) == list(range(len(ticks)))


def test_a_snapshot_that_is_cut_short_keeps_what_came(host):
    assert snapshot(host, [0, 0, 0, 1, 1], 2, cut=True) == [0, 1, 2, 3, 4]


def test_a_clock_that_stands_still_loses_nothing(host):
    count = MOST_HELD // 32
    numbers = snapshot(host, [0] * count, count)
    assert 0 < numbers[0] < count // 2
    assert numbers == [*range(numbers[0], count), *range(numbers[0])]


ENDINGS = {
    "exit": records.exit_of(machine.PID),
    "exec": records.exec_of(machine.PID, "next"),
    "mmap": records.mapping(machine.PID, machine.MAP_START, 1 << 20, b"n" * 20, "/next"),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("delay", [0, 1])
def test_a_file_that_goes_in_the_tick_of_its_only_sample(host, ending, delay):
    """A sample that is later by any time at all is not the file's."""
    receiver = host.receive("-e", "cpu-clock")
    target = Target().call().wait_until_running()
    now = time.monotonic_ns()
    target.send_data(target.sample(when=now + delay)
                     + target.tracked(ENDINGS[ending], machine.PID, now)
                     + target.tracked(records.task(101, "other"), 101, now))
    target.finish()
    receiver.wait()

    assert cache_entry(host.home, target.program.build_id.hex()).exists() == (not delay)
    if not delay:
        assert [sample.symbol for sample in host.data().samples()] == ["spin_loop"]
