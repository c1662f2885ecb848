# SPDX-License-Identifier: GPL-2.0
"""Code that a runtime describes in a map or a jitdump, over its process's whole life."""

import signal

import pytest

from harness.live import interrupt, lines
from harness.names import UNKNOWN, USER_CLOCK, generated_names, unnamed
from vm.wait import wait_until

JIT = r"/perfnet/perf-\d+\.map"


def go_on(guest, host, job):
    """Ends a "wait" once the host has had the files held that it has heard of."""
    for _ in range(2):
        size = host.data().path.stat().st_size
        guest.run("true | true")
        wait_until(lambda: host.data().path.stat().st_size > size, "a pass")
    guest.run("kill -USR1 $(grep -l '^runtime' /proc/[0-9]*/cmdline | cut -d/ -f3)", check=False)
    job.wait()


def run(guest, host, command):
    def maps():
        return host.data().path.read_bytes().count(b"/perfnet/perf-")

    before = maps()
    job = guest.start_ready(f"exec {command}")
    wait_until(lambda: maps() > before, "its map")
    go_on(guest, host, job)


@pytest.mark.all_kernels
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.mini
def test_a_jitdump_names_each_address_at_each_time(guest, host, record):
    with record("-e", "cpu-clock:u", "-F", "199", "-g", "--no-delay"):
        run(guest, host, "runtime dump wait as=early run=60 as=first load=first run=60 protect "
            "run=60 as=second load=second run=60 as=moved move=1 at=1 run=60 as=child fork run=60")
        run(guest, host, "runtime dump flush unmap wait as=unmapped load=unmapped run=60")
        run(guest, host, "unshare -pf runtime dump wait as=inner load=inner run=60")
    assert generated_names(host.data()) == {
        "early": {UNKNOWN}, "first": {"first"}, "second": {"second"}, "moved": {"second"},
        "child": {"second"}, "unmapped": {"unmapped"}, "inner": {"inner"}}


@pytest.mark.parametrize("clock", [(), ("-k", "realtime")], ids=["perfs-own", "realtime"])
@pytest.mark.mini(slow=True)
def test_a_jitdump_from_before_the_recording_in_each_file_of_a_series(guest, host, record, clock):
    job = guest.start_ready("exec runtime dump load=stale load=old flush wait as=old run=60 "
                            "flush wait as=new load=new run=60")
    with record(*USER_CLOCK, *clock, "--switch-output") as receiver:
        job.signal("USR1")
        job.wait_for_output("ready\nready")
        receiver.signal(signal.SIGUSR2)
        wait_until(lambda: receiver.written, "the first file")
        job.signal("USR1")
        job.wait()
    assert [generated_names(host.data(name)) for name in receiver.written] == \
        [{"old": {"old"}}, {"new": {"new"}}]


@pytest.mark.mini(slow=True)
def test_a_jitdump_in_a_time_namespace(guest, host, record):
    with record(*USER_CLOCK, "--no-delay"):
        run(guest, host, "runtime shift=100000 fork dump wait as=one load=one run=60 as=two "
            "load=two run=60")
    assert generated_names(host.data()) == {"one": {"one"}, "two": {"two"}}


def test_a_childs_jitdump_names_its_code_in_the_parents_memory(guest, host, record):
    with record(*USER_CLOCK, "--no-delay") as receiver:
        job = guest.start_ready(
            "exec runtime dump load=parents at=1 load=kept flush fork dump at=0 load=childs at=2 "
            "load=unused wait as=child at=0 run=60 as=kept at=1 run=60 flush fork as=grandchild "
            "at=2 run=60")
        wait_until(lambda: host.data().path.read_bytes().count(b"/perfnet/jitdump-") > 1, "maps")
        go_on(guest, host, job)
    assert generated_names(host.data()) == {
        "child": {"childs"}, "kept": {"kept"}, "grandchild": {"unused"}}
    assert "/perfnet/" not in receiver.stderr


def test_a_jitdump_of_another_process_or_another_clock_is_refused_and_reported(guest, host, record):
    with record(*USER_CLOCK, "--no-delay") as receiver:
        for name in ("one", "two"):
            run(guest, host, f"unshare -pf runtime dump wait as={name} load={name} run=60")
        run(guest, host, "runtime dump micro wait as=micro load=first run=60 load=last")
    assert generated_names(host.data()) == {"one": {UNKNOWN}, "two": {"two"}, "micro": {UNKNOWN}}
    assert "overwrote its jitdump; run each" in receiver.stderr
    assert "from before its start" in receiver.stderr


@pytest.mark.parametrize("command", [
    "runtime as=one map=one run=200 exec as=two empty map=two run=200",
    "runtime as=one run=200 map=one exec as=two run=200",
    "unshare -pf runtime as=one map=one run=200; unshare -pf runtime as=two empty map=two run=200",
    "unshare -pf runtime as=one run=200 map=one; unshare -pf runtime as=two run=200",
], ids=["exec", "exec-no-map", "container", "container-no-map"])
def test_processes_with_one_pid_never_get_each_others_map(guest, host, record, command):
    with record(*USER_CLOCK) as receiver:
        guest.run(command)
    names = generated_names(host.data())
    assert names["one"] <= {"one", UNKNOWN} and names["two"] <= {"two", UNKNOWN}
    assert unnamed(receiver, JIT)[0] > 0


def test_a_pipe_says_that_it_cannot_have_a_jitdump(remote):
    recorder, reader = remote.pipe("exec cat > /dev/null", "record", *USER_CLOCK, "-o", "-",
                                   "runtime", "dump", "load=any", "run=100")
    assert "record to a file" in unnamed(recorder.wait(), JIT)[1]


@pytest.mark.all_kernels
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.mini
def test_a_map_that_is_rewritten_deleted_written_late_or_inherited(guest, host, record):
    with record("-e", "cpu-clock:u", "-F", "199", "--no-delay"):
        run(guest, host, "runtime map=stale wait as=rewritten run=60 unlink map=fresh")
        run(guest, host, "runtime map=kept wait as=deleted run=60 unlink")
        run(guest, host, "unshare -pfm sh -c 'mount -t tmpfs own /tmp; "
            "exec runtime wait as=late run=60 map=late'")
        run(guest, host, "runtime map=parents at=1 map=replaced wait fork as=own map=childs "
            "run=60 as=inherited at=0 run=60")
    assert generated_names(host.data()) == {
        "rewritten": {"fresh"}, "deleted": {"kept"}, "late": {"late"}, "own": {"childs"},
        "inherited": {"parents"}}


@pytest.mark.mini
def test_the_map_of_an_earlier_process_with_its_pid_is_not_taken(guest, host, record):
    guest.put("/tmp/perf-1.map", "0 7fffffffffff earlier\n")
    guest.run("touch -d 2001-01-01 /tmp/perf-1.map")
    with record(*USER_CLOCK, "--no-delay") as receiver:
        run(guest, host, "unshare -pf runtime wait run=60")
    assert generated_names(host.data()) == {"runtime": {UNKNOWN}}
    assert "older than the process" in unnamed(receiver, JIT)[1]


def test_what_a_map_lacks_is_in_the_summary_and_can_be_added(guest, host, remote):
    job = guest.start_ready("exec runtime map=listed wait as=listed run=100 as=missing at=1 "
                            "run=100 wait map=added")
    recorder = remote.begin("record", *USER_CLOCK, "-p", str(job.pid))
    job.signal("USR1")
    job.wait_for_output("ready\nready")
    share, remedy = unnamed(interrupt(recorder), f"some of {JIT}")
    samples = host.data().samples()
    assert share == pytest.approx(100 * len([each for each in samples if each.symbol == UNKNOWN
                                             and "perf-" in each.dso]) / len(samples), abs=0.11)
    assert share > 0 and "perfnet addmap" in remedy

    job.signal("USR1")
    job.wait()
    name = f"perf-{job.pid}.map"
    (host.folder / name).write_bytes(guest.get(f"/tmp/{name}"))
    host.run("addmap", "perf.data", name)
    assert generated_names(host.data()) == {"listed": {"listed"}, "missing": {"added"}}


def test_a_pipe_names_a_childs_code_by_the_childs_map(remote):
    recorder, reader = remote.pipe("exec stdbuf -oL perf script -F ip,sym -i -", "record",
                                   *USER_CLOCK, "-o", "-", "runtime", "map=parents", "fork",
                                   "map=childs", "run=900000")
    lines(reader, 20, "childs")
    interrupt(recorder, status=128 + signal.SIGINT)
    assert "parents" not in reader.wait().stdout and not reader.stderr
