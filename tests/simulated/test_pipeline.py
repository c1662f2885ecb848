# SPDX-License-Identifier: GPL-2.0
"""The host's pipeline takes a new consumer, stages and a source: those of pipeline_dump.c."""

import time

import pytest

from lab.host import SANITIZER_SETTINGS, sanitized_program
from peers import machine, records
from peers.target import Target
from peers.wire import Type
from vm.wait import wait_until

PERIOD = 1000
# A call chain's length, with its context mark, if the stage had the file and if it had not.
WHOLE, SHORT = 3, 2


def dump(host, *options, **parts):
    host.env |= SANITIZER_SETTINGS | {name.upper(): value for name, value in parts.items()}
    return host.spawn(sanitized_program().with_name("pipeline_dump"), "receive", "-e", "cpu-clock",
                      "--resume-timeout", "0", *options)


def start(host, *options, hooks=None, **parts):
    host.use_empty_home()
    program = dump(host, *options, **parts)
    program.wait_until_listening()
    return program, Target(hooks=hooks or {}).call().wait_until_running()


def rows(program, since):
    """The time, task, file, period and length of the call chain of each printed sample."""
    return [(int(when) - since, comm, file, int(period), int(depth))
            for when, comm, file, period, depth in map(str.split, program.stdout.splitlines())]


def send_across_an_exec(target):
    """Each ring is in order, but the second to come has the first sample."""
    now = time.monotonic_ns()
    program = target.program
    mapped = (records.exec_of(machine.PID, "next")
              + records.mapping(machine.PID, machine.MAP_START, 1 << 20, program.build_id,
                                program.path))
    target.send_data(target.sample(when=now + 10)
                     + target.tracked(records.exec_of(machine.PID, "gap"), machine.PID, now + 20)
                     + target.tracked(mapped, machine.PID, now + 40) + target.sample(when=now + 70))
    target.send_data(b"".join(target.sample(cpu=1, when=now + when) for when in (0, 30, 100)), 1)
    target.finish()
    return now


def across_an_exec(target):
    comm, path = target.program.comm, target.program.path
    return list(zip((0, 10, 30, 70, 100), (comm, comm, "gap", "next", "next"),
                    (path, path, "?", path, path), [PERIOD] * 5, [0] * 5))


def test_a_consumer_gets_samples_in_order_with_the_maps_of_their_time(host):
    program, target = start(host)
    now = send_across_an_exec(target)
    assert rows(program.wait(), now) == across_an_exec(target)


def test_a_consumer_gets_files_while_the_recording_runs(host):
    program, target = start(host)
    target.send_samples(1)
    wait_until(lambda: target.send_data(b"") or program.stdout, "the sample")
    assert target.bytes_read >= len(target.program.content)
    target.finish()
    program.wait()


def test_stages_run_in_turn_and_give_up_what_they_hold(host):
    program, target = start(host, stages="chain gaps")
    now = send_across_an_exec(target)
    assert [(when, period, depth) for when, _, _, period, depth in rows(program.wait(), now)] == [
        (0, 10, WHOLE), (10, 20, WHOLE), (30, 40, SHORT), (70, 30, WHOLE), (100, PERIOD, WHOLE)]


def test_rewritten_samples_make_an_ordinary_file(host):
    """The cache is empty, so the first sample must wait for its file, in a round."""
    program, target = start(host, consumer="perf.data", stages="chain")
    for _ in range(5):
        target.send_samples(20)
        time.sleep(0.06)
    wait_until(lambda: target.send_data(b"") or target.bytes_read, "the file to be fetched")
    target.finish()
    assert program.wait().summary.samples == 100
    assert host.data().script("-F", "ip,sym").split()[1::2] == ["spin_loop"] * 200


def test_a_stage_goes_on_when_its_file_never_comes(host):
    program, target = start(host, hooks={Type.READ: lambda _: target.close()}, stages="chain")
    target.send_samples(3)
    target.finish()
    assert [depth for *_, depth in rows(program.wait(status=1), 0)] == [SHORT] * 3


def test_a_stage_cannot_wait_while_the_order_overflows(host):
    program, target = start(host, "-m", "16M", consumer="perf.data", stages="chain")
    now = time.monotonic_ns()
    target.send_data(b"".join(target.sample(when=now + number) for number in range(50000)))
    target.finish()
    assert program.wait().summary.samples == 50000
    assert len(host.data().script("-G", "-F", "tid").split()) == 50000


@pytest.mark.parametrize("stages", ["", "gaps"])
def test_a_saved_file_needs_no_target(host, stages):
    receiver = host.receive("-e", "cpu-clock")
    target = Target().call().wait_until_running()
    now = send_across_an_exec(target)
    receiver.wait()

    found = rows(dump(host, saved="perf.data", stages=stages).wait(), now)
    if stages:
        assert [period for *_, period, _ in found] == [10, 20, 40, 30, PERIOD]
    else:
        assert found == across_an_exec(target)
