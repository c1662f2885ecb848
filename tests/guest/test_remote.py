# SPDX-License-Identifier: GPL-2.0
"""A listening target: commands, perf's options, list and status."""

import re
import secrets
import signal
import subprocess
from collections import Counter

import pytest

from harness import numbered
from lab.elf import workload
from harness.live import interrupt, lines
from lab.perf import hottest
from harness.remote import Remote
from vm.network import DEST, GUEST, GUEST6
from vm.wait import wait_until

CLOCK = ("-e", "cpu-clock", "-F", "199")
NUMBERED = ("-e", numbered.EVENT)
# A child, a grandchild in a session of its own, and an orphan.
FAMILY = ("sh", "-c", "sleep 901 & (setsid sleep 902 &); "
          "sh -c 'sleep 903; :' & echo born; wait")


def sleepers(guest):
    return guest.run("ps -o stat,args | grep -c '^[^Z].*[s]leep 90[123]$'", check=False).stdout


def wait_for_their_end(guest):
    """A task that was killed has yet to run before it is gone."""
    wait_until(lambda: sleepers(guest) == "0\n", "the descendants' end")


def start_family(guest, remote, *options):
    recorder = remote.begin("record", *NUMBERED, *options, *FAMILY)
    wait_until(lambda: sleepers(guest) == "3\n", "the descendants")
    return recorder


@pytest.mark.all_kernels
@pytest.mark.quick
@pytest.mark.kernels("6.1", "6.12")
def test_a_command_is_measured_from_its_exec_with_its_children(guest, host, remote):
    guest.start("while count -s 9 -g 1000 100; do :; done")
    done = remote.run("record", *NUMBERED, "-e", "sched:sched_process_exec", "sh", "-c",
                      "count -s 1 100; (count -s 2 -m 50; :); echo out; echo err >&2; exit 3",
                      status=3)
    assert done.stdout.endswith("\nout\n") and "\nerr\n" in done.stderr

    data = host.data()
    assert Counter(re.findall(r"fd: (\w+)", data.script())) == {"0x000003e9": 100, "0x000003ea": 50}
    first, *rest = data.samples()
    assert (first.comm, first.event) == ("sh", "sched:sched_process_exec")
    assert {sample.comm for sample in rest} == {"count"}
    assert set(data.names().values()) == {"sh", "count"}


def test_a_commands_functions_are_named(host, remote):
    done = remote.run("record", "-F", "199", "-g", "spin", "300")
    assert "using cpu-clock" in done.stderr
    assert hottest(host.data().samples()) == ("spin_loop", "/guest/bin/spin")
    assert ["spin_loop", "spin_outer", "main"] in [each[:3] for each in host.data().stacks("spin")]


def test_arguments_arrive_as_given(guest, remote):
    words = ["", "two words", "$HOME", "`id`", "; touch /tmp/ran", "*", "'\"\\", "-a", "é\n",
             "x" * 50_000]
    done = remote.run("record", *NUMBERED, "--", "printf", "[%s]", *words)
    assert done.stdout == "".join(f"[{word}]" for word in words)
    guest.run("[ ! -e /tmp/ran ]")


def test_what_a_command_finds_around_it(remote):
    assert remote.run("stat", "env").stdout == \
        "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\nHOME=/root\n" \
        "USER=root\nLOGNAME=root\nSHELL=/bin/sh\n"
    done = remote.run("stat", "sh", "-c", "id -u; pwd; cat; ls /proc/$$/fd; readlink /proc/$$/fd/1;"
                      "grep SigBlk /proc/self/status")
    assert re.match(r"0\n/\n0\n1\n2\npipe:.*\nSigBlk:\s+0+\n", done.stdout)


def test_much_output_comes_whole_and_in_order(remote):
    done = remote.run("record", *NUMBERED, "sh", "-c", "seq 200000; seq 20000 >&2")
    assert done.stdout.split() == [str(number) for number in range(1, 200_001)]
    assert re.findall(r"^\d+$", done.stderr, re.M) == [str(number) for number in range(1, 20_001)]


def test_a_command_that_cannot_run_spares_the_earlier_file(guest, host, remote):
    guest.put("/tmp/text", "no program\n")
    earlier = host.folder / "perf.data"
    earlier.write_text("earlier")
    for command, words in (("nonesuch", "not in the target's /usr/local/sbin:"),
                           ("/tmp/nonesuch", "No such file"), ("/tmp", "Permission denied")):
        assert re.search(f"cannot run {command}: .*{words}",
                         remote.run("record", *NUMBERED, command, status=1).stderr)
        assert earlier.read_text() == "earlier"
    assert "cannot run /tmp/text: Exec format" in remote.run("stat", "/tmp/text", status=1).stderr


def test_a_commands_death_gives_the_shells_status(remote):
    remote.run("record", *NUMBERED, "sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)


def test_ctrl_c_reaches_the_command_and_a_second_kills_it(host, remote):
    recorder = remote.begin("record", *NUMBERED, "sh", "-c",
                            "trap 'count 5; exit 7' INT; echo ready; while :; do sleep 1; done")
    lines(recorder, 1, "ready")
    assert interrupt(recorder, status=7).summary.samples == 5

    recorder = remote.begin("record", *NUMBERED, "sh", "-c",
                            "trap 'echo deaf' INT; count 3; echo ready; while :; do sleep 1; done")
    lines(recorder, 1, "ready")
    recorder.signal(signal.SIGINT)
    lines(recorder, 1, "deaf")
    interrupt(recorder, status=128 + signal.SIGKILL)
    assert numbered.streams(host.data()) == {0: [0, 1, 2]}


def test_descendants_end_when_the_host_is_gone(guest, remote):
    start_family(guest, remote, "--resume-timeout", "0.1").signal(signal.SIGKILL)
    wait_for_their_end(guest)


@pytest.mark.all_kernels
@pytest.mark.kernels("debug")
def test_descendants_end_at_rmmod(guest, host, remote):
    recorder = start_family(guest, remote)
    guest.rmmod()
    wait_for_their_end(guest)
    assert "being unloaded" in recorder.wait(1).stderr
    assert host.data().records()["FORK"] >= 3


def test_descendants_end_with_the_command_or_the_duration(guest, remote):
    remote.run("record", *NUMBERED, "sh", "-c", "sleep 901 &")
    remote.run("record", *NUMBERED, "--duration", "0.5", *FAMILY)
    wait_for_their_end(guest)


@pytest.mark.kernels("debug")
def test_commands_and_probes_leave_no_leak(guest, remote):
    """The scan comes after the guest's last test."""
    remote.run("stat", "-r", "3", "-e", "kprobe:icmp_rcv,cs", "echo", "out")
    remote.run("record", "nonesuch", status=1)
    remote.run("record", "-e", "nonesuch:event", "true", status=2)
    remote.run("trace", "-e", "uprobe:/guest/bin/calls:triple", "sh", "-c", "calls 3; marks types")
    remote.run("trace", "-p", "1", "sleep", "0.1")
    guest.rmmod()
    assert "perfnet" not in guest.run("cat /proc/[0-9]*/comm", check=False).stdout


def test_a_command_blocks_suspend(guest, remote):
    guest.run("echo freezer > /sys/power/pm_test")
    guest.defer("echo none > /sys/power/pm_test")
    recorder = remote.begin("trace", "sleep", "900")
    refused = guest.run("echo freeze > /sys/power/state", check=False)
    assert "temporarily unavailable" in refused.stderr
    interrupt(recorder, status=128 + signal.SIGINT)


def test_a_bare_sleep_needs_no_allow_exec(guest, host):
    remote = Remote(guest, host, "")
    spin = guest.start_ready("exec spin")
    for scope in (["-a"], ["-p", str(spin.pid)]):
        assert remote.run("record", *CLOCK, *scope, "sleep", "1").summary.seconds >= 1
        assert host.data().samples("spin")
        assert "sleep" not in host.data().names().values()
    for command in (["sleep", "0.1"], ["-a", "sleep", "1", "1"], ["-a", "touch", "/tmp/ran"]):
        assert "allow_exec=1" in remote.run("record", *command, status=1).stderr
    guest.run("[ ! -e /tmp/ran ]")


def test_several_hosts_record_at_once(guest, host, remote):
    recorders = [remote.begin("record", "-a", "-o", f"{stream}.data", *NUMBERED, "--filter",
                              f"fd == {numbered.FIRST_STREAM + stream}") for stream in range(3)]
    guest.run("count -s 0 100; count -s 1 200")
    interrupt(recorders[0])
    guest.run("count -s 2 300; count -s 0 1")
    for stream, recorder in enumerate(recorders):
        interrupt(recorder)
        assert numbered.streams(host.data(f"{stream}.data")) == \
            {stream: list(range(100 * (stream + 1)))}


def test_an_idle_server_never_wakes(guest, remote):
    def threads():
        return guest.run("grep -h -e ^Name -e ctxt $(grep -l '^Name:.perfnet' /proc/[0-9]*/status)"
                         " /dev/null", check=False).stdout

    def none_woke():
        before = threads()
        guest.let_time_pass()
        return threads() == before

    idle = threads().count("Name")
    remote.run("record", *CLOCK, "true")
    wait_until(lambda: threads().count("Name") == idle, "the link's thread to end")
    # The listener may still be clearing up after that thread.
    assert none_woke() or none_woke()
    assert "link" not in guest.status()


@pytest.mark.slow
def test_every_system_call_with_one_ring_for_each_cpu(guest, host, remote):
    recorder = remote.begin("record", "-e", "syscalls:*", "sh", "-c",
                            "count -m 10; echo ready; exec sleep 900")
    lines(recorder, 1, "ready")
    status = guest.read("/proc/perfnet")
    assert re.findall(r"^ring (\d+)", status, re.M) == ["0", "1"]
    interrupt(recorder, status=128 + signal.SIGINT)

    listed = guest.run("ls -d /sys/kernel/tracing/events/syscalls/sys_*").stdout.split()
    assert len(host.data().events()) == len(listed) > 600
    seen = Counter(sample.event for sample in host.data().samples("count"))
    assert seen[numbered.EVENT] == seen["syscalls:sys_exit_sched_setaffinity"] == 10


def test_no_inherit_and_delay(host, remote):
    remote.run("record", *NUMBERED, "-i", "sh", "-c", "count -s 1 5; exec count -s 2 5")
    assert list(numbered.streams(host.data())) == [2]
    recorder = remote.begin("record", *NUMBERED, "-D", "2000", "count", "-g", "1000", "1000000")
    size = host.data().path.stat().st_size
    wait_until(lambda: host.data().path.stat().st_size > size + 5000, "events")
    interrupt(recorder, status=128 + signal.SIGINT)
    numbers = numbered.streams(host.data())[0]
    assert numbers[0] > 0 and numbers == list(range(numbers[0], numbers[-1] + 1))
    assert {sample.comm for sample in host.data().samples()} == {"count"}


def test_cpu_list_clock_and_extra_fields(guest, host, remote):
    remote.run("record", *NUMBERED, "-C", "1", "count", "-m", "10")
    assert numbered.streams(host.data()) == {0: [1, 3, 5, 7, 9]}

    before = int(guest.run("date +%s").stdout)
    remote.run("record", "-e", "page-faults", "-c", "1", "-d", "--sample-cpu", "--switch-events",
               "-k", "realtime", "taskset", "2", "count", "-g", "1000", "5")
    data = host.data()
    assert 0 <= data.samples()[0].time - before < 600
    faults = data.script("--comms", "count", "-F", "cpu,addr").splitlines()
    cpus, addresses = map(set, zip(*map(str.split, faults)))
    assert cpus == {"[001]"} and len(addresses) > 5
    assert data.script("--show-switch-events").count("PERF_RECORD_SWITCH OUT") >= 5


def test_a_cgroup(guest, host, remote):
    guest.mount("/sys/fs/cgroup", "-t cgroup2")
    # The root hands down not even perf_event before its controllers have been written once.
    guest.run("cd /sys/fs/cgroup; echo +pids > cgroup.subtree_control; mkdir box")
    guest.defer("rmdir /sys/fs/cgroup/box; echo -pids > /sys/fs/cgroup/cgroup.subtree_control")
    work = ("sh", "-c", "count -s 1 7; echo $$ > /sys/fs/cgroup/box/cgroup.procs; count -s 2 9")
    remote.run("record", "-a", *NUMBERED, "-G", "box", *work)
    assert numbered.streams(host.data()) == {2: list(range(9))}
    assert remote.run("stat", "-x,", "-a", *NUMBERED, "-G", "box", *work).stderr.startswith(
        f"9,,{numbered.EVENT},box,")
    assert "no such cgroup" in remote.run("record", "-a", "-G", "none", *work, status=1).stderr


def test_a_breakpoint(host, remote):
    symbols = subprocess.check_output(["nm", workload("calls")], text=True)
    address = re.search(r"^(\w+) b total$", symbols, re.M)[1]
    remote.run("record", "-e", f"mem:0x{address}:w:u", "-c", "1", "calls", "25")
    assert [sample.symbol for sample in host.data().samples()] == ["triple"] * 25


def test_a_group_whose_leader_samples(host, remote):
    remote.run("record", "-e", f"{{{numbered.EVENT},syscalls:sys_exit_readahead}}:S", "-c", "10",
               "--no-period", "taskset", "1", "count", "100")
    periods = Counter()
    for line in host.data().script("-F", "period,event").splitlines():
        periods[line.split()[1]] += int(line.split()[0])
    assert periods == {f"{numbered.EVENT}:": 100, "syscalls:sys_exit_readahead:": 99}


def test_what_the_target_cannot_do_is_explained(remote):
    for options, words in ((["-e", "cycles"], "no PMU"), (["-b"], "cannot open cycles"),
                           (["-e", "cpu-clock", "-j", "any_call"], "cannot sample such branches"),
                           ([*NUMBERED, "--filter", "nonesuch > 1"], "rejects the filter")):
        assert words in remote.run("record", *options, "true", status=1).stderr
    assert "no CPU 5" in remote.run("record", "-C", "5", "true", status=2).stderr


def test_list_and_status(guest, remote):
    names = [line.split()[0] for line in remote.run("list", "sched:sched_w*").stdout.splitlines()]
    there = guest.run("cd /sys/kernel/tracing/events/sched; ls -d sched_w*").stdout.split()
    assert names == [f"sched:{name}" for name in there]
    everything = remote.run("list").stdout
    assert " cpu-clock " in everything and f" {numbered.EVENT} " in everything

    recorder = remote.begin("record", *NUMBERED)
    own = guest.read("/proc/perfnet")
    assert "state: recording" in own
    assert re.sub(r"\d+", "N", remote.run("status").stdout).startswith(re.sub(r"\d+", "N", own))
    interrupt(recorder)


def test_untidy_keys_and_event_lists_mean_the_same(guest, host):
    host.run("keygen", "made.key")
    key = (host.folder / "made.key").read_text().strip()
    forms = [key + "\n", key + "\r\n", key + "\n\n", key.upper()]
    for theirs, ours in zip(forms, forms[1:] + forms):
        guest.put("/tmp/key", theirs)
        guest.insmod(f"listen=[{GUEST6}]:7000 keyfile=/tmp/key")
        (host.folder / "ours.key").write_bytes(ours.encode())
        host.env["PERFNET_KEYFILE"] = "ours.key"
        done = host.run("stat", "--remote", f"[{GUEST6}]:7000", "-x,", "-e", "cs, faults ,  dummy",
                        "-a", "sleep", "0.01")
        assert [row.split(",")[2] for row in done.stderr.splitlines()] == ["cs", "faults", "dummy"]
        guest.rmmod()


def test_a_wrong_key_or_a_closed_port_gets_one_sentence(host, remote):
    remote.keyfile.write_text(secrets.token_hex(32))
    assert re.fullmatch(r"perfnet: .*key.*\n", remote.run("status", status=1).stderr)
    remote.address = f"{GUEST}:7000"
    assert re.fullmatch(r"perfnet: .*listen=.*\n", remote.run("status", status=1).stderr)


def test_dest_takes_a_key_and_then_probes(guest, host):
    host.run("keygen", "lab.key")
    guest.put("/tmp/key", host.folder / "lab.key")
    receiver = host.receive("--keyfile", "lab.key", "-e", "kprobe:icmp_rcv")
    guest.insmod(f"{DEST} keyfile=/tmp/key")
    guest.run("ping -c 1 127.0.0.1")
    guest.rmmod()
    assert receiver.wait().summary.samples == 2
