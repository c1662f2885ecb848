# SPDX-License-Identifier: GPL-2.0
"""stat's sums, metrics and formats, from canned readings and a made-up topology."""

import json

import pytest

from harness.plan_dump import SECOND, Target, reading

CPUS = "sys/devices/system/cpu"
NODES = "sys/devices/system/node"


@pytest.fixture
def target(tmp_path):
    """Two sockets of two cores of two threads. CPU N and N + 4 are one core."""
    target = Target.saved(tmp_path, "server")
    target.write({f"{NODES}/online": "0,3\n", f"{NODES}/node0/cpulist": "0-2\n",
                  f"{NODES}/node3/cpulist": "3-7\n"})
    for cpu in range(8):
        core = cpu % 4
        files = {"topology/physical_package_id": core // 2, "topology/die_id": core % 2,
                 "topology/cluster_id": 9, "topology/core_id": core % 2,
                 "cache/index0/level": 2, "cache/index0/shared_cpu_list": f"{core},{core + 4}",
                 "cache/index1/level": 3, "cache/index1/shared_cpu_list": f"{core // 2 * 2}-7"}
        target.write({f"{CPUS}/cpu{cpu}/{name}": f"{value}\n" for name, value in files.items()})
    return target


def rows(text, count):
    return [" ".join(line.split(",")[:count]) for line in text.splitlines()]


@pytest.mark.parametrize("option, expected", [
    ("--per-socket", ["S0 4 51", "S1 4 204"]),
    ("--per-die", ["S0-D0 2 17", "S0-D1 2 34", "S1-D0 2 68", "S1-D1 2 136"]),
    ("--per-core", ["S0-D0-C0 2 17", "S0-D1-C1 2 34", "S1-D0-C0 2 68", "S1-D1-C1 2 136"]),
    ("--per-cluster", ["S0-D0-CLS9 2 17", "S0-D1-CLS9 2 34", "S1-D0-CLS9 2 68",
                       "S1-D1-CLS9 2 136"]),
    ("--per-cache=l2", ["S0-D0-L2-ID0 2 17", "S0-D1-L2-ID1 2 34", "S1-D0-L2-ID2 2 68",
                        "S1-D1-L2-ID3 2 136"]),
    ("--per-cache", ["S0-D0-L3-ID0 2 17", "S0-D1-L3-ID0 2 34", "S1-D0-L3-ID2 2 68",
                     "S1-D1-L3-ID2 2 136"]),
    ("--per-node", ["N0 3 7", "N3 5 248"]),
])
def test_each_sum_has_its_cpus(target, option, expected):
    readings = [reading(0, 1 << cpu, cpu) for cpu in range(8)]
    assert rows(target.report(f"-a -x, -e cs {option}", *readings, "run 1"), 3) == expected


def test_a_percore_event_is_summed_by_core(target):
    readings = [reading(0, 1 << cpu, cpu) for cpu in (0, 4)] + ["run 1"]
    line = "-a -A -x, -e cpu/event=1,percore/"
    assert rows(target.report(line, *readings), 2) == ["S0-D0-C0 17"]
    assert rows(target.report(f"{line} --percore-show-thread", *readings), 2) == \
        ["CPU0 17", "CPU4 17"]


def test_each_level_of_detail_adds_perfs_events(target):
    assert [len(target.stat(f"{option} -e cs ls").names)
            for option in ("", "-d", "-dd", "-ddd", "-d -d -d -d")] == [1, 5, 11, 13, 13]


def test_metrics_alone(target):
    readings = [reading(0, 2000), reading(1, 3000), f"run {SECOND}"]
    line = "--metric-only -M insn_per_cycle ls"
    assert target.stat(line).names == ["instructions", "cpu-cycles"]
    assert [float(value) for value in json.loads(target.report(f"-j {line}", *readings)).values()] \
        == [pytest.approx(2 / 3, abs=0.05)]


def test_scaling_and_zeros_can_be_left_out(target):
    readings = [reading(0, 10, running=SECOND // 2), reading(1, 0), "run 1"]
    assert rows(target.report("-x, -e cs,faults ls", *readings), 1) == ["20", "0"]
    line = "-x, -e cs,faults --no-scale --hide-zero-events ls"
    assert rows(target.report(line, *readings), 1) == ["10"]
