# SPDX-License-Identifier: GPL-2.0
"""The core of the module and the mini recorder, on the simulator's clock, rings and socket."""

import contextlib
import errno
import random

import pytest

from harness.core import ALLOW_EXEC, KEYED, RECORDING, SAMPLE, UNLIMITED, CoreHost, Step
from peers import wire
from peers.host import hold_request, refusal
from peers.records import WRITE_BACKWARD
from peers.wire import OPEN_FOLLOW, OPEN_ONE_ID, Hold, Refused, Type

# A ring of one page holds this many samples, and wakes the sender when about half are in.
CAPACITY, HALF = 170, 85
TICK_MS = 4


@pytest.fixture
def connect(tmp_path):
    with contextlib.ExitStack() as hosts:
        yield lambda settings=0: hosts.enter_context(
            contextlib.closing(CoreHost(tmp_path, settings)))


@pytest.fixture
def core(connect):
    return connect()


def gaps(times):
    return {later - earlier for earlier, later in zip(times, times[1:])}


def sample_each_ms(core, ms, ack=True):
    for _ in range(ms):
        core.sample(1)
        core.wait(1)
        if ack:
            core.ack()


def test_ring_space_is_freed_by_an_ack_and_not_by_sending(core):
    core.start()
    core.sample(CAPACITY)
    assert core.serials() == list(range(CAPACITY))
    core.sample(7)
    assert core.lost() == [7]
    core.ack()
    core.sample(CAPACITY)
    assert core.lost() == [7] and core.serials()[CAPACITY] == CAPACITY + 7


@pytest.mark.parametrize("ack", [{0: HALF * 24 + 24}, {0: 12}, {1: 0}, {wire.MAX_CPUS: 0}])
def test_an_ack_of_what_was_never_sent_ends_the_recording(core, ack):
    core.start()
    core.sample(HALF)
    core.sample(1)
    core.send(Type.ACK, wire.positions(ack))
    assert "acked bytes that were never sent" in core.log
    assert refusal(core.resume).errno == errno.ESTALE


def test_acks_are_taken_while_the_socket_is_full(core):
    core.start()
    core.sample(HALF)
    core.step(Step.WINDOW, 10)
    core.sample(HALF)
    core.ack()
    core.sample(HALF)
    core.send(Type.CLOCK)
    core.step(Step.WINDOW, UNLIMITED)
    assert core.answer() and core.lost() == [0]


@pytest.mark.parametrize("settings", [0, KEYED])
@pytest.mark.parametrize("seed", range(8))
def test_cuts_stalls_and_hotplug_lose_only_what_is_counted(connect, settings, seed):
    rng, core = random.Random(seed), connect(settings)
    ids = core.start(cpus=range(3), flags=rng.choice([0, wire.BEGIN_NO_DELAY]))
    taken, online, cuts = [0] * 3, [True] * 3, 0

    def sample():
        cpu, count = rng.randrange(3), rng.randrange(120)
        core.sample(count, cpu)
        taken[cpu] += count * online[cpu]

    for action in rng.choices("sawWhc", [10, 5, 3, 3, 1, 2], k=300):
        if action == "s":
            sample()
        elif action == "a":
            core.ack()
        elif action == "w":
            core.wait(rng.randrange(1200))
        elif action == "W":
            core.step(Step.WINDOW, rng.choice([UNLIMITED, rng.randrange(3000)]))
        elif action == "h":
            cpu = rng.randrange(3)
            core.step(Step.HOTPLUG, cpu)
            online[cpu] = not online[cpu]
        else:
            core.step(Step.CUT, rng.randrange(3000))
            sample()
            core.resume()
            assert wire.HELLO.unpack(core.hello)[-1] == RECORDING
            cuts += 1

    core.step(Step.WINDOW, UNLIMITED)
    core.ask(Type.STOP)
    assert cuts and any(core.lost()) and sum(map(len, core.rings.values())) > 3 * 4096
    for cpu, lost in enumerate(core.lost()):
        serials = core.serials(cpu)
        assert serials == sorted(set(serials)) and len(serials) + lost == taken[cpu]
        assert {id for id, _ in SAMPLE.iter_unpack(core.rings[cpu])} <= {ids[cpu]}


def test_a_resume_sends_again_only_what_the_host_lacks(core):
    core.start()
    core.sample(HALF)
    core.step(Step.WINDOW, 100)
    core.sample(HALF)
    core.step(Step.CUT)
    assert len(core.serials()) == HALF
    core.greet()
    assert refusal(core.ask, Type.CLOCK).errno == errno.ESTALE
    assert refusal(core.ask, Type.RESUME, wire.positions({0: 8192})).errno == errno.ERANGE
    core.ask(Type.RESUME, core.positions())
    assert core.serials() == list(range(2 * HALF))


def test_a_cut_recording_lasts_as_long_as_the_host_asked(core):
    core.start(resume_ms=10000)
    core.step(Step.CUT, 20000)
    core.wait(9999)
    assert not core.log
    core.wait(1)
    assert "the host did not come back" in core.log
    assert refusal(core.resume).errno == errno.ESTALE


def test_a_silent_host_gets_heartbeats_and_is_then_called_again(core):
    core.start()
    first = core.connection
    core.wait(29999)
    assert core.connection == first and gaps(core.rounds) == {1000 * wire.HEARTBEAT_SECONDS}
    core.wait(1001)
    assert core.connection > first
    core.resume()


def test_a_target_whose_clock_stands_still_answers_the_hosts_heartbeats(core):
    core.start()
    before = len(core.rounds)
    for _ in range(6):
        core.send(Type.ACK)
        core.wait(0)
    assert 2 <= len(core.rounds) - before <= 3


def test_unloading_waits_for_the_host_while_it_makes_progress(core):
    core.start()
    core.step(Step.UNLOAD)
    assert core.state == wire.STATE_ENDING
    core.sample(5)
    for _ in range(3):
        core.wait(4999)
        core.ask(Type.FLUSH)
    assert not core.serials() and not core.log
    core.wait(5001)
    assert "the host made no progress in time" in core.log


def test_a_ring_is_sent_at_its_watermark_or_after_a_second(core):
    core.start()
    core.sample(HALF - 5)
    core.wait(999)
    assert not core.passes
    core.wait(1)
    assert core.passes == [1000]
    core.ack()
    core.sample(HALF)
    assert core.passes == [1000, 1000]
    core.wait(3000)
    assert core.rounds == [1000, 1000, 2000, 3000]


def ack_late(core):
    core.sample(HALF)
    core.sample(HALF // 2 + 1)
    core.send(Type.ACK, wire.positions({0: HALF * 24}))
    core.passes.clear()


def test_a_late_ack_brings_a_pass_at_each_tick_for_a_second(core):
    core.start()
    ack_late(core)
    sample_each_ms(core, 1000 + TICK_MS)
    assert max(gaps(core.passes)) == TICK_MS and core.passes[-1] >= 1000
    core.passes.clear()
    sample_each_ms(core, HALF)
    assert len(core.passes) == 1


def test_no_delay_gives_a_burst_of_passes_and_then_fifty_a_second(core):
    core.start(flags=wire.BEGIN_NO_DELAY)
    core.sample(1)
    assert core.rounds == [0, 0]
    sample_each_ms(core, 500)
    assert gaps(core.passes[:32]) == {0, 1} and gaps(core.passes[40:]) == {20}

    core.wait(100)
    core.sample(1)
    assert core.passes[-1] == core.now


def test_a_late_ack_does_not_lift_the_bound_of_no_delay(core):
    core.start(flags=wire.BEGIN_NO_DELAY)
    sample_each_ms(core, 100)
    sample_each_ms(core, 60, ack=False)
    core.send(Type.ACK, wire.positions({0: 24 * 101}))
    core.wait(1)
    core.ack()
    core.passes.clear()
    sample_each_ms(core, 200)
    assert gaps(core.passes) == {20}


@pytest.mark.parametrize("flags, due", [(wire.BEGIN_EXEC_FLUSH, 150), (0, 1000)])
def test_new_code_brings_the_pass_forward_if_the_host_asked(core, flags, due):
    core.start(flags=flags)
    core.wait(100)
    core.sample(1)
    for _ in range(30):
        core.step(Step.MMAP)
        core.wait(40)
    assert core.passes == [due]


def test_a_snapshot_has_the_newest_first_and_holds_the_ring_until_its_ack(core):
    def snapshot(number):
        core.ask(Type.SNAPSHOT, wire.VALUE.pack(number))

    core.begin(backward_pages=1)
    core.open(attr_flags=WRITE_BACKWARD)
    core.enable()
    core.sample(1000)
    snapshot(1)
    snapshot(1)
    assert core.serials(wire.MAX_CPUS) == list(range(999, 999 - CAPACITY, -1))
    core.sample(3)
    assert refusal(snapshot, 2).errno == errno.EBUSY
    core.ack()
    core.sample(2)
    snapshot(2)
    assert core.serials(wire.MAX_CPUS)[CAPACITY:] == [1004, 1003] and core.lost() == [3]


def test_threads_share_an_id_only_when_the_host_asks(core):
    core.begin()
    assert len(set(core.open(cpus=(0, 1), tids=(5, 6, 7)))) == 6
    assert len(set(core.open(cpus=(0, 1), tids=(5, 6, 7), flags=OPEN_ONE_ID))) == 2


def test_an_id_for_an_offline_cpu_is_not_given_to_a_second_recording(core):
    core.step(Step.HOTPLUG, 1)
    first = core.start(cpus=(0, 1))
    core.ask(Type.END, wire.texts(""))
    assert not set(first) & set(core.start(cpus=(0, 1)))


@pytest.mark.parametrize("settings, probe, command", [
    (0, False, False), (ALLOW_EXEC, False, False), (KEYED, True, False),
    (KEYED | ALLOW_EXEC, True, True)])
def test_requests_need_their_grant(connect, settings, probe, command):
    core = connect(settings)
    core.begin()
    for kind, payload, granted in [
            (Type.PROBE, wire.PROBE.pack(0, 0) + wire.texts("name", "place"), probe),
            (Type.IDENTIFY, wire.texts("ab"), probe),
            (Type.HOLD, hold_request(Hold.PROBED, path="ab"), probe),
            (Type.SPAWN, wire.texts("true"), command), (Type.EXEC, b"", command),
            (Type.SIGNAL, bytes(8), command), (Type.OUTPUT, bytes(16), command),
            (Type.TIMES, b"", command)]:
        if granted:
            core.ask(kind, payload)
        else:
            assert refusal(core.ask, kind, payload).errno == errno.EPERM


def test_every_request_of_the_protocol_has_a_row_with_its_state(connect):
    core = connect(KEYED | ALLOW_EXEC)
    for kind in Type:
        if Type.RESUME <= kind < Type.REPLY:
            assert refusal(core.ask, kind).errno == errno.ESTALE, kind
        elif Type.INFO <= kind < Type.END:
            assert refusal(core.ask, kind, b"odd").errno == errno.EBADMSG, kind
        elif kind >= Type.REPLY:
            assert refusal(core.ask, kind).errno == errno.EOPNOTSUPP
    core.send(wire.FUTURE_REQUEST, flags=wire.FRAME_OPTIONAL)
    assert refusal(core.ask, wire.FUTURE_REQUEST).errno == errno.EOPNOTSUPP
    assert core.ask(Type.INFO)


def test_each_allocation_of_a_recording_may_fail(connect):
    """The simulator and the sanitizers check that nothing is leaked or left open."""
    def record(core):
        core.begin(flags=wire.BEGIN_EXEC_FLUSH)
        core.ask(Type.FOLLOW, bytes(8) + b"\1\0\0\0")
        core.ask(Type.PROBE, wire.PROBE.pack(0, 0) + wire.texts("name", "place"))
        core.open(cpus=(0, 1), flags=OPEN_FOLLOW, texts=("filter", "group"))
        core.enable()
        core.ask(Type.HOLD, hold_request(Hold.MAPPED, 1, 2, 2))
        core.ask(Type.READ, wire.READ.pack(1, 0, 100))

    core, errors = connect(KEYED), []
    for nth in range(1, 60):
        core.step(Step.NO_MEMORY, nth)
        try:
            record(core)
            errors.append(0)
        except Refused as refused:
            errors.append(refused.errno)
        core.step(Step.NO_MEMORY, 0)
        core.ask(Type.END, wire.texts(""))
    assert errors.count(errno.ENOMEM) > 15 and errors[-5:] == [0] * 5


def test_a_pass_that_ran_out_of_memory_does_not_spoil_the_next(core):
    core.start()
    core.step(Step.NO_MEMORY, 1)
    core.sample(HALF)
    core.rings.clear()
    core.resume()
    core.ask(Type.FLUSH)
    assert core.rounds and core.serials() == list(range(HALF))
