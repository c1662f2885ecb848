# SPDX-License-Identifier: GPL-2.0
"""The stat report, from canned readings."""

import json
import re

import pytest

from harness.plan_dump import SECOND, Target, reading


@pytest.fixture
def report(tmp_path):
    return Target.saved(tmp_path, "server").report


def rows(text):
    return [line.strip().split(",") for line in text.splitlines()]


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


def test_each_cpu_is_scaled_by_its_own_share(report):
    readings = [reading(0, 100, cpu=0), reading(0, 10, cpu=2, running=SECOND // 10), "run 1"]
    assert rows(report("-a -x, -e cs", *readings)) == \
        [["200", "", "cs", "1100000000", "55.00", "", ""]]
    assert [row[:4] for row in rows(report("-a -A -x, -e cs,cycles", *readings))] == [
        ["CPU0", "100", "", "cs"], ["CPU2", "100", "", "cs"],
        ["CPU0", "<not supported>", "", "cycles"], ["CPU2", "<not supported>", "", "cycles"]]


def test_intervals_show_differences_and_no_total(report):
    text = report("-a -I 1000 -x, -e cpu-clock",
                  reading(0, SECOND, cpu=0), f"interval {SECOND}",
                  reading(0, 2 * SECOND, cpu=0, enabled=2 * SECOND), f"interval {3 * SECOND}",
                  reading(0, 2 * SECOND, cpu=0, enabled=2 * SECOND), f"interval {4 * SECOND}",
                  reading(0, 2 * SECOND, cpu=0, enabled=2 * SECOND), f"run {4 * SECOND}")
    assert [(row[0], row[1], row[6]) for row in rows(text)] == [
        ("1.000000000", "1000.00", "1.000"), ("3.000000000", "1000.00", "0.500"),
        ("4.000000000", "<not counted>", "")]


def test_repeats_give_the_mean_and_its_error(report):
    text = report("-r 2 -e cs ls", reading(0, 90), f"run {SECOND}", reading(0, 110),
                  f"run {SECOND * 12 // 10}")
    assert "'subject' (2 runs):" in text
    assert re.search(r" 100 +cs +\( \+- 10.00% \)", text)
    assert re.search(r" 1\.100+ \+- 0\.100+ seconds time elapsed  \( \+-  9.09% \)", text)


def test_units_and_ratios(report):
    text = report("-a -x, -e power/energy-pkg/,cycles:k,instructions:u,LLC-loads,LLC-load-misses",
                  *map(reading, range(5), (3 << 32, 5, 5, 8, 2)), "run 1")
    assert [(row[0], row[1], row[5]) for row in rows(text)] == [
        ("3.00", "Joules", ""), ("5", "", ""), ("5", "", ""), ("8", "", ""), ("2", "", "25.00")]


def test_json_survives_any_name(report):
    line = report("""-j -e "cs/name='a\\"b\\\\c'/" -G 'x"y'""", reading(0, 7), "run 1")
    fields = json.loads(line)
    assert (fields["event"], fields["cgroup"]) == ('a"b\\c', 'x"y')
    assert fields["counter-value"] == "7.000000"
