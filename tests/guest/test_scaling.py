# SPDX-License-Identifier: GPL-2.0
"""The module at ten times the length, tasks or events."""

import re

import pytest

from harness.scaling import assert_scales
from lab.host import Usage
from peers import records, wire
from peers.host import open_request
from peers.records import Attr
from peers.wire import Type

MB = 1 << 20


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
@pytest.mark.slow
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
