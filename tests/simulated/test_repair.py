# SPDX-License-Identifier: GPL-2.0
"""Whatever is left of a file, repair keeps all of its whole records."""

import random
import signal
import time

import pytest

from peers import machine
from peers.target import Target


@pytest.fixture
def sent(host):
    """Kills a receiver in mid-recording, and gives its samples. A tracepoint adds to the header."""
    receiver = host.receive("-e", "cpu-clock,some:event0")
    target = Target()
    target.metadata["tracing/events/some/event0/format"] = machine.format_of(0)
    target.call().wait_until_running()
    start = time.monotonic_ns()
    samples = [target.sample(when=start + 1000 * number) for number in range(3000)]
    target.send_data(b"".join(samples))
    target.wait_until_acked()
    receiver.signal(signal.SIGKILL)
    receiver.wait(-signal.SIGKILL)
    return samples


def test_a_file_cut_anywhere(host, sent):
    data = host.data()
    whole = data.path.read_bytes()
    first, size = whole.index(b"".join(sent)), len(sent[0])
    for kept in [size, 2 * size - 1, *random.Random(1).sample(range(size, size * len(sent)), 6)]:
        data.path.write_bytes(whole[:first + kept])
        host.run("repair", "perf.data")
        assert len(data.samples()) == kept // size
        assert b"".join(sent[:kept // size]) in data.path.read_bytes()


def test_an_interrupted_conversion_is_completed(host, sent):
    """The trailer is appended first, and the header written last."""
    data = host.data()
    piped = data.path.read_bytes()
    host.run("repair", "perf.data")
    finished = data.path.read_bytes()
    assert len(data.samples()) == len(sent) and "some:event0" in data.events()
    trailer = finished[len(piped):]
    for length in (1, 8, 16, len(trailer) // 2, len(trailer)):
        data.path.write_bytes(piped + trailer[:length])
        host.run("repair", "perf.data")
        assert data.path.read_bytes() == finished

    # A crash of the host can leave zeros where the data never reached the disk.
    data.path.write_bytes(piped + bytes(8192))
    host.run("repair", "perf.data")
    assert data.path.read_bytes() == finished
