# SPDX-License-Identifier: GPL-2.0
"""The headline figure, by the benchmark's own method with a shorter loop."""

import pytest

from bench.cost import SMALL, Recorders
from bench.loop import Loop
from bench.rig import Rig, programs

LOOP = Loop(300_000)
ATTEMPTS = 5


def whole_run(rig, recorder):
    """A busy host can be too slow for any recorder, and a run with a loss shows nothing."""
    runs = []
    for _ in range(ATTEMPTS):
        runs.append(LOOP.run(rig, recorder))
        if not runs[-1].lost:
            return runs[-1]
    pytest.fail(f"every run lost samples: {runs}")


@pytest.mark.machine(cpus=1, icount=True)
def test_costs_a_fifth_of_perf_through_nc(guest, host):
    for program in programs():
        guest.install_program(program)
    rig = Rig(guest, guest.install_module(), host.folder)
    ways = Recorders(SMALL)

    floor = LOOP.run(rig, ways.floor).instructions
    peer = whole_run(rig, ways.nc)
    ours = whole_run(rig, ways.perfnet)

    print(f"the floor: {floor}\nperf through nc: {peer}\nperfnet: {ours}")
    assert ours.record_size == peer.record_size == 104
    assert 0 < ours.instructions - floor <= (peer.instructions - floor) / 5
