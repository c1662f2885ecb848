# SPDX-License-Identifier: GPL-2.0
"""The instructions that it takes to get a sample off the target."""

from dataclasses import dataclass

from vm.network import HOST

from .loop import Loop, Recorder, Run, losses, typical, unrecorded
from .rig import EVENT, PEER_PORT, PERF_RECORD, TO_HOST, BenchError, Rig
from .table import print_goal, print_head, print_row

CALLS = 1_000_000
SMALL = f"-a -m 256 -e {EVENT}"
DWARF_PERIOD = 100
DWARF = f"-a -m 1024 -e {EVENT} -c {DWARF_PERIOD} --no-period --call-graph dwarf,8192"
FILE = "/tmp/perf.data"


@dataclass(frozen=True)
class Recorders:
    """The ways to record, all with the same options."""

    options: str

    def floor(self, rig: Rig, command: str) -> None:
        """The kernel writes each sample, and nobody reads it."""
        rig.guest.run(f"{PERF_RECORD} {self.options} --overwrite -o {FILE} {command} && rm {FILE}")

    def nc(self, rig: Rig, command: str) -> bytes:
        return rig.collect(f"{PERF_RECORD} {self.options} -o - {command} | {TO_HOST}")

    def socket(self, rig: Rig, command: str) -> bytes:
        return rig.collect(
            f"bash -c '{PERF_RECORD} {self.options} -o - {command} > /dev/tcp/{HOST}/{PEER_PORT}'")

    def tmpfs(self, rig: Rig, command: str) -> bytes:
        rig.guest.run(f"{PERF_RECORD} {self.options} -o {FILE} {command}")
        return rig.collect(f"{TO_HOST} < {FILE} && rm {FILE}")

    def perfnet(self, rig: Rig, command: str) -> bytes:
        return rig.record(f"{self.options} -- {command}")


def compare(rig: Rig, title: str, options: str, loop: Loop, repeats: int) -> dict[str, float]:
    """Print the table, and return the cost above the floor of each recorder with a whole run."""
    ways = Recorders(options)
    alone = loop.run(rig, unrecorded).instructions
    floor = loop.run(rig, ways.floor).instructions

    print_head(f"{title}: instructions for each of {loop.samples:,} samples, `{options}`",
               "Recorder", "In all", "Slowdown", "Above the floor", "Range", "Bytes", "Lost")
    for label, cost in (("none", alone), ("the floor: `perf record --overwrite`", floor)):
        print_row(label, f"{cost:,.0f}", f"{cost / alone:.2f}×", "", "", "", "")

    rows: list[tuple[str, str, Recorder]] = [
        ("nc", r"`perf record -o - \| nc`", ways.nc),
        ("tmpfs", "`perf record` to tmpfs", ways.tmpfs),
        ("socket", "`perf record -o - > /dev/tcp/…`", ways.socket),
        ("perfnet", "`perfnet record`", ways.perfnet)]
    results: dict[str, Run] = {}
    for name, label, recorder in rows:
        runs = [loop.run(rig, recorder) for _ in range(repeats)]
        run = results[name] = typical(runs)
        above = [each.instructions - floor for each in runs]
        print_row(label, f"{run.instructions:,.0f}", f"{run.instructions / alone:.2f}×",
                  f"{run.instructions - floor:,.1f}", f"{min(above):,.1f} to {max(above):,.1f}",
                  run.record_size, losses(runs))

    if len({run.record_size for run in results.values()}) > 1:
        raise BenchError("the recorders' samples differ in size")
    return {name: run.instructions - floor for name, run in results.items() if not run.lost}


def judge(costs: dict[str, float], peer: str, parts: int) -> None:
    goal = f"at most 1/{parts} of the cost of perf through {peer}, with nothing lost"
    if {"perfnet", peer} <= costs.keys():
        ratio = costs[peer] / costs["perfnet"]
        print_goal(goal, f"1/{ratio:.1f}", ratio >= parts)
    else:
        print_goal(goal, "no whole run", False)


def small(rig: Rig, repeats: int) -> None:
    costs = compare(rig, "Tracepoint records", SMALL, Loop(CALLS), repeats)
    judge(costs, "nc", 5)
    judge(costs, "nc", 8)
    judge(costs, "socket", 2)


def dwarf(rig: Rig, repeats: int) -> None:
    loop = Loop(CALLS, calls_per_sample=DWARF_PERIOD)
    judge(compare(rig, "DWARF samples", DWARF, loop, repeats), "nc", 8)
