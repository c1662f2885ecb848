# SPDX-License-Identifier: GPL-2.0
"""Long passes, which a second thread writes while the first still checks them."""

import os
import random
import resource
import select
import signal
import time

import pytest

from peers import records, wire
from peers.target import Target
from vm.wait import wait_until

CLOCK = ("-e", "cpu-clock")
# Of about 400 KB, which fits a ring.
PASS = 7000


def one_pass(target, start):
    """No two samples are alike."""
    return [target.sample(when=start + 1000 * number) for number in range(PASS)]


def assert_written(host, sent):
    """The file has a beginning of these samples. Returns their number."""
    times = host.data().script("-F", "time", "--ns").split()
    content, at = host.data().path.read_bytes(), 0
    for sample in sent[:len(times)]:
        at = content.index(sample, at) + len(sample)
    assert len(set(times)) == len(times)
    return len(times)


def test_samples_keep_their_order_among_task_records(host):
    receiver = host.receive(*CLOCK)
    target = Target().call().wait_until_running()
    start, sent, chance = time.monotonic_ns(), [], random.Random(1)
    for pid in range(5000, 5008):
        batch, place = one_pass(target, start), chance.randrange(PASS)
        sent += batch
        task = target.tracked(records.task(pid, f"task{pid}"), pid, start + 1000 * place)
        batch.insert(place, task)
        start += 1000 * PASS
        target.send_data(b"".join(batch))

        # What is acked must survive a kill.
        target.wait_until_acked()
        assert sent[-1] in host.data().path.read_bytes()
    target.finish()

    assert receiver.wait().summary.samples == assert_written(host, sent) == len(sent)
    assert {f"task{pid}" for pid in range(5000, 5008)} <= set(host.data().names().values())


@pytest.mark.parametrize("room", [30_000, 100_000, 333_333])
def test_a_disk_that_fills_in_mid_pass_keeps_whole_samples_and_counts_the_rest(host, room):
    receiver = host.receive(*CLOCK)
    target = Target().call().wait_until_running()
    limit = host.data().path.stat().st_size + room
    resource.prlimit(receiver.popen.pid, resource.RLIMIT_FSIZE, (limit, limit))
    sent = one_pass(target, time.monotonic_ns())
    target.send_data(b"".join(sent))

    assert "File too large" in receiver.wait(1).stderr
    host.data().kernel_symbols_expected = False
    assert receiver.summary.samples == assert_written(host, sent) > (room - 4096) // len(sent[0])
    assert receiver.summary.lost > 0 and not receiver.summary.exact
    assert "could not be written" in receiver.stderr and "rings" not in receiver.stderr


def test_one_thread_does_it_all_if_no_other_can_start(host):
    def limit_memory(size):
        resource.prlimit(receiver.popen.pid, resource.RLIMIT_AS, (size, resource.RLIM_INFINITY))

    def large_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20))

    host.sanitized = False
    receiver = host.receive(*CLOCK, preexec_fn=large_stacks)
    target = Target().call().wait_until_running()
    threads = os.listdir(f"/proc/{receiver.popen.pid}/task")
    limit_memory(receiver.memory("VmSize") + (4 << 20))
    sent = one_pass(target, time.monotonic_ns())
    target.send_data(b"".join(sent))
    target.wait_until_acked()
    assert os.listdir(f"/proc/{receiver.popen.pid}/task") == threads

    limit_memory(resource.RLIM_INFINITY)
    target.finish()
    assert receiver.wait().summary.samples == assert_written(host, sent) == PASS


def test_ctrl_c_ends_a_wait_for_a_reader_that_takes_nothing(host):
    os.mkfifo(host.folder / "fifo")
    with (open(os.open(host.folder / "fifo", os.O_RDONLY | os.O_NONBLOCK), "rb"),
          open(host.folder / "fifo", "wb") as probe):
        receiver = host.receive(*CLOCK, "-o", "fifo")
        target = Target().call().wait_until_running()
        target.link.send(wire.Type.DATA, wire.POSITION.pack(0, 0) + target.sample() * PASS)
        wait_until(lambda: not select.select([], [probe], [], 0)[1], "a full pipe")
        wait_until(lambda: receiver.signal(signal.SIGINT) or not receiver.running(), "the end",
                   interval=0.1)
    assert "cut short" in receiver.wait(1).stderr
