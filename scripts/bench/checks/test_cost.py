# SPDX-License-Identifier: GPL-2.0
"""What a recording costs its target, by the benchmark's own methods with shorter runs."""

from dataclasses import replace

import pytest

from bench import idle
from bench.cost import SMALL
from bench.emulated import COUNTED, TWO_CPUS, emulated_rig, own_programs
from bench.real import real_rig
from bench.recorders import DEST, DEST_KERNEL, FLOOR, NONE, PIPE, SOCKET, SSH

LOOP = replace(SMALL, calls=150_000)
ATTEMPTS = 8


@pytest.fixture
def rig(request, tmp_path):
    with emulated_rig(getattr(request, "param", TWO_CPUS), tmp_path) as made:
        yield made


def whole_run(rig, recorder):
    """A busy host can be too slow for any recorder, and a run with a loss shows nothing."""
    runs = []
    for _ in range(ATTEMPTS):
        runs.append(LOOP.run(rig, recorder))
        if not runs[-1].lost:
            return runs[-1]
    pytest.fail(f"every run lost samples: {runs}")


@pytest.mark.parametrize("rig", [COUNTED], indirect=True, ids=["counted"])
def test_the_kernels_writer_costs_a_fifth_of_perf_through_nc_above_the_floor(rig):
    floor = LOOP.run(rig, FLOOR).cost
    peer, ours = whole_run(rig, PIPE), whole_run(rig, DEST_KERNEL)

    print(f"the floor: {floor}\nperf through nc: {peer}\nperfnet: {ours}")
    assert ours.record_size == peer.record_size == 104
    assert 0 < ours.cost - floor <= (peer.cost - floor) / 5


@pytest.mark.parametrize("rig", [COUNTED], indirect=True, ids=["counted"])
def test_the_modules_writer_adds_under_half_of_what_perf_into_a_socket_does(rig):
    alone = LOOP.run(rig, NONE).cost
    peer, ours = whole_run(rig, SOCKET), whole_run(rig, DEST)

    print(f"alone: {alone}\nperf into a socket: {peer}\nperfnet: {ours}")
    assert ours.record_size == peer.record_size == 104
    assert 0 < ours.cost - alone <= (peer.cost - alone) / 2


def test_silent_recording_seldom_wakes(rig):
    with rig.dialled(idle.SILENT):
        assert 0 < idle.wakeups(rig, 6) <= 2


def test_recording_holds_little_memory(rig):
    # The batch of pages alone is larger than the lower bound.
    assert 8 << 10 < idle.memory(rig) < 256 << 10


def test_benchmark_reaches_a_real_target_and_cleans_up(rig):
    guest = rig.target
    guest.mount("/dev/shm")
    guest.run("mkdir -p /usr/sbin; ln -s /guest/bin/perf /guest/bin/chrt /guest/bin/bash /usr/sbin")
    guest.defer("cd /usr/sbin; rm perf chrt bash")
    loop = replace(SMALL, calls=1000)
    with real_rig(rig.ssh(), guest.kernel.module, own_programs(), rig.folder) as real:
        runs = [loop.run(real, recorder) for recorder in (DEST, SSH)]

    assert [(run.lost, run.record_size) for run in runs] == [(0, 104)] * 2
    assert not guest.run("find /tmp /dev/shm /sys/module -maxdepth 1 -name 'perfnet*'").stdout
