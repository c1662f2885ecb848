# SPDX-License-Identifier: GPL-2.0
"""The protocol of a compact ring, interrupted after any instruction."""

import shutil
import subprocess

import pytest

from vm.paths import SOURCE
from vm.wait import TIMEOUT

HEADER = SOURCE / "module/core/nested_ring.h"
RECORDS = 300


def build(folder):
    """A header in the folder's core/ takes the place of the module's."""
    subprocess.run(["gcc", "-O2", "-Wall", "-Werror", "-mno-red-zone", "-fno-strict-aliasing",
                    f"-I{folder}", f"-I{SOURCE}/module", f"-I{SOURCE}/include/uapi",
                    "-o", folder / "program", SOURCE / "tests/programs/nested_ring.c"], check=True)
    return folder / "program"


def run(program, seed, direction):
    return subprocess.run([program, str(seed), direction, str(RECORDS)], capture_output=True,
                          text=True, timeout=TIMEOUT)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("nested_ring"))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_every_record_is_whole_and_in_order_or_counted(program, seed, direction):
    done = run(program, seed, direction)
    assert done.returncode == 0, done.stderr
    words = done.stdout.split()
    counts = dict(zip(words[::2], map(int, words[1::2])))
    assert counts["deepest"] == 3 and counts["nested"] > RECORDS / 10
    assert counts["written"] > RECORDS / 2 and counts["lost"]


@pytest.mark.parametrize("direction, right, wrong", [
    ("forward", "if (depth) {", "if (0) {"),
    ("forward", "likely(head == READ_ONCE(ring->reserved))", "1"),
    ("forward", "cmpxchg_local(&ring->reserved, start, start + size) != start",
     "(WRITE_ONCE(ring->reserved, start + size), 0)"),
    ("forward", "start + size - 1 -", "start + size - 9 -"),
    ("forward", "WRITE_ONCE(ring->wake_at, READ_ONCE(ring->reserved));", ""),
    ("backward", "READ_ONCE(*PERFNET_HEAD(&ring->control)) - (end - size) - 1 > ring->mask", "0"),
], ids=["inner publishes", "no second look", "no cmpxchg", "overfull", "no hurry", "laps"])
def test_a_planted_fault_is_found(tmp_path, direction, right, wrong):
    (tmp_path / "core").mkdir()
    copy = shutil.copy(HEADER, tmp_path / "core")
    assert right in HEADER.read_text()
    with open(copy, "w") as file:
        file.write(HEADER.read_text().replace(right, wrong))
    assert "Assertion" in run(build(tmp_path), 0, direction).stderr
