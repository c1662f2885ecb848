# SPDX-License-Identifier: GPL-2.0
"""The module's sender: what it hands to the device, whom it serves, and where it runs."""

import re
import statistics

import pytest

from harness import numbered
from lab.shaping import Qdisc
from peers import records, wire
from vm.network import DEST
from vm.wait import wait_until

TRACING = "/sys/kernel/tracing"
RING_PAGES = 256

# struct scatterlist on x86-64, and the most entries that a packet has.
ENTRY_SIZE, LENGTH_AT, ENTRIES = 32, 12, 19

ISOLATED, TICKLESS = (6, 7), (4, 5)
eight_cpus = pytest.mark.machine(cpus=8, cmdline="isolcpus=6,7 nohz_full=4,5")


def ring_pages(trace):
    """The address of each struct page that was allocated for a ring."""
    return {int(page, 16)
            for span in re.findall(r" ring_begins: (.*?) ring_made: ", trace, re.S)
            for page in re.findall(r" mm_page_alloc: page=(\w+) .* order=0 ", span)}


def queued(trace):
    """The page and length of each buffer that a virtio device was given to read."""
    for count, fields in re.findall(r" queue: .* count=(\d+) (.*)", trace):
        for page, length in re.findall(r"p\d+=(\w+) l\d+=(\d+)", fields)[:int(count)]:
            yield int(page, 16) & ~3, int(length)


@pytest.mark.parametrize("writer, allocator, sample_size", [
    ("kernel", "rb_alloc", 104), ("module", "perfnet:perfnet_writer_ring_map", 40)])
def test_ring_pages_themselves_reach_the_device(guest, record, writer, allocator, sample_size):
    entries = " ".join(f"p{n}=+{n * ENTRY_SIZE}($arg2):x64 "
                       f"l{n}=+{n * ENTRY_SIZE + LENGTH_AT}($arg2):u32" for n in range(ENTRIES))
    guest.defer(f"cd {TRACING}; rmdir instances/pages; : > kprobe_events")
    guest.run(f"""set -e; cd {TRACING}; mkdir instances/pages
        echo 'p:pages/ring_begins {allocator}' >> kprobe_events
        echo 'r:pages/ring_made {allocator}' >> kprobe_events
        echo 'p:pages/queue virtqueue_add_outbuf count=$arg3:u32 {entries}' >> kprobe_events
        cd instances/pages; echo 0 > options/hash-ptr; echo 4096 > buffer_size_kb
        echo 'comm == "perfnet"' > events/kmem/mm_page_alloc/filter
        echo 'count > 1' > events/pages/queue/filter
        echo 1 > events/kmem/mm_page_alloc/enable; echo 1 > events/pages/enable""")

    with record("-B", "-m", str(RING_PAGES), "-e", numbered.EVENT,
                f"--writer={writer}") as receiver:
        guest.run(f"echo 0 > {TRACING}/instances/pages/events/kmem/enable; count 30000")
    trace = guest.run(f"cd {TRACING}/instances/pages; echo 0 > tracing_on; cat trace").stdout

    pages = ring_pages(trace)
    buffers = list(queued(trace))
    from_rings = sum(length for page, length in buffers if page in pages)
    assert RING_PAGES * 2 <= len(pages) <= (RING_PAGES + 8) * 2
    assert receiver.summary.samples > 5000
    assert from_rings >= receiver.summary.samples * sample_size


def next_pass(peer):
    """Its number of samples, of which a second has 500."""
    ring = peer.rings[0]
    before = len(ring)
    peer.wait_for(lambda: len(ring) > before, "a pass")
    return (len(ring) - before) // 24


def start_ticking(peer):
    peer.open(records.Attr(config=records.CPU_CLOCK, period=2_000_000,
                           sample_type=records.TID | records.TIME))
    peer.enable()
    next_pass(peer)


def ack_late(peer):
    peer.acking = False
    acked = len(peer.rings[0])
    peer.wait_for(lambda: len(peer.rings[0]) > acked + 17000, "a quarter of the ring")
    peer.link.send(wire.Type.ACK, wire.positions({0: acked + 24}))
    peer.acking = True


def test_a_late_ack_keeps_no_delay_to_its_bound(module):
    peer = module.receive(flags=wire.BEGIN_NO_DELAY)
    start_ticking(peer)
    ack_late(peer)
    # No sample wakes the sender, so a pass has those of a second. A hurried one would have 4.
    assert statistics.median(next_pass(peer) for _ in range(3)) > 7
    peer.end()


@pytest.mark.mini
def test_a_late_ack_makes_passes_small_for_a_while(module):
    def small_passes():
        """Until one is large. A guest that is held up ends the row early."""
        return next(count for count in range(5000) if next_pass(peer) > 100)

    peer = module.receive()
    start_ticking(peer)
    assert small_passes() < 10
    wait_until(lambda: ack_late(peer) or small_passes() >= 10, "ten small passes in a row")
    peer.end()


@eight_cpus
@pytest.mark.slow
def test_flooding_cpu_starves_no_other(guest, host, record):
    quiet = range(1, 8)
    with record("-m", "32", "-e", numbered.EVENT) as receiver:
        # The link carries the quiet CPUs' events with ease, but not the flood.
        Qdisc(guest, "tbf", "rate 8mbit burst 70k limit 1m")
        flood = guest.start("exec taskset -c 0 count 1000000000")
        wait_until(lambda: guest.status()["lost"] != "0", "the flood", interval=0.2)
        # Each ring has to be emptied twice over.
        guest.run("".join(f"taskset -c {cpu} count -s {cpu} -g 3000 3000 & " for cpu in quiet)
                  + "wait")
        flood.kill()

    data = host.data()
    data.loss_expected = True
    streams = numbered.streams(data)
    assert {cpu: len(streams[cpu]) for cpu in quiet} == dict.fromkeys(quiet, 3000)
    assert len(streams[0]) > 3000 and receiver.summary.lost


@eight_cpus
def test_sender_keeps_off_isolated_cpus(guest, host):
    receiver = host.receive("-e", "sched:sched_switch", "--filter", 'next_comm ~ "perfnet*"',
                            "-e", numbered.EVENT, "-m", "16")
    guest.run(f"taskset -c {ISOLATED[0]} {guest.insmod_command(DEST)}")
    allowed = guest.run("grep Cpus_allowed_list /proc/$(pidof perfnet)/status").stdout
    guest.run("".join(f"taskset -c {cpu} count -s {cpu} -g 100 2000 & "
                      for cpu in ISOLATED + TICKLESS) + "wait")
    guest.rmmod()
    receiver.wait()

    data = host.data()
    data.loss_expected = True
    cpus = re.findall(r"\[(\d+)\] +sched:sched_switch", data.script("-F", "cpu,event"))
    assert allowed.split()[1] == "0-3"
    assert len(cpus) > 5 and max(map(int, cpus)) <= 3


def test_with_no_delay_the_round_that_lets_an_event_out_comes_with_it(module):
    """The sender sends both before it takes the next request."""
    peer = module.receive(flags=wire.BEGIN_NO_DELAY)
    start_ticking(peer)
    before = peer.rounds
    peer.ask(wire.Type.CLOCK)
    assert peer.rounds >= before + 2


@pytest.mark.mini
def test_new_code_brings_the_next_pass_forward(guest, module):
    """With no sample to wake the sender, a second passes between two passes, and has 500."""
    peer = module.receive(flags=wire.BEGIN_EXEC_FLUSH)
    start_ticking(peer)
    guest.start("exec runtime $(yes protect run=10 | head -20000)")
    wait_until(lambda: all(next_pass(peer) < 150 for _ in range(20)), "early passes in a row")
    peer.end()
