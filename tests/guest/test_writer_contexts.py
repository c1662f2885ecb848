# SPDX-License-Identifier: GPL-2.0
"""The module's writer runs in any context, and nothing leads into it after rmmod."""

import re
import struct
from collections import Counter

import pytest

from harness import numbered
from harness.live import interrupt
from harness.saboteur import sabotage
from harness.saved import timed_samples
from harness.stacks import UNWIND, chains
from vm.network import DEST
from vm.paths import SOURCE
from vm.wait import wait_until

TASK_RECORDS = 3000
NESTER = "/sys/module/nester/parameters"
NEST = f"taskset 1 sh -c 'echo {TASK_RECORDS} > {NESTER}/run'"

# With a wake-up among them, -p opens inherited events.
FOR_EACH_THREAD = f"{numbered.EVENT},sched:sched_waking"


@pytest.fixture
def nester(guest):
    """Returns a function that runs it, and gives how often it has fired in each context."""
    def run():
        guest.run(NEST)
        return list(map(int, guest.read(f"{NESTER}/fired").split(",")))

    built = guest.kernel.build_modules(SOURCE / "tests/nester", "only") / "nester.ko"
    guest.run(f"insmod {guest.install('/guest/modules/nester.ko', built)}")
    guest.defer("rmmod nester")
    return run


def numbers_by_context(data):
    """Fails on a record that is damaged, doubled or out of order."""
    found = [[], [], [], []]
    for _, sample in timed_samples(data):
        context, number, offset, size = struct.unpack_from("<IIHH", sample.rest, 28)
        words = struct.pack("<I", number << 2 | context) * (1 + number % 7 * 20)
        assert sample.rest[20 + offset:][:size] == words
        assert not found[context] or found[context][-1] < number
        found[context].append(number)
    return found


def written_inside_another(recorder):
    return int(re.search(r"(\d+) compact samples stood alone", recorder.stderr)[1])


@pytest.mark.kernels("debug")
@pytest.mark.all_kernels("6.1", "rt")
@pytest.mark.parametrize("ring", ["32M", "16K"])
def test_task_softirq_interrupt_and_nmi_on_one_cpu(guest, host, nester, remote, ring):
    """Whether an NMI hits a writer is chance, so this repeats until one has."""
    def one_was_nested():
        nonlocal before
        recorder = remote.begin("record", "-v", "-a", "-m", ring, "-e", "nester:nest")
        after = nester()
        fired = [total - then for total, then in zip(after, before)]
        before = after
        lost = interrupt(recorder).summary.lost

        data = host.data()
        data.loss_expected = True
        came = [len(numbers) for numbers in numbers_by_context(data)]
        assert sum(came) + lost == sum(fired) and data.records()["SAMPLE"] == sum(came)
        assert ring != "32M" or came == fired
        return all(came) and written_inside_another(recorder)

    before = [0] * 4
    wait_until(one_was_nested, "a writer inside another")


@pytest.mark.kernels("debug")
@pytest.mark.all_kernels("6.1", "rt")
def test_unwinders_inside_one_another_find_the_same_stack(guest, host, nester, remote):
    """All these samples come within one system call. With -a, an NMI could come in the middle of
    a context switch, where the kernel's own unwinder warns."""
    def one_was_nested():
        recorder = remote.run("record", "-v", "-m", "64M", "-e", "nester:nest", *UNWIND,
                              "sh", "-c", NEST)
        assert not recorder.summary.lost

        stacks = Counter(tuple(chain.frames) for chain in chains(host.data(), "sh"))
        assert len(stacks) == 1 and stacks.total() >= TASK_RECORDS and len(next(iter(stacks))) > 1
        return written_inside_another(recorder)

    wait_until(one_was_nested, "an unwinder inside another")


def assert_nothing_is_lost_with_a_probe_on(function, guest, host, remote):
    """A marker is written outside perf's guard against recursion, so the probe does fire there."""
    recorder = remote.begin("record", "-a", "-g", "--no-delay", "-e", f"kprobe:{function}",
                            "-e", numbered.EVENT)
    guest.run("count -g 1000 50; marks flood 48")
    assert not interrupt(recorder).summary.lost

    counts = Counter(sample.event for sample in host.data().samples())
    assert (counts[numbered.EVENT], counts["perfnet:marker"]) == (50, 48)
    assert counts[f"kprobe:{function}"]


@pytest.mark.kernels("debug")
@pytest.mark.all_kernels("6.1", "6.12", "rt")
@pytest.mark.parametrize("function", [
    "perf_prepare_sample", "perfnet_writer_ring_wake", "perfnet_stream_send", "tcp_sendmsg"])
def test_a_probe_on_what_the_writer_or_the_sender_calls(guest, host, remote, function):
    assert_nothing_is_lost_with_a_probe_on(function, guest, host, remote)


@pytest.mark.kernels("debug")
@pytest.mark.all_kernels("rt")
@pytest.mark.parametrize("function", ["irq_work_queue", "irq_work_run"])
def test_a_probe_on_the_work_that_wakes_the_sender(guest, host, remote, function):
    """Debian's kernels allow no probe on these."""
    assert_nothing_is_lost_with_a_probe_on(function, guest, host, remote)


@pytest.mark.soak
@pytest.mark.kernels("debug")
@pytest.mark.all_kernels("6.1", "rt")
def test_rmmod_while_a_flooding_process_forks(guest, host, cycles):
    """The children inherit the handler, and go on firing after the module has gone."""
    storm = guest.start_ready("echo ready; for i in 1 2; do while :; do brood 3 > /dev/null; "
                              "count 50 > /dev/null; done & done; while :; do count 9 & wait $!; "
                              "done > /dev/null")
    for _ in range(cycles(3, 50)):
        receiver = host.receive("-v", "-N", "-p", str(storm.pid), "-e", FOR_EACH_THREAD)
        guest.insmod(DEST)
        wait_until(lambda: numbered.count_so_far(host.data(), 0), "samples")
        guest.rmmod()
        assert "sched_waking has the module's writer" in receiver.wait().stderr
    assert storm.running()


@pytest.mark.kernels("debug")
def test_an_event_that_outlives_the_module_has_perfs_handler_in_every_copy(guest, host):
    """Another process can hold an event's file. The saboteur does, and enables the event again."""
    parent = guest.start_ready("mkfifo /tmp/go; echo ready; read line < /tmp/go; "
                               "for i in 1 2; do while :; do count 20; done & done; wait")
    sabotage(guest, "keep_events=1")
    receiver = host.receive("-N", "-p", str(parent.pid), "-e", FOR_EACH_THREAD)
    guest.insmod(DEST)
    guest.run("echo > /tmp/go")
    wait_until(lambda: numbered.count_so_far(host.data(), 0), "samples")
    guest.rmmod()
    receiver.wait()

    def count():
        return int(guest.read("/sys/module/saboteur/parameters/revive"))

    first = count()
    wait_until(lambda: count() > first + 200, "the kept events to fire")
