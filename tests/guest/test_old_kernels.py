# SPDX-License-Identifier: GPL-2.0
"""Kernels whose events count no losses, and whose records have no build-ids."""

import signal

import pytest

from harness import numbered
from harness.boards import on
from harness.live import interrupt
from harness.names import UNKNOWN, USER_CLOCK, link, unnamed
from lab.host import summaries
from lab.perf import hottest
from lab.shaping import Qdisc
from vm.network import DEST
from vm.wait import wait_until

SMALL_RING = ("-e", numbered.EVENT, "-m", "16")
on_vendor = pytest.mark.kernels("vendor")


@pytest.mark.kernels("5.10", "vendor")
def test_only_debians_kernel_counts_an_events_losses(guest):
    said = guest.run("perf record -vv -e cpu-clock -o /dev/null true 2>&1").stdout
    assert ("switching off PERF_FORMAT_LOST" in said) == (guest.kernel.name == "vendor")


@pytest.mark.kernels("5.10", "vendor")
@pytest.mark.mini("vendor")
@pytest.mark.parametrize("end", ["idle", "offline"])
def test_losses_that_no_record_follows_are_counted(guest, host, end):
    receiver = host.receive(*SMALL_RING, "--writer=kernel")
    guest.insmod(DEST)
    for round in range(2):
        receiver.pause()
        guest.run(f"taskset 1 count -f {round * 5000} 5000 & "
                  f"taskset 2 count -s 1 -f {round * 3000} 3000; wait")
        if round and end == "offline":
            guest.defer("echo 1 > /sys/devices/system/cpu/cpu1/online")
            guest.run("echo 0 > /sys/devices/system/cpu/cpu1/online")
        rmmod = guest.start_rmmod() if round else None
        if rmmod:
            guest.wait_for_state("ending")
        receiver.resume()
    rmmod.wait()

    summary, data = receiver.wait().summary, host.data()
    data.loss_expected = True
    assert sum(map(len, numbered.streams(data).values())) == summary.samples
    assert summary.lost == data.lost_samples(numbered.EVENT) > 0
    # The task records of the shells, the counts and rmmod may be among them.
    extra = summary.samples + summary.lost - 16000
    assert 0 <= extra < 200 * ("includes any task records" in receiver.stderr) or not extra
    assert "at least" not in receiver.stderr


@on_vendor
@pytest.mark.mini("vendor")
@pytest.mark.parametrize("writer", ["auto", "kernel"])
def test_with_no_task_records_the_sum_is_exact(guest, host, remote, writer):
    """The task prints into a full pipe, and so never exits. The term gives it its own events."""
    job = guest.start_ready("""cd /tmp; mkfifo pipe; exec 3<> pipe; head -c 65536 /dev/zero >&3
        echo ready; until [ -e go ]; do :; done; exec count 20000 >&3""")
    recorder = remote.begin("record", "-e", f"{numbered.EVENT}/no-inherit/", "-m", "16",
                            f"--writer={writer}", "-t", str(job.pid))
    recorder.pause()
    guest.run(": > /tmp/go")
    wait_until(lambda: "(count) S" in guest.read(f"/proc/{job.pid}/stat"), "count to print")
    recorder.resume()
    summary = interrupt(recorder).summary
    assert summary.lost and summary.samples + summary.lost == 20000


@on_vendor
@pytest.mark.mini("vendor")
def test_a_flight_recorder_counts_what_came_in_its_pauses(guest, host):
    """Between two snapshots the ring holds all, so each event is in a file or counted."""
    receiver = host.receive("-e", numbered.EVENT, "--overwrite", "--writer=kernel", "-m", "1024")
    guest.insmod(DEST)
    Qdisc(guest, "netem", "delay 100ms")
    made = 0
    while not any(summary.lost for summary in summaries(receiver.stderr)):
        files = len(receiver.written)
        job = guest.start(f"exec taskset 1 count -f {made} -g 500 1000")
        made += 1000
        receiver.signal(signal.SIGUSR2)
        wait_until(lambda: len(receiver.written) > files, "a snapshot")
        job.wait()
    guest.rmmod()

    found = summaries(receiver.wait().stderr)
    assert sum(summary.samples + summary.lost for summary in found) == made
    assert "at least" not in receiver.stderr


def run_unseen(guest, receiver, command):
    """The host learns of the process only when it has ended."""
    receiver.pause()
    guest.run(command)
    receiver.resume()


def move_clock(seconds):
    return f"date -s @$(($(date +%s) + {seconds}))"


@on(["5.10"], ["vendor"])
@pytest.mark.mini("5.10")
@pytest.mark.parametrize("step", [3600, -3600])
def test_a_program_that_has_ended_is_named_only_if_it_is_unchanged(guest, host, record, step):
    """The clock is set after the changes. A link then hides that "e" lies in a private folder."""
    host.use_empty_home()
    for name in ("kept", "moved", "written", "other", "private", "hidden", "linked"):
        guest.put(f"/tmp/{name}", link(host, name))
    guest.run("""cd /tmp; chmod 755 kept moved written other hidden linked; chmod 700 private
        mkdir -m 700 d; mv hidden d; mkdir -m 755 e; mv linked e""")
    guest.let_time_pass()
    guest.defer(move_clock(-step))
    with record(*USER_CLOCK) as receiver:
        run_unseen(guest, receiver, f"""cd /tmp; ./kept 100; ./moved 100; ./written 100
            ./private 100; d/hidden 100; e/linked 100; cat other > written; mv other moved
            mv e d; ln -s d/e e; {move_clock(step)}""")

    data = host.data()
    assert hottest(data.samples("kept")) == ("kept_loop", "/tmp/kept")
    for name in ("moved", "written", "private", "d/hidden", "e/linked"):
        assert {each.symbol for each in data.samples() if each.dso == f"/tmp/{name}"} == {UNKNOWN}
        assert "before 5.12" in unnamed(receiver, f"/tmp/{name}")[1]


@on(["5.10"], ["vendor"])
def test_a_change_is_noticed_though_the_records_clock_is_set_back(guest, host, record):
    """perf is not asked, since it rightly finds such records out of order."""
    host.use_empty_home()
    for name in ("written", "other"):
        guest.put(f"/tmp/{name}", link(host, name))
    guest.run("chmod 755 /tmp/written")
    guest.let_time_pass()
    guest.defer(move_clock(3600))
    with record(*USER_CLOCK, "-k", "realtime") as receiver:
        run_unseen(guest, receiver, f"""cd /tmp; ./written 100; cat other > written
            usleep 100000; {move_clock(-3600)}""")
    assert "before 5.12" in unnamed(receiver, "/tmp/written")[1]


@on(["5.10"], ["vendor"])
def test_stat_by_name_says_which_kernel_it_needs(guest, remote):
    guest.start_ready("exec spin")
    assert "Linux 5.13" in remote.run("stat", "--comm", "spin", "sleep", "0.1", status=1).stderr
