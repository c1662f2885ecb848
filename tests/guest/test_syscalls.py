# SPDX-License-Identifier: GPL-2.0
"""System calls in the live log, as perf trace shows them."""

import re

import pytest

from harness.live import interrupt, lines, objects

CALL = re.compile(r"^ *[\d.]+ \( *[\d.]+ ms\): (\S+)/\d+ (\w+)\((.*)\) += (.*)$", re.M)
ROW = re.compile(r"^ +(\w+) +(\d+) +(\d+) +[\d.]+ +[\d.]+ +[\d.]+ +[\d.]+ +[\d.]+%$", re.M)


def summary_of(text):
    return {name: (int(calls), int(errors)) for name, calls, errors in ROW.findall(text)}


@pytest.mark.kernels("6.12", "arm64")
@pytest.mark.all_kernels
@pytest.mark.boards
def test_a_line_has_arguments_result_error_and_duration(guest, remote):
    guest.run(": > '/tmp/a\033b'")
    done = remote.run("trace", "-e", "openat,close", "cat", "/tmp/a\033b", "/absent", status=1)
    calls = [(name, re.sub(r"\|LARGEFILE", "", arguments), result)
             for comm, name, arguments, result in CALL.findall(done.stdout) if comm == "cat"]
    paths = r'"/tmp/a\x1bb"', '"/absent"'
    if guest.kernel.machine == "riscv64":
        assert "paths are shown as addresses: " in done.stderr and "no kretprobe" in done.stderr
        paths = re.findall(r"filename: (0x\w+)", done.stdout)[-2:]
    assert calls[-3:] == [
        ("openat", f"dfd: CWD, filename: {paths[0]}, flags: RDONLY", "3"),
        ("close", "fd: 3", "0"),
        ("openat", f"dfd: CWD, filename: {paths[1]}, flags: RDONLY",
         "-1 ENOENT (No such file or directory)")]


def test_the_summary_has_perf_traces_counts(guest, remote):
    ours = summary_of(remote.run("trace", "-s", "count", "300").stdout)
    theirs = summary_of(guest.run("perf trace -s count 300 | cat").stderr)
    assert ours["readahead"] == (300, 300)
    assert {key: ours[key] for key in ("readahead", "brk", "getrusage")}.items() <= theirs.items()


def test_calls_and_their_summary_mix_with_other_events(remote):
    text = remote.run("trace", "-Se", "readahead,sched:sched_process_exec", "count", "5").stdout
    assert [call[1] for call in CALL.findall(text)] == ["readahead"] * 5
    assert summary_of(text) == {"readahead": (5, 5)} and "sched:sched_process_exec" in text


def test_a_32_bit_program_has_its_own_numbers(remote):
    text = remote.run("trace", "-e", "write,exit*", "spin_32", "1").stdout
    assert [(name, result) for _, name, _, result in CALL.findall(text)] == [("write", "6")]
    assert re.search(r"exit_group\(.*\) += \?", text)


@pytest.mark.mini
def test_the_whole_system_in_json_leaves_the_recorder_out(guest, remote):
    tracer = remote.begin("trace", "--json", "-a", "-e", "!read,write")
    guest.run("count 2")
    lines(tracer, 2, '"readahead"')
    calls = objects(interrupt(tracer))
    assert [(call["fields"]["offset"], call["error"], call["duration"] > 0) for call in calls
            if call["syscall"] == "readahead"] == [(0, "EBADF", True), (1, "EBADF", True)]
    assert not [call for call in calls
                if call["syscall"] in ("read", "write") or call["comm"].startswith("perfnet")]


def test_a_call_can_have_its_stack(remote):
    text = remote.run("trace", "--call-graph", "unwind", "-e", "readahead", "count", "1").stdout
    assert re.search(r"readahead\(.*EBADF.* <- main <- ", text)


def test_with_no_marker_it_says_how_to_get_system_calls(remote):
    assert "for system calls, use" in remote.run("trace", "true").stderr
    assert "for system calls" not in remote.run("trace", "marks", "flood", "8").stderr
