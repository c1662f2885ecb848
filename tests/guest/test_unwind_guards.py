# SPDX-License-Identifier: GPL-2.0
"""No table, no stack and no change of maps can make the module's unwinder harm the target."""

import errno
import random
from dataclasses import replace

import pytest

from harness.live import interrupt
from harness.stacks import UNWIND, chains, wait_for_tables
from peers import compact, records, unwind, wire
from peers.host import refusal
from peers.records import Attr
from peers.unwind import End, Kind
from peers.wire import Type

pytestmark = pytest.mark.kernels("debug")

DEPTH = 300
CLOCK = Attr(config=records.CPU_CLOCK, period=4_000_000, max_stack=DEPTH,
             sample_type=records.TID | records.TIME | records.CALLCHAIN,
             flags=records.DISABLED | records.EXCLUDE_CALLCHAIN_USER)
UNWINDS = wire.OPEN_COMPACT | wire.OPEN_UNWIND
SPIN = "/guest/bin/spin"


def begin(peer):
    peer.begin(flags=wire.BEGIN_EXEC_FLUSH)
    peer.ask(Type.RINGS, wire.RINGS.pack(16, 0, 256, 0))


def sample_until_wanted(peer, pid):
    """Returns the number of spin's table."""
    begin(peer)
    peer.open(CLOCK, (0, 1), [pid], UNWINDS)
    peer.enable()
    peer.wait_for(lambda: peer.state[0] & wire.STATE_TABLES, "a wish for a table")
    return unwind.wanted(peer.ask(Type.WANTED))[SPIN]


def stacks(peer):
    return [each for cpu in (0, 1) for each in unwind.stacks_in(peer.rings[compact.RING + cpu])]


def wait_for_steps(peer):
    """Returns the stacks that have used a table. A step may lead to a file that has none yet."""
    def stepped():
        peer.ask(Type.FLUSH)
        return [(words, end) for words, end in stacks(peer)
                if end != End.NO_ROOM and (words or end != End.NOT_YET)]

    peer.wait_for(lambda: len(stepped()) > 10, "stacks")
    return stepped()


@pytest.fixture
def spin(guest):
    return guest.start_ready("exec spin").pid


def test_an_event_that_the_module_cannot_unwind_is_refused(module):
    peer = module.receive()
    begin(peer)
    for attr, flags in [
        (CLOCK, wire.OPEN_UNWIND), (CLOCK, wire.OPEN_COMPACT),
        (replace(CLOCK, max_stack=0), UNWINDS),
        (replace(CLOCK, max_stack=unwind.MAX_DEPTH + 1), UNWINDS),
        (replace(CLOCK, flags=records.DISABLED), UNWINDS),
        (replace(CLOCK, sample_type=records.TID), UNWINDS),
        # A clock has no raw data for the writer to read.
        (replace(CLOCK, sample_type=CLOCK.sample_type | records.RAW), UNWINDS),
    ]:
        assert refusal(peer.open, attr, flags=flags).errno == errno.EBADMSG
    assert peer.ask(Type.WANTED) == b""
    assert refusal(peer.ask, Type.TABLE, wire.TABLE_PIECE.pack(0, 8, 0)).errno == errno.EBADF


def test_pieces_that_do_not_fit_are_refused_and_repeated_ones_are_not(guest, module, spin):
    peer = module.receive()
    number = sample_until_wanted(peer, spin)
    assert unwind.wanted(peer.ask(Type.WANTED))[SPIN] == number
    assert refusal(peer.ask, Type.TABLE, wire.TABLE_PIECE.pack(9999, 8, 0)).errno == errno.EBADF
    assert refusal(peer.ask, Type.TABLE,
                   wire.TABLE_PIECE.pack(number, 2**32 - 1, 0)).errno == errno.E2BIG

    # With no table to give, the host is asked again.
    peer.ask(Type.TABLE, wire.TABLE_PIECE.pack(number, 0, 0))
    peer.wait_for(lambda: SPIN in unwind.wanted(peer.ask(Type.WANTED)), "the wish again")

    table = unwind.table([unwind.rule(Kind.OUTERMOST)], [(0, 0)])
    first, second, third = unwind.pieces(number, table, 16)
    peer.ask(Type.TABLE, first)
    for wrong in (third, second + bytes(64), wire.TABLE_PIECE.pack(number, 4096, 16) + bytes(99)):
        assert refusal(peer.ask, Type.TABLE, wrong).errno == errno.EBADMSG
    peer.ask_many(Type.TABLE, [first, second, second, third, third, first])
    assert End.WHOLE in {end for _, end in wait_for_steps(peer)}


def test_a_table_whose_counts_exceed_its_size_is_never_used(module, spin):
    peer = module.receive()
    number = sample_until_wanted(peer, spin)
    lying = (1 << 20).to_bytes(4, "little") * 2 + bytes(30)
    assert refusal(peer.ask, Type.TABLE, *unwind.pieces(number, lying)).errno == errno.EBADMSG
    before = len(stacks(peer))
    peer.wait_for(lambda: len(stacks(peer)) > before + 20, "more samples")
    assert {end for _, end in stacks(peer)} <= {End.NOT_YET, End.NO_ROOM}


def test_rules_that_go_round_in_a_circle_end_at_the_depth(module, spin):
    """spin has frame pointers, so its return address lies above the word that fp points to."""
    circle = unwind.RULE.pack(Kind.BY_REG, 0, 6, 0, 0, 0, 8, unwind.KEPT_SAME, unwind.KEPT_SAME)
    peer = module.receive()
    number = sample_until_wanted(peer, spin)
    peer.ask_many(Type.TABLE, unwind.pieces(number, unwind.table([circle], [(0, 0)])))
    assert (DEPTH, End.DEPTH) in wait_for_steps(peer)


@pytest.mark.parametrize("sp", [-256, -(56 << 10), 2**63, 2**47 - 4096 - 8, 0])
def test_a_wild_stack_pointer_gives_a_short_dump(guest, module, sp):
    """From the first two, the dump's addresses wrap round to pages that are mapped."""
    job = guest.start_ready(f"exec stacks astray 0 {sp % 2**64}")
    guest.wait_for_cpu_time(job.pid, ms=100)
    peer = module.receive()
    begin(peer)
    peer.open(CLOCK, (0, 1), [job.pid], UNWINDS)
    peer.enable()
    peer.wait_for(lambda: peer.ask(Type.FLUSH) or len(stacks(peer)) > 10, "stacks")
    assert {end for _, end in stacks(peer)} <= {End.NOT_YET, End.NO_ROOM}
    if sp:
        assert sum(len(ring) for ring in peer.rings.values()) < 2048 * len(stacks(peer))


@pytest.mark.soak
def test_arbitrary_tables(module, spin, cycles):
    peer = module.receive()
    for seed in range(cycles(3, 100)):
        dice = random.Random(seed)
        rules = [unwind.RULE.pack(dice.randrange(8), dice.randrange(256), dice.choice((6, 7, 200)),
                                  dice.randrange(40),
                                  *dice.choices((-8, 0, 8, 16, -2**31, 2**31 - 1), k=5))
                 for _ in range(200)]
        rows = [(start, dice.randrange(220)) for start in range(0, 1 << 16, 2)]
        table = unwind.table(rules, dice.sample(rows, len(rows)) if seed % 3 == 2 else rows)
        peer.ask_many(Type.TABLE, unwind.pieces(sample_until_wanted(peer, spin), table))
        assert all(words <= 2 * DEPTH for words, _ in wait_for_steps(peer))
        # No bytes of this recording may arrive in the next.
        peer.ask(Type.STOP)


@pytest.mark.kernels("6.12")
@pytest.mark.machine(memory_mb=128, only_workloads=("brood", "spin"))
def test_a_table_past_the_memory_limit_is_refused_and_dumps_go_on(module, spin):
    peer = module.receive()
    number = sample_until_wanted(peer, spin)
    refused = refusal(peer.ask, Type.TABLE, wire.TABLE_PIECE.pack(number, 90 << 20, 0))
    assert refused.errno == errno.ENOMEM

    before = len(stacks(peer))
    peer.wait_for(lambda: len(stacks(peer)) > before + 20, "more samples")
    assert {end for _, end in stacks(peer)} == {End.NOT_YET} and not peer.ask(Type.WANTED)


@pytest.mark.all_kernels("6.1", "rt")
def test_the_unwinders_own_page_faults_are_not_unwound_and_spoil_no_chain(guest, host, remote):
    """Each walk of that stack ends with a fault, which is itself an event here."""
    job = guest.start_ready("exec stacks absent 10000000")
    events = "timer:hrtimer_expire_entry,exceptions:page_fault_kernel,cpu-clock/freq=499/"
    recorder = remote.begin("-v", "record", "-p", str(job.pid), *UNWIND, "-e", events)
    wait_for_tables(recorder, "/stacks")
    guest.wait_for_cpu_time(job.pid, ms=1000)
    interrupt(recorder)

    data = host.data()
    assert any("page_fault" in sample.event for sample in data.samples())
    assert not any("page_fault" in chain.event for chain in chains(data))
    ticks = [block for block in data.script("-F", "event,ip,sym").split("\n\n")
             if "cpu-clock" in block]
    assert ticks and not any("perfnet_unwind_begin" in block for block in ticks)


@pytest.mark.soak
@pytest.mark.kernels("debug", "rt")
def test_a_process_that_maps_and_unmaps_without_pause(guest, host, remote, cycles):
    """Samples come in an interrupt, under the run queue's lock and under the mmap lock."""
    job = guest.start_ready("exec stacks churn 10000000")
    guest.start("while :; do stacks deep 1; done > /dev/null")
    events = ("cpu-clock/freq=199/,sched:sched_switch,"
              "mmap_lock:mmap_lock_acquire_returned/period=50/")
    for _ in range(cycles(1, 20)):
        recorder = remote.begin("-v", "record", "-e", events, *UNWIND)
        wait_for_tables(recorder, "/stacks", "libc.so.6")
        guest.wait_for_cpu_time(job.pid, ms=500)
        interrupt(recorder)

        data = host.data()
        data.loss_expected = True
        found = chains(data, "stacks")
        assert any("map_for_ever" in chain.names for chain in found)
        assert {chain.names[1] for chain in found if chain.names[0] == "burn" and chain.names[1:]} \
            <= {"burn_for_ever", "burn_to_the_end"}
