# SPDX-License-Identifier: GPL-2.0
"""perfnet top, as plain tables and in a real terminal."""

import itertools
import struct
import subprocess
import time

import pytest

from harness.messages import sentence
from harness.terminal import Row, Terminal, tables
from lab.elf import objcopy, workload
from peers import records
from peers.machine import IN_KERNEL, MAP_START, PID, Program, address_of
from peers.target import Target
from peers.wire import Type
from vm.network import PORT, listening
from vm.wait import wait_until

TOP = ("--top", "-e", "cpu-clock", "-g")
BY_SELF = ("spin_loop", "simulated_idle", "spin_outer", "main")


def mix(target):
    """spin_outer calls itself, and must count once all the same."""
    main, outer = address_of("main") + 1, address_of("spin_outer") + 1
    return (target.sample(callers=[outer, outer, main]) * 4 + target.sample(callers=[main])
            + target.sample(ip=IN_KERNEL, callers=[outer, main]) * 3
            + target.sample(ip=outer, callers=[main]) * 2)


class Busy(Target):
    """Sends ->load at each pass that the host asks for, as long as the ring has room."""

    load = staticmethod(mix)

    def reply(self, kind, payload):
        data = self.load(self) if kind == Type.FLUSH else b""
        if data and self.sent[0] + len(data) - self.acked[0] <= self.ring_sizes[0]:
            self.send_data(data)
        return super().reply(kind, payload)


def only_table(host, *options, **traits):
    receiver = host.receive(*TOP, "-d", "1000", *options)
    target = Target(**traits).call().wait_until_running()
    target.send_data(mix(target))
    target.finish()
    assert "watched: 10 samples, 0 lost" in receiver.wait().stderr
    return [table for table in tables(receiver.stdout) if table][0]


def test_a_table_has_self_and_total_with_task_and_file(host):
    assert only_table(host, "-n") == [
        Row(50, 50, ["5", "app", "app", "[.] spin_loop"]),
        Row(30, 30, ["3", "app", "[kernel]", "[k] simulated_idle"]),
        Row(20, 90, ["2", "app", "app", "[.] spin_outer"]),
        Row(0, 100, ["0", "app", "app", "[.] main"])]
    assert not list(host.folder.glob("*.data"))


@pytest.mark.parametrize("options, expected", [
    ("-s dso", [(70, 100, "app"), (30, 30, "[kernel]")]),
    ("--sort pid,cpu,comm", [(100, 100, "100 0 app")]),
    ("-s sym -U", [(100, 100, "[k] simulated_idle")]),
    ("-s sym -K -E 1", [(71.43, 71.43, "[.] spin_loop")]),
    ("-s sym --children -E 2", [(0, 100, "[.] main"), (20, 90, "[.] spin_outer")]),
])
def test_perf_tops_options(host, options, expected):
    assert [(own, total, " ".join(cells))
            for own, total, cells in only_table(host, *options.split())] == expected


@pytest.mark.parametrize("options, cause", [
    ("-s parent", "comm, pid"), ("-d 0", "0.1"), ("-K -U", "nothing to show"),
    ("--hierarchy", "not supported"), ("ls", "runs no command")])
def test_bad_options_are_refused(host, options, cause):
    assert cause in sentence(host.run("--remote", "h", "top", *options.split(), status=2))


def test_old_samples_fade_and_losses_are_shown(host):
    receiver = host.receive(*TOP, "-d", "0.1")
    target = Busy().call().wait_until_running()
    wait_until(lambda: any(tables(receiver.stdout)), "a table")
    lost = target.tracked(records.record(records.LOST, struct.pack("<QQ", 1, 7)), PID)
    loads = itertools.chain([lost], itertools.repeat(b""))
    target.load = lambda _: next(loads) + target.sample(ip=address_of("abort") + 1) * 10

    def names():
        return [[row.cells[-1][4:] for row in table] for table in tables(receiver.stdout)]

    wait_until(lambda: ["abort"] in names(), "the old rows to go")
    assert any("abort" in table and "spin_loop" in table for table in names())
    assert "samples/s, 7 lost\n" in receiver.stdout
    target.finish()
    receiver.wait()


def test_it_ends_when_its_reader_does(host):
    receiver = host.receive(*TOP, "-d", "0.1", stdout=subprocess.PIPE)
    Busy().call().wait_until_running()
    assert receiver.popen.stdout.readline().startswith(b"simulated: cpu-clock, ")
    receiver.popen.stdout.close()
    receiver.wait()


def test_memory_stays_flat_while_processes_come_and_go(host):
    host.sanitized = False
    receiver = host.receive(*TOP, "-d", "0.1", "-s", "pid,comm,symbol", "-z")
    target = Target().call().wait_until_running()
    attr, ids = target.events[0]
    peaks = []

    def life(pid):
        now = time.monotonic_ns()
        born = records.task(pid, f"job{pid}") + records.mapping(
            pid, MAP_START, 1 << 20, target.program.build_id, target.program.path)
        return (target.tracked(born, pid, now)
                + records.sample(attr, ids[0], pid, address_of("spin_loop"), now + 1, 0)
                + target.tracked(records.exit_of(pid), pid, now + 2))

    def newest_shown():
        return max([0, *(int(row.cells[0]) for table in tables(receiver.stdout) for row in table)])

    for first in range(2000, 42000, 2000):
        target.send_data(b"".join(map(life, range(first, first + 2000))))
        wait_until(lambda: newest_shown() >= first, "their table")
        peaks.append(receiver.memory("RssAnon"))
    assert peaks[-1] - peaks[7] < 1 << 20, peaks
    target.finish()
    receiver.wait()


@pytest.fixture
def watch(host):
    def start(*options, term="tmux", **traits):
        terminal = Terminal(host, "receive", *TOP, "-d", "0.2", *options, term=term)
        wait_until(lambda: listening(PORT), "the receiver")
        return terminal, Busy(**traits).call().wait_until_running()

    return start


def test_keys_sort_filter_pause_and_open_callers(watch):
    terminal, target = watch()
    with terminal:
        terminal.wait_for_functions(*BY_SELF)
        terminal.wait_for(r"^simulated: cpu-clock, \d+ samples/s, 0 lost")
        terminal.press("s")
        terminal.wait_for_functions("main", "spin_outer", "spin_loop", "simulated_idle")
        terminal.press("s", "/", "SPIN_ox", "BSpace", "Enter")
        terminal.wait_for_functions("spin_outer")
        terminal.press("Escape")
        terminal.wait_for_functions(*BY_SELF)

        terminal.press("Enter")
        assert [row.own for row in terminal.wait_for_functions("spin_outer", "main")] == [40, 10]
        terminal.press("Right")
        assert terminal.wait_for_functions("main")[0].own == 90
        terminal.press("Left", "Left", "Down", "Enter")
        terminal.wait_for(r"Callers of \[k\] simulated_idle")
        terminal.press("Left", "p")

        paused = terminal.wait_for(r"\[paused\] Sorted")
        target.load = lambda _: target.sample(ip=address_of("abort") + 1)
        passes = target.asked.count(Type.FLUSH)
        wait_until(lambda: target.asked.count(Type.FLUSH) > passes + 6, "more passes")
        assert terminal.text == paused
        terminal.press("p")
        terminal.wait_for("abort")
        terminal.press("q")
        assert "perfnet: watched: " in terminal.wait_until_sane()


def test_it_follows_the_size_of_the_window_and_ctrl_c_leaves_the_terminal_sane(host, watch):
    name = "漢\x1b[2J" + "x" * 200
    renamed = objcopy(workload("spin"), host.folder / "app", f"--redefine-sym=spin_loop={name}")
    terminal, _ = watch(program=Program("\x1b]0;t\a", content=renamed.read_bytes()))
    with terminal:
        assert r"\x1b]0;t\x07" in terminal.wait_for(r"漢\\x1b\[2Jx+\n.*simulated_idle")
        for columns, lines in (2, 1), (10, 3), (70, 6), (150, 30):
            terminal.tmux("resize-window", "-x", str(columns), "-y", str(lines))
            terminal.press("End", "Home")
        terminal.wait_for(r"\A(.*\n){3}.{149}\n(.*\n){25}Enter callers.*\n\Z")
        terminal.press("C-c")
        terminal.wait_until_sane()


def test_a_cut_link_is_shown_and_keys_still_work(watch):
    terminal, target = watch()
    with terminal:
        terminal.wait_for_functions(*BY_SELF)
        target.close()
        terminal.wait_for("resume")
        terminal.press("s")
        terminal.wait_for("Sorted by total")
        terminal.press("q")
        assert "cut short" in terminal.wait_until_sane(1)


def test_a_link_that_stays_cut_leaves_the_terminal_sane(watch):
    terminal, target = watch("--resume-timeout", "0")
    with terminal:
        terminal.wait_for_functions(*BY_SELF)
        target.close()
        assert "cut short" in terminal.wait_until_sane(1)


@pytest.mark.parametrize("term, options", [("tmux", ["--stdio"]), ("dumb", []), ("unheard-of", [])])
def test_plain_tables_on_a_terminal(watch, term, options):
    terminal, _ = watch(*options, term=term)
    with terminal:
        terminal.wait_for(r"spin_loop\n(.*\n)+.*spin_loop")
        assert terminal.tmux("display", "-p", "#{alternate_on}") == "0\n"
