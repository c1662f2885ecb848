# SPDX-License-Identifier: GPL-2.0
"""perfnet compare, on files as stat writes them and as people save them."""

import json

import pytest

from harness.plan_dump import Target, reading


def line(value, event="task-clock", **more):
    value = value if isinstance(value, str) else f"{value:f}"
    return json.dumps({"counter-value": value, "unit": "msec", "event": event, **more}) + "\n"


@pytest.fixture
def compare(host):
    def run(old, new, *options, status):
        for name, content in (("old", old), ("new", new)):
            data = content.encode() if isinstance(content, str) else content
            (host.folder / name).write_bytes(data)
        return host.run("compare", *options, "old", "new", status=status)

    return run


def test_each_change_stands_beside_the_spread_that_stat_printed(compare, tmp_path):
    def runs(*counts):
        readings = [text for n in counts for text in (reading(0, n), reading(1, 5), "run 9")]
        return Target.saved(tmp_path, "server").report("-j -r 2 -e faults,cs,cycles ls", *readings)

    done = compare(runs(990, 1010), runs(1020, 1020), status=1)
    assert [row.split() for row in done.stdout.splitlines()[1:]] == [
        ["faults", "1000", "+-1.00%", "1020", "+-0.00%", "+2.00%", "regression"],
        ["cs", "5", "+-0.00%", "5", "+-0.00%", "+0.00%"]]
    assert done.stderr == "perfnet: 1 of 2 counts grew by more than 1%\n"


@pytest.mark.parametrize("old, new, threshold, status", [
    (100, 101, "1", 0), (100, 101.001, "1", 1), (100, 50, "1", 0), (100, 104, "5%", 0),
    (100, 100.3, "0.25", 1), (7, 7, "0", 0), (0, 0, "1", 0), (0, 1, "1", 1)])
def test_only_growth_past_the_threshold_fails(compare, old, new, threshold, status):
    compare(line(old), line(new), "--threshold", threshold, status=status)


@pytest.mark.parametrize("saved", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "\ufeff" + text.rstrip(),
    lambda text: "# started on Monday\n\n" + text,
    lambda text: 'output {\n{"event": "its own"}\nno newline {' + text.replace("\n", "\nmore\n"),
    lambda text: b"\xff\0\xc3 binary\n" + text.encode(),
    lambda text: "".join(f"12:00:01 \x1b[0m{row}\n" for row in text.splitlines()),
    lambda text: "".join(reversed(text.splitlines(True))),
    lambda text: line(1, interval=0.1) + text,
    lambda text: "".join(json.dumps(json.loads(row), indent=2) for row in text.splitlines()),
    lambda text: json.dumps([json.loads(row) for row in text.splitlines()]),
], ids="crlf cr bom header output binary log order intervals indented array".split())
def test_a_file_as_it_is_saved_gives_the_same_result(compare, saved):
    old, new = line(100) + line(3, "cs"), line(102) + line(3, "cs")
    assert compare(old, saved(new), status=1).stdout == compare(old, new, status=1).stdout


def test_appended_runs_have_a_mean_and_a_spread(compare):
    assert "100.00  +-1.00%" in compare(line(99) + line(101), line(100), status=0).stdout


def test_tracepoints_of_one_name_are_not_averaged(compare):
    def filtered(second):
        return line(1000, "sched:sched_switch") + line(second, "sched:sched_switch")

    assert "sched:sched_switch #2 " in compare(filtered(10), filtered(19), status=1).stdout
    compare(line(99, "cs:u") + line(101, "cs:u"), line(100, "cs:u"), status=0)


def test_places_are_compared_one_by_one_and_names_stay_text(compare):
    def threads(*counts):
        return line(counts[0], thread="a{\x1b-1") + line(counts[1], thread="b-2")

    text = compare(threads(100, 200), threads(200, 100), status=1).stdout
    assert r"on thread a{\x1b-1" in text and text.count("regression") == 1


@pytest.mark.parametrize("new, words", [
    (line(100, "cpu-clock"), "task-clock is counted in old, but is missing from new"),
    (line(100) + line(1, "cs"), "cs is counted in new, but is missing from old"),
    (line("<not counted>"), "was not counted in new"),
    (line(100).replace("msec", "ns"), "has another unit"),
    ("", "it is empty"),
    (line(100).encode("utf-16"), "UTF-16"),
    (" Performance counter stats for 'ls':\n", "run stat with -j"),
    ("100,msec,task-clock\n", "stat -j -o FILE"),
    (line(100, interval=1.0), "only intervals"),
    ("\n" + line(100)[:-9], "new:2 has a count that cannot be read"),
    (line(100) + line(100)[1:], "new:2 has a count that cannot be read"),
    (line("100,5"), "LC_ALL=C"),
    (line("nan"), "cannot be read"),
])
def test_what_cannot_be_compared_is_named_and_does_not_pass(compare, new, words):
    assert words in compare(line(100), new, status=2).stderr


def test_nothing_counted_does_not_pass(compare):
    nothing = line("<not supported>", "cycles")
    assert "use -e task-clock" in compare(nothing, nothing, status=2).stderr


def test_a_missing_or_endless_file(host):
    assert "cannot read absent: No such" in host.run("compare", "absent", "b", status=2).stderr
    assert "limit of 64 MiB" in host.run("compare", "/dev/zero", "b", status=2).stderr
