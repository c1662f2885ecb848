# SPDX-License-Identifier: GPL-2.0
"""The stat report, from canned readings, and beside perf stat's own."""

import json
import re

import pytest

from tools.plan_dump import Target

SECOND = 1_000_000_000


@pytest.fixture
def report(tmp_path):
    target = Target.saved(tmp_path, "server")
    return lambda line, *readings: target.stat(line, readings="\n".join(readings)).stdout


def reading(index, value, cpu=-1, enabled=SECOND, running=None):
    return f"{index} {cpu} {value} {enabled} {enabled if running is None else running}"


def rows(text):
    return [line.strip().split(",") for line in text.splitlines()]


@pytest.mark.quick
def test_text(report):
    text = report("-e task-clock,cs,cycles,instructions,branches,branch-misses,LLC-loads,r1 ls",
                  reading(0, SECOND // 2), reading(1, 2500), reading(2, SECOND),
                  reading(3, SECOND // 2, running=SECOND // 4), reading(4, 400), reading(5, 10),
                  reading(6, 0, running=0), f"run {2 * SECOND}")
    assert [line.rstrip() for line in text.splitlines()] == """
 Performance counter stats for 'subject':

            500.00 msec task-clock                       #    0.250 CPUs utilized
              2500      cs                               #    5.000 K/sec
        1000000000      cycles                           #    2.000 GHz
        2000000000      instructions                     #    2.00  insn per cycle           (25.00%)
               400      branches                         #  800.000 /sec
                10      branch-misses                    #    2.50% of all branches
     <not counted>      LLC-loads                                                            (0.00%)
   <not supported>      r1

       2.000000000 seconds time elapsed

""".splitlines()  # noqa: E501


@pytest.mark.quick
def test_each_cpu_is_scaled_by_its_own_share(report):
    readings = [reading(0, 100, cpu=0), reading(0, 10, cpu=2, running=SECOND // 10), "run 1"]
    assert rows(report("-a -x, -e cs", *readings)) == \
        [["200", "", "cs", "1100000000", "55.00", "", ""]]
    assert [row[:4] for row in rows(report("-a -A -x, -e cs,cycles", *readings))] == [
        ["CPU0", "100", "", "cs"], ["CPU2", "100", "", "cs"],
        ["CPU0", "<not supported>", "", "cycles"], ["CPU2", "<not supported>", "", "cycles"]]


@pytest.mark.quick
def test_intervals_show_differences_and_no_total(report):
    text = report("-a -I 1000 -x, -e cpu-clock",
                  reading(0, SECOND, cpu=0), f"interval {SECOND}",
                  reading(0, 2 * SECOND, cpu=0, enabled=2 * SECOND), f"interval {3 * SECOND}",
                  reading(0, 2 * SECOND, cpu=0, enabled=2 * SECOND), f"interval {4 * SECOND}",
                  reading(0, 2 * SECOND, cpu=0, enabled=2 * SECOND), f"run {4 * SECOND}")
    assert [(row[0], row[1], row[6]) for row in rows(text)] == [
        ("1.000000000", "1000.00", "1.000"), ("3.000000000", "1000.00", "0.500"),
        ("4.000000000", "<not counted>", "")]


@pytest.mark.quick
def test_repeats_give_the_mean_and_its_error(report):
    text = report("-r 2 -e cs ls", reading(0, 90), f"run {SECOND}", reading(0, 110),
                  f"run {SECOND * 12 // 10}")
    assert "'subject' (2 runs):" in text
    assert re.search(r" 100 +cs +\( \+- 10.00% \)", text)
    assert re.search(r" 1\.100+ \+- 0\.100+ seconds time elapsed  \( \+-  9.09% \)", text)


@pytest.mark.quick
def test_units_and_ratios(report):
    text = report("-a -x, -e power/energy-pkg/,cycles:k,instructions:u,LLC-loads,LLC-load-misses",
                  *map(reading, range(5), (3 << 32, 5, 5, 8, 2)), "run 1")
    assert [(row[0], row[1], row[5]) for row in rows(text)] == [
        ("3.00", "Joules", ""), ("5", "", ""), ("5", "", ""), ("8", "", ""), ("2", "", "25.00")]


@pytest.mark.quick
def test_json_survives_any_name(report):
    line = report("""-j -e "cs/name='a\\"b\\\\c'/" -G 'x"y'""", reading(0, 7), "run 1")
    fields = json.loads(line)
    assert (fields["event"], fields["cgroup"]) == ('a"b\\c', 'x"y')
    assert fields["counter-value"] == "7.000000"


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
def test_layout_and_fields_are_those_of_perf_stat(guest, report, options):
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
