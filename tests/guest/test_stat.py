# SPDX-License-Identifier: GPL-2.0
"""perfnet stat against a real target. test_stat_report.py has the arithmetic and the layout."""

import json
import re
import subprocess

import pytest

from harness import numbered
from harness.live import interrupt
from harness.plan_dump import Target, reading
from vm.wait import wait_until

NUMBERED = ("-e", numbered.EVENT)


def rows(text):
    return [line.split(",") for line in text.splitlines()]


def begin(guest, remote, *options):
    counter = remote.start("stat", *options)
    guest.wait_for_state("recording")
    return counter


@pytest.mark.all_kernels
@pytest.mark.boards
def test_counts_are_exact(guest, remote):
    guest.start("while count -g 1000 100; do :; done")
    done = remote.run("stat", "-x,", "-e", f"{{{numbered.EVENT},syscalls:sys_exit_readahead}}",
                      *NUMBERED, "--filter", "offset < 7",
                      "sh", "-c", "count 12000; count -m 345; exit 4", status=4)
    assert [row[0] for row in rows(done.stderr)] == ["12345", "12345", "14"]


def test_the_default_events_are_perfs(guest, remote):
    def names(text):
        return re.findall(r"^ +(?:[\d.]+|<not \w+>) +(?:msec )? *([a-z-]+) ", text, re.M)

    for command in ("spin 100", "-a sleep 0.1", "-C 1 sleep 0.1", "-p 1 sleep 0.1", "-t 1 true"):
        ours = remote.run("stat", *command.split()).stderr
        theirs = guest.run(f"perf stat {command}").stderr
        assert ours.splitlines()[1] == theirs.splitlines()[1]
        assert names(ours)[:8] == names(theirs)[:8] and len(names(ours)) > 8
        assert re.search(r"<not supported> +cycles", ours) and " seconds time elapsed" in ours
        if command == "spin 100":
            assert 100 <= float(re.search(r"([\d.]+) msec task-clock .* CPUs utilized", ours)[1])


def test_csv_and_json_have_the_fields_of_perfs(guest, remote):
    options = f"-e {numbered.EVENT},cycles count 50"
    ours = rows(remote.run("stat", "-x,", *options.split()).stderr)
    theirs = rows(guest.run(f"perf stat -x, {options}").stderr)
    assert [row[:3] + row[4:] for row in ours] == [row[:3] + row[4:] for row in theirs]

    ours = remote.run("stat", "-j", *options.split()).stderr
    theirs = guest.run(f"perf stat -j {options}").stderr.replace("(null)", "")
    ours, theirs = ([json.loads(line) | {"event-runtime": 0} for line in text.splitlines()]
                    for text in (ours, theirs))
    assert ours == theirs and ours[0]["counter-value"] == "50.000000"


def test_each_cpu(remote):
    work = ("count", "-m", "11")
    done = remote.run("stat", "-x,", "-a", "-A", *NUMBERED, *work)
    assert [row[:2] for row in rows(done.stderr)] == [["CPU0", "6"], ["CPU1", "5"]]
    assert rows(remote.run("stat", "-x,", "-C", "1", *NUMBERED, *work).stderr)[0][0] == "5"


def test_intervals_add_up_to_the_total(remote):
    done = remote.run("stat", "-x,", "-I", "100", *NUMBERED, "count", "-g", "10000", "80")
    times, counts = zip(*((float(row[0]), int(row[1].replace("<not counted>", "0")))
                          for row in rows(done.stderr)))
    assert sum(counts) == 80 and len(times) > 2 and list(times) == sorted(set(times))


def test_each_run_in_intervals_counts_from_zero(remote):
    done = remote.run("stat", "-x,", "-I", "60000", "-r", "2", *NUMBERED, "count", "20")
    assert [row[1] for row in rows(done.stderr)] == ["20", "20"]


def test_repeats_and_an_output_file(host, remote):
    done = remote.run("stat", "-r", "3", "-o", "counts", "-e", "kprobe:icmp_rcv", *NUMBERED,
                      "sh", "-c", "echo run; count 20 >&2")
    report = (host.folder / "counts").read_text()
    assert done.stdout == "run\n" * 3 and "counter stats" not in done.stderr
    assert "(3 runs)" in report and re.search(rf"^ +20 +{numbered.EVENT} ", report, re.M)


def test_a_process_is_counted_with_its_new_threads_until_it_ends(guest, remote):
    guest.run("mkfifo /tmp/go")
    parent = guest.start_ready("echo ready; read go < /tmp/go; count 7; exec marks flood 800")
    counter = begin(guest, remote, "-x,", *NUMBERED, "-e", "syscalls:sys_enter_exit", "-p",
                    str(parent.pid))
    guest.run("count 1000; echo > /tmp/go")
    assert [row[0] for row in rows(counter.wait().stderr)] == ["7", "8"]


@pytest.mark.all_kernels
@pytest.mark.kernels("debug")
def test_threads_born_while_it_attaches_are_counted_once(guest, remote):
    swarm = guest.start_ready("exec swarm 50 20")
    counter = begin(guest, remote, "-x,", "-e", ",".join(["syscalls:sys_enter_getppid"] * 3),
                    "-p", str(swarm.pid))
    swarm.signal("USR1")
    threads = len(swarm.wait().stdout.split()[1:])
    assert [int(row[0]) for row in rows(counter.wait().stderr)] == [threads] * 3


def test_ctrl_c_prints_the_counts(guest, remote):
    counter = begin(guest, remote, "-x,", *NUMBERED)
    guest.run("count 42")
    assert rows(interrupt(counter).stderr)[0][0] == "42"
    wait_until(lambda: "link" not in guest.status(), "the link to close")


def test_user_and_system_time_are_the_commands(remote):
    text = remote.run("stat", "-e", "user_time,duration_time", "sh", "-c", "spin 300; true").stderr
    user, system = map(float, re.findall(r"([\d.]+) seconds (?:user|sys)", text))
    assert user + system > 0.29 and user > system
    assert f" {round(user * 1e9)} ns   user_time" in text
    assert "seconds user" not in remote.run("stat", "-a", "--timeout", "10").stderr


@pytest.mark.mini
@pytest.mark.kernels("6.12", "debug")
def test_each_thread_has_its_own_count(guest, remote):
    guest.run("mkfifo /tmp/go7 /tmp/go9")
    pids = [guest.start_ready(f"echo ready; read go < /tmp/go{n}; exec count {n}").pid
            for n in (7, 9)]
    counter = begin(guest, remote, "-x,", "--per-thread", *NUMBERED, "-p", ",".join(map(str, pids)))
    guest.run("count 1000; echo > /tmp/go7; echo > /tmp/go9")
    assert [(int(row[0].split("-")[-1]), row[1]) for row in rows(counter.wait().stderr)] == \
        [(pids[1], "9"), (pids[0], "7")]


def test_hooks_run_around_each_run_and_are_not_counted(remote):
    done = remote.run("stat", "-x,", "-r", "2", "-S", "--pre", "count 9 >&2; echo pre", "--post",
                      "echo post", *NUMBERED, "sh", "-c", "count 5 > /dev/null; echo run")
    assert done.stdout.split() == ["pre", "run", "post"] * 2 and rows(done.stderr)[-1][0] == "5"
    assert "--pre ended with status 3" in remote.run("stat", "--pre", "exit 3", "true",
                                                     status=1).stderr


def test_an_interval_count_ends_the_run(remote):
    done = remote.run("stat", "-x,", "-a", "-I10", "--interval-count=3", "--summary", "-e", "cs")
    assert [row[0].strip() == "summary" for row in rows(done.stderr)] == [False] * 3 + [True]


@pytest.mark.parametrize("sums", ["", "-A", "--per-core", "--per-die", "--per-socket",
                                  "--per-node"])
def test_perf_prints_the_same_counts_alike(host, remote, sums):
    """perf stat report reads the very counts that perfnet has printed."""
    for form in ([], ["-x;"], ["-j"]):
        ours = remote.run("stat", "record", *form, *sums.split(), "-a", "-e",
                          f"task-clock,faults,{numbered.EVENT}", "count", "-m", "1234").stderr
        theirs = host.spawn("perf", "stat", *form, "report", *sums.split()).wait().stderr
        theirs = theirs.replace('"aggregate-number"', '"counters"')
        assert [row for row in ours.splitlines() if re.search("clock|faults|read|elapsed", row)] \
            == [line for line in theirs.splitlines() if line and "counter stats" not in line]


def test_digits_are_grouped_as_by_perf_but_not_for_scripts(host, remote):
    host.spawn("localedef", "-i", "de_DE", "-f", "ISO-8859-1", host.folder / "grouped").wait()
    host.env |= {"LOCPATH": str(host.folder), "LC_ALL": "grouped"}
    work = ("-e", f"task-clock,{numbered.EVENT}", "count", "12345")
    ours = remote.run("stat", "record", *work).stderr
    theirs = host.spawn("perf", "stat", "report").wait().stderr
    assert " 12.345 " in ours and ours.splitlines()[3:7] == theirs.splitlines()[3:7]
    assert " 12345 " in remote.run("stat", "--no-big-num", *work).stderr
    assert '"12345.000000"' in remote.run("stat", "-j", *work).stderr


def test_perf_reads_counts_from_a_pipe(remote):
    for command, expected in (("stat report", r" 7 +syscalls:"), ("script", r" 7 .* syscalls:")):
        reader = remote.host.spawn("sh", "-c", f"perf {command} -i - 2>&1", stdin=subprocess.PIPE)
        with reader.popen.stdin as pipe:
            remote.start("stat", "record", "-o", "-", *NUMBERED, "count", "7", stdout=pipe).wait()
        assert re.search(expected, reader.wait().stdout)


def shape(text):
    """Where everything stands, whatever the figures."""
    text = re.sub(r" *\d[\d.]*", lambda number: "9" * len(number[0]), text)
    return re.sub(r"[KMG ]/sec.*|/sec.*", "", text).rstrip()


def fields(line):
    if line.startswith("{"):
        return [(key, type(value)) for key, value in json.loads(line).items()]
    return [re.sub(r"\d+", "9", re.sub(r"^[KMG]/", "/", field.strip()))
            for field in line.split(",")]


@pytest.mark.parametrize("options", ["", "-A", "-r 2", "-I 100 -A"])
def test_layout_and_fields_are_those_of_perf_stat(guest, tmp_path, options):
    report = Target.saved(tmp_path, "server").report
    readings = [reading(index, 5, cpu) for index in (0, 1) for cpu in (0, 1)]
    readings.append("interval 1000" if "-I" in options else "run 1000")
    for form in ("-x,", "-j", ""):
        line = f"-a -e cpu-clock,faults,cycles {options} {form} true"
        theirs = guest.run(f"perf stat {line}").stderr
        ours = report(line, *readings)
        for event in ("cpu-clock", "faults", "cycles"):
            lines = [next(row for row in text.splitlines() if event in row)
                     for text in (ours, theirs)]
            if form:
                assert fields(lines[0]) == fields(lines[1])
            else:
                assert len({shape(row.split("( +-")[0]) for row in lines}) == 1, lines
