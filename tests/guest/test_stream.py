# SPDX-License-Identifier: GPL-2.0
"""Ring bytes arrive intact, once and in order, and every loss is counted."""

import re
import signal
import struct
from pathlib import Path

import pytest

from harness import numbered
from lab.guest import QUIET_SECONDS
from lab.host import SUMMARY, summaries
from lab.shaping import Qdisc
from peers import records
from vm import build
from vm.network import DEST, PORT, TCP_LISTEN
from vm.wait import wait_until

# A burst laps the ring many times. If the tail moved before the host's ack, the pages that a
# stalled receiver leaves in a socket would be overwritten there.
SMALL_RING = ("-e", numbered.EVENT, "-m", "16")
BURST = 4000
STALLS = 3

# In the file's header, and in a sample after its identifier, address and task.
DATA_SECTION_AT, TIME_AT = 40, 24


def emit_with_stalls(guest, send_signal):
    """Return how many events were made."""
    for stall in range(STALLS):
        send_signal(signal.SIGSTOP)
        guest.run(f"count -f {2 * stall * BURST} {BURST}")
        send_signal(signal.SIGCONT)
        guest.run(f"count -f {(2 * stall + 1) * BURST} {BURST}")
    return 2 * STALLS * BURST


def check_accounts(data, summary, made):
    data.loss_expected = True
    numbers = numbered.streams(data)[0]
    assert 0 < len(numbers) == summary.samples < made
    assert numbers[-1] < made
    assert summary.samples + summary.lost == made
    assert data.lost_samples(numbered.EVENT) == summary.lost


@pytest.mark.quick
@pytest.mark.all_kernels
@pytest.mark.kernels("6.1", "6.12")
@pytest.mark.mini
def test_a_ring_with_room_loses_nothing(guest, host, record):
    with record("-e", numbered.EVENT, "-m", "1024") as receiver:
        guest.run("taskset 1 count 20000 & taskset 2 count -s 1 20000; count -s 2 -m 200; wait")
    assert numbered.streams(host.data()) == \
        {0: list(range(20000)), 1: list(range(20000)), 2: list(range(200))}
    assert receiver.summary.lost == 0


@pytest.fixture
def small_window():
    """Or this namespace's TCP would take a whole burst for a receiver that is stopped."""
    setting = Path("/proc/sys/net/ipv4/tcp_rmem")
    before = setting.read_text()
    setting.write_text("4096 16384 16384")
    yield
    setting.write_text(before)


@pytest.mark.quick
@pytest.mark.all_kernels
@pytest.mark.usefixtures("small_window")
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.mini
@pytest.mark.boards
def test_a_stalling_receiver_over_the_tap(guest, host, record):
    with record(*SMALL_RING) as receiver:
        made = emit_with_stalls(guest, receiver.signal)
    check_accounts(host.data(), receiver.summary, made)


@pytest.mark.all_kernels
@pytest.mark.kernels("6.1", "6.12")
@pytest.mark.mini
def test_a_stalling_receiver_over_loopback(guest, host):
    """Here TCP acknowledges pages that the receiver has yet to read."""
    program = guest.install_program(build.host_program())
    receiver = guest.start(f"exec {program} receive -B -o /tmp/perf.data {' '.join(SMALL_RING)}")
    wait_until(lambda: re.search(rf":{PORT:04X} \S+ {TCP_LISTEN}",
                                 guest.run("cat /proc/net/tcp*").stdout), "the receiver")
    guest.insmod("dest=127.0.0.1")
    made = emit_with_stalls(guest, lambda number: receiver.signal(str(number.value)))
    guest.rmmod()
    summary, = summaries(receiver.wait().stderr)

    (host.folder / "perf.data").write_bytes(guest.get("/tmp/perf.data"))
    data = host.data()
    data.kernel_symbols_expected = False
    check_accounts(data, summary, made)


@pytest.mark.mini
@pytest.mark.soak
def test_a_flood_with_pauses_in_the_middle_and_at_the_end(guest, host, cycles):
    quarter = cycles(25_000, 250_000)
    receiver = host.receive(*SMALL_RING)
    guest.insmod(DEST)
    for index, action in enumerate((receiver.resume, receiver.pause) * 2):
        action()
        waits = int(guest.run(f"taskset 2 count -f {index * quarter} {quarter}").stdout)
        assert waits < 5, "the workload waited"
    assert int(guest.status()["lost"].split()[0]) > 0

    # The last drops have no later record to announce them.
    rmmod = guest.start_rmmod()
    guest.wait_for_state("ending")
    receiver.resume()
    rmmod.wait()
    summary = receiver.wait().summary

    data = host.data()
    check_accounts(data, summary, 4 * quarter)
    assert data.records()["LOST"] > 0
    advice = receiver.stderr[SUMMARY.search(receiver.stderr).end():]
    assert "-m" in advice


def times_by_round(data):
    """Of the samples, as they lie in the file. `perf script` would sort them."""
    content = data.path.read_bytes()
    start, size = struct.unpack_from("<QQ", content, DATA_SECTION_AT)
    rounds = [[]]
    for kind, body in records.split(content[start:start + size]):
        if kind == records.FINISHED_ROUND:
            rounds.append([])
        elif kind == records.SAMPLE:
            rounds[-1] += struct.unpack_from("<Q", body, TIME_AT)
    return rounds


@pytest.mark.mini
def test_order_holds_with_uneven_cpus_and_a_slow_link(guest, host, record):
    def has_enough():
        """A round waits for the target's word on its maps, so its size is not known."""
        content = host.data().path.read_bytes()
        return len(content) >= 2 << 20 and \
            content.count(records.record(records.FINISHED_ROUND, b""), 1 << 20) >= 3

    with record("-e", numbered.EVENT, "-m", "64"):
        Qdisc(guest, "netem", "delay 20ms rate 20mbit")
        flood = guest.start("exec taskset 2 count 1000000000")
        made = 0
        while not has_enough():
            guest.run(f"count -s 1 -f {made} -m -g 20000 30")
            made += 30
        flood.kill()

    data = host.data()
    data.loss_expected = True
    streams = numbered.streams(data)
    assert len(streams[0]) > 10_000
    # The even ones were made on the quiet CPU, whose ring had room.
    assert set(streams[1]) >= set(range(0, made, 2))

    # At the end of a round, perf prints all that is no newer than the round before's newest.
    rounds = times_by_round(data)
    assert sum(map(bool, rounds)) > 2
    printed = 0
    for before_last, times in zip(rounds, rounds[2:]):
        printed = max([printed, *before_last])
        assert min(times, default=printed) >= printed
    data.report()


@pytest.mark.slow
def test_the_receivers_memory_does_not_grow_with_the_file(guest, host):
    data = host.data()
    host.use_empty_home()
    receiver = host.receive("-e", numbered.EVENT, "--call-graph", "dwarf", "-m", "4096")
    guest.insmod(DEST)
    flood = guest.start("while count 1000; do :; done")
    wait_until(lambda: data.path.stat().st_size > 200 << 20, "200 MB")
    flood.kill()
    rmmods = []
    usage = receiver.end_and_measure(lambda: rmmods.append(guest.start_rmmod()))
    rmmods[0].wait()
    data.path.unlink()
    assert 0 < usage.peak_bytes < 32 << 20


@pytest.mark.mini
def test_a_lone_event_arrives_without_a_watermark(guest, host, record):
    with record("-e", numbered.EVENT):
        guest.run("count -f 123456789 1")
        wait_until(lambda: numbered.has_arrived(host.data(), 123456789), "the flush")


@pytest.mark.mini
def test_an_idle_recording_does_not_poll(guest, record):
    def wakeups(text):
        return sum(map(int, re.findall(r"^voluntary_ctxt_switches:\s+(\d+)", text, re.M)))

    def is_calm():
        """The first look may still see the start's work."""
        # In one command, since a new process is a reason to wake.
        before, after = guest.run(f"""{look}; echo later
            sleep {QUIET_SECONDS}; {look}""").stdout.split("later")
        seconds = float(after.split()[0]) - float(before.split()[0])
        return 0 < wakeups(before) <= wakeups(after) <= wakeups(before) + 5 * seconds

    with record("-e", numbered.EVENT):
        tasks = guest.run("grep -l '^Name:.perfnet' /proc/[0-9]*/status").stdout.split()
        look = "cat /proc/uptime " + " ".join(task.replace("status", "task/*/status")
                                              for task in tasks)
        wait_until(is_calm, "five wake-ups a second at most")
