# SPDX-License-Identifier: GPL-2.0
"""Long recordings: a series of files, and the flight recorder."""

import re
import signal

import pytest

from harness import numbered
from lab.host import summaries
from lab.perf import hottest
from lab.shaping import Qdisc
from vm.network import DEST
from vm.wait import wait_until


def switch(receiver, trigger=None):
    before = len(receiver.written)
    trigger() if trigger else receiver.signal(signal.SIGUSR2)
    wait_until(lambda: len(receiver.written) > before, "a finished file")


def numbers_in(host, name):
    data = host.data(name)
    data.loss_expected = True
    assert all(event.comm == "count" for event in numbered.events(data))
    return numbered.streams(data)[0]


def test_each_file_stands_alone(guest, host, record):
    host.use_empty_home()
    spin = guest.start_ready("exec spin").pid
    with record("-F", "199", "--switch-output") as receiver:
        for _ in range(2):
            guest.wait_for_cpu_time(spin, ms=200)
            switch(receiver)
        guest.wait_for_cpu_time(spin, ms=200)

    assert len(receiver.written) == 3
    assert sorted(path.name for path in host.folder.glob("perf.data*")) == receiver.written
    for name in receiver.written:
        assert re.fullmatch(r"perf\.data\.\d{16}", name)
        assert hottest(host.data(name).samples("spin")) == ("spin_loop", "/guest/bin/spin")


@pytest.mark.parametrize("when", ["200K", "1s"])
def test_a_series_holds_every_event_once(guest, host, record, when):
    with record("-e", numbered.EVENT, "-m", "1024", f"--switch-output={when}") as receiver:
        made = 0
        while len(receiver.written) < 3:
            guest.run(f"taskset 1 count -f {made} -g 100 1500")
            made += 1500
    assert [number for name in receiver.written for number in numbers_in(host, name)] == \
        list(range(made))


def test_max_size_ends_the_recording_whole(guest, host):
    receiver = host.receive("-e", numbered.EVENT, "--max-size", "500K")
    guest.insmod(DEST)
    guest.start("exec taskset 1 count -g 10 1000000000")
    assert "--max-size" in receiver.wait().stderr
    assert 500 << 10 <= host.data().path.stat().st_size < 3 << 20
    assert numbers_in(host, "perf.data") == list(range(receiver.summary.samples))


@pytest.mark.all_kernels
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.mini
@pytest.mark.boards
def test_a_flight_recorder_sends_only_the_latest_events_when_asked(guest, host, record):
    def sent():
        return int(guest.status()["sent"].split()[0])

    with record("-e", numbered.EVENT, "--overwrite", "-m", "16") as receiver:
        before = sent()
        guest.run("taskset 1 count 20000")
        assert sent() - before < 64 << 10
        switch(receiver)
        guest.run("taskset 1 count -f 20000 100")
        switch(receiver)
        guest.run("taskset 1 count -f 20100 20000")

    first, second, last = (numbers_in(host, name) for name in receiver.written)
    assert 500 < len(first) < 1000 and first == list(range(20000 - len(first), 20000))
    assert second[-100:] == list(range(20000, 20100))
    assert 500 < len(last) < 1000 and last == list(range(40100 - len(last), 40100))
    assert receiver.written[-1] == "perf.data"


@pytest.mark.all_kernels("rt")
@pytest.mark.boards(compat=True)
def test_a_marker_takes_a_snapshot_with_names(guest, host, record):
    host.use_empty_home()
    with record("-F", "499", "--overwrite", "--switch-output-event", "perfnet:marker") as receiver:
        guest.run("spin 500")
        switch(receiver, lambda: guest.run("echo it broke > /dev/perfnet"))
    data = host.data(receiver.written[0])
    # The clock goes on ticking while the rings are paused for the snapshot.
    data.loss_expected = True
    assert "it broke" in data.script()
    assert re.search(r"spin_loop", data.report("--comms", "spin"))


def test_drops_while_a_snapshot_waits_for_its_ack_are_counted(guest, host):
    """The link is slow, so the rings stay paused for a while."""
    receiver = host.receive("-e", numbered.EVENT, "--overwrite", "-m", "16")
    guest.insmod(DEST)
    Qdisc(guest, "netem", "delay 100ms")
    flood = guest.start("exec taskset 1 count -g 100 1000000000")
    guest.wait_for_cpu_time(flood.pid, ms=10)
    # A drop needs the flood to run while the rings are paused.
    wait_until(lambda: switch(receiver) or guest.status()["lost"] != "0", "a drop")
    flood.kill()
    receiver.signal(signal.SIGINT)
    receiver.wait()

    assert any(summary.lost for summary in summaries(receiver.stderr))
    numbers = numbers_in(host, receiver.written[0])
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
