# SPDX-License-Identifier: GPL-2.0
"""A command runs as it would from a root shell, and ends as it would in a pipeline."""

import os
import re
import signal

import pytest

from harness import numbered
from harness.live import interrupt
from lab.ssh import Ssh
from vm.initramfs import find_program
from vm.wait import wait_until

QUICK = ("stat", "-e", "task-clock")
NUMBERED = ("-e", numbered.EVENT)
BROKEN_PIPE = 128 + signal.SIGPIPE

# CPU 3 is isolated. With no policy loaded, SELinux says that it enforces and denies nothing.
two_nodes = pytest.mark.machine(cpus=4, cmdline="isolcpus=3 lsm=selinux enforcing=1", qemu_args=(
    "-smp", "4,sockets=2,cores=2",
    "-object", "memory-backend-ram,id=m0,size=768M", "-numa", "node,cpus=0-1,memdev=m0",
    "-object", "memory-backend-ram,id=m1,size=768M", "-numa", "node,cpus=2-3,memdev=m1"))

# Of stat, the fields are the terminal, the flags, the priorities and the policy.
SETTING = r"""cd /proc/self
    grep -E '^(Umask|[UG]id|SigBlk|Cap|NoNew|Seccomp|Spec|THP|Cpus_|Mems_)' status
    cat limits oom_score_adj personality coredump_filter cgroup /proc/self/timerslack_ns
    cut -d' ' -f7,9,18,19,40,41 /proc/self/stat; ionice -p $$
    [ ! -e numa_maps ] || cut -d' ' -f2 numa_maps | sort -u
    for name in ns/*; do readlink $name; done
    [ "$(cut -d' ' -f5,6 stat)" = "$$ $$" ] && echo leads its session"""


def setting_in_a_shell(guest):
    guest.put("/tmp/setting", SETTING)
    return guest.run("exec sh /tmp/setting").stdout


@pytest.mark.kernels("6.12", "debug")
@pytest.mark.all_kernels("arm64", "small")
@pytest.mark.boards(compat=True)
def test_a_command_has_what_a_root_shell_has(guest, remote):
    expected = setting_in_a_shell(guest)
    assert "leads its session" in expected
    assert remote.run(*QUICK, "sh", "/tmp/setting").stdout == expected
    assert remote.run(*QUICK, "grep", "SigIgn", "/proc/self/status").stdout.split()[1] == "0" * 16


@two_nodes
@pytest.mark.kernels("6.1")
def test_a_command_has_every_node_and_no_isolated_cpu(guest, remote):
    assert guest.read("/sys/devices/system/node/online") == "0-1\n"
    assert remote.run(*QUICK, "nproc").stdout == "3\n"
    expected = setting_in_a_shell(guest)
    assert remote.run(*QUICK, "sh", "/tmp/setting").stdout == expected


@two_nodes
@pytest.mark.kernels("6.1")
def test_a_failure_under_selinux_points_to_ssh(guest, remote):
    """No policy is loaded, so the failures are made in other ways."""
    guest.mount("/tmp/noexec", "-t tmpfs -o noexec")
    guest.run("cp /guest/bin/count /tmp/noexec")
    assert "SELinux" not in remote.run(*QUICK, "false", status=1).stderr
    assert re.search("Permission denied.*noexec.*root@",
                     remote.run(*QUICK, "/tmp/noexec/count", status=1).stderr)

    guest.mount("/sys/fs/selinux", "-t selinuxfs")
    assert guest.read("/sys/fs/selinux/enforce") == "1"
    for command, status in ((["sh", "-c", "exit 3"], 3), (["/tmp/noexec/count"], 1)):
        assert re.search("SELinux is enforcing.*root@",
                         remote.run(*QUICK, *command, status=status).stderr)
    assert "SELinux" not in remote.run(*QUICK, "true").stderr


def test_a_command_may_open_as_many_files_as_init_allows(guest, remote):
    prlimit = guest.install_program(find_program("prlimit"))
    guest.defer(f"{prlimit} -p 1 --nofile=1024:4096")
    guest.run(f"{prlimit} -p 1 --nofile=1048576:1048576")
    assert remote.run(*QUICK, "sh", "-c", "ulimit -Sn; ulimit -Hn").stdout == "1024\n524288\n"


def test_kill_0_harms_nobody_else(remote):
    other = remote.begin("record", *NUMBERED, "sleep", "900")
    remote.run(*QUICK, "sh", "-c", "trap 'kill 0' EXIT", status=128 + signal.SIGTERM)
    interrupt(other, status=128 + signal.SIGINT)


def test_a_set_uid_descendant_ends_with_the_command(guest, remote):
    guest.run("cd /tmp; cp /guest/bin/spin other; chown 1000 other; chmod u+s other")
    remote.run(*QUICK, "sh", "-c", "/tmp/other | { read ready; kill $$; }",
               status=128 + signal.SIGTERM)
    wait_until(lambda: guest.run("grep -x 'State:.R.*' /proc/$(pidof other)/status",
                                 check=False).status, "its end")


@pytest.mark.kernels("6.12", "debug")
@pytest.mark.all_kernels("6.1")
def test_the_standard_streams_can_be_opened_by_name(remote):
    done = remote.run(*QUICK, "sh", "-ec", """cd /proc/$$/fd
        echo out > 1; echo err > 2; cat 0; [ -p 1 ]; [ -p 2 ]; [ -c 0 ]""")
    assert done.stdout == "out\n" and done.stderr.startswith("err\n")


def test_stdin_is_empty_without_dev_null(guest, remote):
    guest.defer("[ ! -e /dev/hidden ] || mv /dev/hidden /dev/null")
    guest.put("/tmp/hide", "mv /dev/null /dev/hidden; echo ready; sleep 900")
    recorder = remote.begin("record", *NUMBERED, "sh", "-c",
                            "trap 'mv /dev/hidden /dev/null' INT; . /tmp/hide")
    wait_until(lambda: "ready" in recorder.stdout, "the move")
    try:
        assert remote.run(*QUICK, "wc", "-c").stdout == "0\n"
    finally:
        interrupt(recorder, status=None)


@pytest.mark.kernels("6.12", "debug")
def test_a_command_that_waits_inside_a_splice_can_be_stopped(guest, remote):
    """splice_file_to_pipe() in fs/splice.c holds the pipe's lock while it waits for input."""
    recorder = remote.begin("record", *NUMBERED, "splicer")
    wait_until(lambda: "unix_stream" in guest.run("cat /proc/$(pidof splicer)/wchan",
                                                  check=False).stdout, "the splice")
    assert interrupt(recorder, status=128 + signal.SIGINT).stdout == "ready\n"


def without_a_reader(start, stream, *args):
    """Runs perfnet with one of its streams read by `head -1`."""
    ours, theirs = os.pipe()
    process = start(*args, **{stream: theirs})
    os.close(theirs)
    with open(ours) as reader:
        while reader.readline() not in ("y\n", ""):
            pass
    return process


def test_a_command_that_nobody_reads_gets_sigpipe(host, remote):
    done = without_a_reader(remote.start, "stdout", "record", *NUMBERED, "sh", "-c",
                            "count 3; exec yes").wait(BROKEN_PIPE)
    assert done.summary.samples == 3 and numbered.streams(host.data()) == {0: [0, 1, 2]}
    done = without_a_reader(remote.start, "stdout", *QUICK, "yes").wait(BROKEN_PIPE)
    assert "task-clock" in done.stderr


@pytest.mark.kernels("6.12", "debug")
def test_only_the_writer_of_the_unread_stream_gets_sigpipe(host, remote):
    script = "yes >&2; echo $?; (echo again > /proc/self/fd/2); echo $?; count 2 > /dev/null"
    done = without_a_reader(remote.start, "stderr", "record", *NUMBERED, "sh", "-c", script)
    assert done.wait().stdout == f"{BROKEN_PIPE}\n" * 2
    assert numbered.streams(host.data()) == {0: [0, 1]}


@pytest.fixture
def ssh(guest, host):
    target = Ssh(guest, host)
    target.install_for_modprobe()
    target.serve()
    yield target
    target.check_as_found()


def test_through_ssh_a_command_has_what_plain_ssh_gives(guest, host, ssh):
    guest.put("/tmp/setting", SETTING + "\ngrep SigIgn status; echo out > fd/1")
    plain = host.spawn("ssh", "root@openssh", "exec sh /tmp/setting").wait().stdout
    assert "leads its session" in plain
    assert ssh.run("root@openssh", *QUICK, "sh", "/tmp/setting").stdout == plain
    done = ssh.run("root@openssh", *QUICK, "sh", "-c", "trap 'kill 0' EXIT",
                   status=128 + signal.SIGTERM)
    assert "task-clock" in done.stderr


@pytest.mark.parametrize("prelude, status", [
    ("", BROKEN_PIPE), ("trap '' PIPE;", 128 + signal.SIGTERM),
], ids=["default", "ignored"])
def test_through_ssh_a_command_that_nobody_reads_ends(host, ssh, prelude, status):
    done = without_a_reader(ssh.start, "stdout", "root@openssh", "record", *NUMBERED, "sh", "-c",
                            f"{prelude} /guest/bin/count 3; exec yes").wait(status)
    assert done.summary.samples == 3 and numbered.streams(host.data()) == {0: [0, 1, 2]}
