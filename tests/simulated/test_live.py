# SPDX-License-Identifier: GPL-2.0
"""The host's half of a live reader's path."""

import subprocess

import pytest

from harness.live import lines
from peers import wire
from peers.target import Target
from peers.wire import Type

SCRIPT = "exec stdbuf -oL perf script -i -"


def receive_into(host, reader, *options):
    receiver = host.receive("-e", "cpu-clock", *options, stdout=subprocess.PIPE)
    with receiver.popen.stdout as pipe:
        return receiver, host.spawn("sh", "-c", reader, stdin=pipe)


@pytest.mark.parametrize("reader, options", [
    ("exec cat", ["--trace"]), (SCRIPT, ["--no-buffering", "-o", "-"]),
], ids=["trace", "perf-script"])
def test_a_lone_event_is_printed_with_no_frame_after_it(host, reader, options):
    def begin(request):
        assert wire.BEGIN.unpack(request)[1] & wire.BEGIN_NO_DELAY
        return target.reply(Type.BEGIN, request)

    receiver, printer = receive_into(host, reader, *options)
    target = Target(heartbeat=False, hooks={Type.BEGIN: begin})
    target.call().wait_until_running()
    for count in range(1, 6):
        target.send_samples(1)
        assert len(lines(printer, count)) == count
    target.finish()
    receiver.wait()


def test_200_mb_pass_in_flat_memory(host):
    host.sanitized = False
    receiver, printer = receive_into(host, f"{SCRIPT} -G -F tid", "-g", "-m", "8M", "-o", "-",
                                     "--no-buffering")
    target = Target().call().wait_until_running()
    count = 0
    while target.sent.total() < 200 << 20:
        target.send_data(target.sample(depth=4000) * 32)
        count += 32
    lines(printer, count)
    assert receiver.running()
    assert 0 < receiver.memory() < 48 << 20 and 0 < printer.memory() < 100 << 20
    target.finish()
    assert receiver.wait().summary.samples == len(printer.wait().stdout.splitlines()) == count
