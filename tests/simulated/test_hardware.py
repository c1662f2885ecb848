# SPDX-License-Identifier: GPL-2.0
"""Events on processors that no guest has. peers/board.py names the kernel code that it follows."""

import errno

import pytest

from peers import machine, records, wire
from peers.board import ANY_CPU, Board, Opened, Pmu, big_and_little
from peers.target import LOOPBACK
from peers.wire import Refused, Type

LITTLE, BIG = (pmu.name for pmu in big_and_little())
KEY = bytes(range(32))
PROCESS = f"-p {machine.PID}"
BRANCH_MISSES = 5
TRACEPOINTS = ["sched/sched_waking", "sched/sched_switch", "probe_libc/malloc"]


def run(host, board, line, status=0):
    (host.folder / "key").touch(0o600)
    (host.folder / "key").write_text(KEY.hex())
    board.key = KEY
    board.listen()
    process = host.start("--remote", LOOPBACK, "--keyfile", "key", *line.split())
    board.call().wait_until_ended()
    return process.wait(status)


def counts(host, board, line):
    """Each event's count, the milliseconds for which it ran, and their share."""
    rows = (row.split(",") for row in run(host, board, f"stat -x, {line}").stderr.splitlines())
    return {row[2]: (row[0], int(row[3]) // 1_000_000, row[4]) for row in rows}


def refusing(code, sentence=""):
    """A board that opens only software events, and no others for this reason."""
    def open_event(payload):
        event = Opened.unpack(payload)
        if event.attr.type != records.TYPE_SOFTWARE or event.cgroup:
            raise Refused(code, sentence)
        return board.reply(Type.OPEN, payload)

    board = Board(hooks={Type.OPEN: open_event})
    return board


@pytest.mark.parametrize("extended_types", [False, True], ids=["6.1", "6.6"])
@pytest.mark.parametrize("scope", ["true", f"{PROCESS} sleep 0.01"])
@pytest.mark.parametrize("events", ["cycles", "{cs,cycles}", "{r11,cycles,instructions}"])
def test_each_cluster_is_counted_once(host, extended_types, scope, events):
    found = counts(host, Board(extended_types=extended_types), f"-e {events} {scope}")
    assert found[f"{LITTLE}/cycles/"] == ("1000000", 300, "30.00")
    assert found[f"{BIG}/cycles/"] == ("1000000", 700, "70.00")


def test_the_clusters_of_the_whole_system(host):
    assert counts(host, Board(), "-e cycles -a sleep 0.01") == {
        f"{LITTLE}/cycles/": ("300000", 300, "100.00"),
        f"{BIG}/cycles/": ("700000", 700, "100.00")}


def test_a_kernel_that_takes_the_pmus_type_needs_no_event_for_each_cpu(host):
    board = Board(extended_types=True)
    counts(host, board, "-e cycles true")
    assert [event.cpus for event in board.opened] == [(ANY_CPU,)] * 2


@pytest.mark.parametrize("extended_types", [False, True], ids=["6.1", "6.6"])
def test_no_cluster_stands_in_for_one_that_lacks_the_event(host, extended_types):
    board = Board(extended_types=extended_types)
    board.pmus[0].lacks = (BRANCH_MISSES,)
    found = counts(host, board, "-e branch-misses true")
    assert found[f"{LITTLE}/branch-misses/"][0] == "<not supported>"
    assert found[f"{BIG}/branch-misses/"][1] == 700


@pytest.mark.parametrize("offline", [(), (2, 3)], ids=["online", "offline"])
@pytest.mark.parametrize("scope", ["true", f"{PROCESS} sleep 0.01", "-a sleep 0.01"])
def test_each_cluster_is_recorded_once(host, scope, offline):
    board = Board(offline=offline)
    run(host, board, f"record -B {scope}")
    assert [event.reach for event in board.opened[:2]] == [[{0}, {1}], [{2}, {3}]]
    assert host.data().events() == [f"{LITTLE}/cycles/", f"{BIG}/cycles/"]


@pytest.mark.parametrize("options, per_thread", [
    # A CPU-wide event's call stack is wiped at each context switch, where a task's is saved:
    # intel_pmu_lbr_sched_task() in arch/x86/events/intel/lbr.c. Plain branches are wiped for both.
    ("--call-graph lbr", True), ("-j any_call,stack,u", True), ("-e cycles/call-graph=lbr/", True),
    ("-b", False),
    # These become BTS: intel_pmu_has_bts_period() in arch/x86/events/perf_event.h. Its samples
    # pass no handler: intel_pmu_drain_bts_buffer() in arch/x86/events/intel/ds.c.
    ("-e branches:u -c 1", True), ("-e r00c4/period=1/u", True),
    ("-e cpu/config=0xc4/u -c 1", True),
    ("-e branches:u", False), ("-e cpu/config=0xc4/u", False), ("", False),
    # These would take the PMU from all other tasks: group_can_go_on() in kernel/events/core.c.
    ("-e cycles:D", True), ("-e cycles:e", True),
    # Another PMU may write its samples itself, as dump_trace_imc_data() in
    # arch/powerpc/perf/imc-pmu.c does.
    ("-e trace_imc/config=1/", True),
    # All tasks would use up one period: perf_swevent_event() in kernel/events/core.c.
    ("-e faults", True), ("-e cs -c 2", True), ("-e cs -c 1", False),
    ("-e cpu-clock -c 100000", False), ("-e task-clock", False),
    # perf_tp_event() in kernel/events/core.c also gives a wake-up to the woken task's own events.
    # They sample it on kernels where perf_swevent_event() does not ask for an active event.
    ("-e sched:sched_waking/name=woken/", True), ("-e sched:sched_switch", False),
    # uprobe_perf_filter() in kernel/trace/trace_uprobe.c puts a CPU-wide one into every process.
    ("-e probe_libc:malloc", True),
])
def test_which_events_of_a_process_are_opened_for_each_thread(host, options, per_thread):
    board = Board(pmus=[Pmu("cpu", 4, range(4)), Pmu("trace_imc", 20, range(4), is_core=False)])
    for number, path in enumerate(TRACEPOINTS):
        board.metadata[f"tracing/events/{path}/format"] = machine.format_of(number).replace(
            b"event%d" % number, path.split("/")[1].encode())
    run(host, board, f"record -B {options} {PROCESS} sleep 0.01")
    event = board.opened[0]
    assert (event.tids, bool(event.flags & wire.OPEN_FOLLOW)) == (
        ((machine.PID,), False) if per_thread else ((), True))


def test_branches_that_no_cluster_samples_are_not_called_a_missing_event(host):
    said = run(host, refusing(errno.EOPNOTSUPP), "record -b -a sleep 0.01", status=1).stderr
    assert "cannot sample such branches" in said and "exist" not in said


@pytest.mark.parametrize("command", ["record", "stat"])
def test_the_targets_sentence_about_memory_is_passed_on(host, command):
    board = refusing(errno.ENOMEM, "that needs 9 MiB")
    assert run(host, board, f"{command} -e cycles true", status=1).stderr == (
        f"perfnet: cannot open {LITTLE}/cycles/: that needs 9 MiB\n")


def test_stat_does_not_blame_an_event_for_its_cgroup(host):
    board = refusing(errno.ENOENT)
    assert "perf_event" in run(host, board, "stat -e cs -G box -a sleep 0.01", status=1).stderr


def test_more_threads_than_a_request_holds(host):
    def walk(_):
        return wire.CURSOR.pack(0, 0, wire.WALK_DONE, 0, 0, 0) + b"".join(
            records.task(tid, "thread") for tid in range(1, wire.MAX_REQUEST // 4))

    said = run(host, Board(hooks={Type.WALK: walk}), f"stat {PROCESS}", status=1).stderr
    assert "32767 threads" in said and "-t" in said


@pytest.mark.parametrize("name, sent", [
    *[(name, "a/b") for name in (
        "a/b", "/a/b", "a/b/", "//a//b//", "./a/./b", "/sys/fs/cgroup/a/b", "/sys/fs/cgroup//a/b/",
        "0::/a/b", "7:perf_event:/a/b")],
    *[(name, "/") for name in ("/", ".", "/sys/fs/cgroup", "/sys/fs/cgroup/", "0::/")],
    ("/sys/fs/cgroup/perf_event/a", "perf_event/a"), ("/sys/fs/cgroups", "sys/fs/cgroups"),
    ("sys/fs/cgroup/a", "sys/fs/cgroup/a"), ("a/../b", "a/../b"), ("1:b:/c", "1:b:/c"),
])
def test_a_cgroup_is_sent_in_one_spelling_and_shown_as_typed(host, name, sent):
    board = Board()
    said = run(host, board, f"stat -x, -e cs -G {name} -a sleep 0.01").stderr
    assert (board.opened[0].cgroup, said.split(",")[3]) == (sent, name)


def function_tracer(leaves_sender_out):
    """ftrace_function_check_pred() in kernel/trace/trace_events_filter.c takes only "ip"."""
    def open_event(payload):
        text = Opened.unpack(payload).filter
        if "nonesuch" in text or ("common_pid" in text and not leaves_sender_out):
            raise Refused(errno.EDOM, "the kernel rejects the filter")
        return board.reply(Type.OPEN, payload)

    board = Board(hooks={Type.OPEN: open_event})
    board.metadata["tracing/events/ftrace/function/format"] = machine.format_of(0).replace(
        b"event0", b"function")
    return board


@pytest.mark.parametrize("able, options, sent, words", [
    (True, "-a", "common_pid != 2", "leaves out perfnet's thread"),
    (True, "--filter ip==f --exclude-perf -a", "(ip==f) && (common_pid != 2)", ""),
    (False, "--filter ip==f -a", "ip==f", "may feed on itself"),
    (False, f"--exclude-perf {PROCESS}", "", ""),
    (False, "--exclude-perf", "", ""),
])
def test_the_function_tracer_and_the_sender(host, able, options, sent, words):
    board = function_tracer(able)
    said = run(host, board, f"record -B -e ftrace:function {options} sleep 0.01").stderr
    assert board.opened[0].filter == sent
    assert words in said and ("perfnet's thread" in said) == bool(words)


@pytest.mark.parametrize("able, text, words", [
    (False, "ip==f", "cannot leave perfnet's thread out"),
    (False, "ip==nonesuch", "rejects the filter"), (True, "ip==nonesuch", "rejects the filter"),
])
def test_which_part_of_the_function_tracers_filter_is_blamed(host, able, text, words):
    line = f"record -e ftrace:function --filter {text} --exclude-perf -a sleep 0.01"
    said = run(host, function_tracer(able), line, status=1).stderr
    assert words in said and said.count("\n") == 1
