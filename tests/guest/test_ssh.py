# SPDX-License-Identifier: GPL-2.0
"""--remote USER@HOST, against real OpenSSH and dropbear servers."""

import contextlib
import fcntl
import hashlib
import os
import random
import re
import select
import signal
import subprocess
import termios

import pytest

from harness.messages import sentence
from harness.numbered import EVENT
from lab.perf import hottest
from harness.remote import Remote
from harness.stacks import CLOCK, UNWIND, assert_sorter_is_whole
from lab.ssh import PASSWORD, Ssh
from vm import build
from vm.network import GUEST, GUEST6
from vm.wait import wait_until

SPIN = "/guest/bin/spin"
COUNT = "/guest/bin/count"
ROOT = "root@openssh"
QUICK = ("stat", "-e", "task-clock")


@pytest.fixture
def ssh(guest, host):
    """After each test, the target must be as it was found."""
    target = Ssh(guest, host)
    yield target
    target.check_as_found()


@pytest.fixture
def ready(ssh):
    """OpenSSH, and a module for modprobe."""
    ssh.install_for_modprobe()
    ssh.serve()
    return ssh


def wait_for(process, text):
    wait_until(lambda: text in process.stdout + process.stderr or not process.running(), text)
    assert text in process.stdout + process.stderr, process.stderr
    return process


def counts(process):
    return [int(n) for n in re.findall(rf"^(\d+),,{EVENT},", process.stderr, re.M)]


def for_another_kernel(ssh):
    return ssh.module.read_bytes().replace(b"vermagic=6", b"vermagic=5")


@contextlib.contextmanager
def blocked_ports():
    """In the test's own network namespace."""
    rule = f"to {GUEST} ipproto tcp dport 1024-65534 prohibit".split()
    subprocess.run(["ip", "rule", "add", *rule], check=True)
    try:
        yield
    finally:
        subprocess.run(["ip", "rule", "del", *rule], check=True)


def test_a_command_gets_whole_stacks(host, ready):
    ready.run(ROOT, "record", *CLOCK, *UNWIND, "/guest/bin/sorter", "300")
    assert_sorter_is_whole(host.data())


def record_stat_and_trace(ssh, login, *options):
    """Returns what each said."""
    record = ssh.run(login, *options, "record", "-g", "-F", "499", SPIN, "300")
    assert hottest(ssh.host.data().samples()) == ("spin_loop", SPIN) and record.stdout == "ready\n"

    stat = ssh.run(login, *options, "stat", "-x,", "-r", "2", "-e", EVENT, COUNT, "1000")
    assert counts(stat) == [1000]

    trace = ssh.run(login, *options, "trace", "-e", EVENT, COUNT, "5")
    assert trace.stdout.count("sys_enter_readahead") == 5
    assert len(ssh.clients()) == 3
    return record.stderr, stat.stderr, trace.stderr


@pytest.mark.parametrize("server, user, module, options", [
    ("openssh", "root", "upload", ()),
    ("openssh", "user", "modprobe", ("--tunnel",)),
    pytest.param("openssh", "user", "loaded", (), marks=pytest.mark.slow),
    pytest.param("dropbear", "root", "modprobe", (), marks=pytest.mark.slow),
    pytest.param("dropbear", "user", "upload", (), marks=pytest.mark.slow),
    ("dropbear", "root", "loaded", ("--tunnel",)),
])
def test_record_stat_and_trace(guest, ssh, server, user, module, options):
    if module == "loaded":
        guest.insmod()
    elif module == "modprobe":
        ssh.install_for_modprobe()
    else:
        options += ("--module", ssh.module)
    ssh.serve(server)
    with blocked_ports() if "--tunnel" in options else contextlib.nullcontext():
        assert "mini" not in "".join(record_stat_and_trace(ssh, f"{user}@{server}", *options))


@pytest.mark.machine(cmdline="modules_may_be=disabled")
@pytest.mark.parametrize("server, user, options", [
    ("openssh", "user", ()),
    pytest.param("dropbear", "root", ("--tunnel",), marks=pytest.mark.slow),
])
def test_without_modules_the_mini_recorder_stands_in(guest, ssh, server, user, options):
    """In a guest of its own, since the setting cannot be undone."""
    build.make_target("mini")
    guest.run("echo 1 > /proc/sys/kernel/modules_disabled; mount -o remount,noexec /tmp")
    ssh.serve(server)
    for said in record_stat_and_trace(ssh, f"{user}@{server}", "--module", ssh.module, *options):
        assert said.startswith(f"perfnet: {server} cannot use the module (module loading is "
                               "disabled); using the mini recorder\n")


def test_a_folder_gives_the_module_that_fits(host, ssh):
    whole = (ssh.guest.kernel.unstripped / "perfnet.ko").read_bytes()
    for name, content in (("a", for_another_kernel(ssh)), ("b/c", whole)):
        (host.folder / "modules" / name).mkdir(parents=True)
        (host.folder / "modules" / name / "perfnet.ko").write_bytes(content)
    ssh.serve()
    run = ssh.run(ROOT, "--module", "modules", "-v", "status")
    assert "once: " in run.stdout and "mini" not in run.stderr
    uploaded = int(re.search(r"uploading the module \((\d+) bytes", run.stderr)[1])
    assert uploaded < 1 << 20 < len(whole), "it has its debug information"


@pytest.mark.parametrize("shell", ["busybox", "dash", "bash"])
def test_the_command_is_the_users_own(guest, host, ready, shell):
    """Its arguments, environment, stdin, output and status are as plain ssh would have them."""
    login = "user@openssh"
    if shell != "busybox":
        login = ROOT
        ready.use_shell(shell)
    if shell == "dash":
        # One that knows only what POSIX has always had.
        guest.put("/usr/bin/dd", '#!/bin/sh\ncase "$*" in *flag*) exit 1; esac; exec /bin/dd "$@"')
        guest.defer("rm /usr/bin/dd")
    words = ["a b", "", "it's", '"$HOME"', "`id`;*", "\\n\\", "x\ny\n", "-n", "é\x01\udc81\udcff"]
    data = random.Random(1).randbytes(5_000 if shell == "dash" else 600_000)
    (host.folder / "in").write_bytes(data)
    script = """id -un; env | grep -c pn_; echo "$SSH_CONNECTION" | wc -w
        for fd in $(seq 3 20); do [ ! -e /proc/$$/fd/$fd ] || echo leaked $fd; done
        grep -E 'Sig(Blk|Ign)' /proc/self/status; printf '%s\\0' "$@"; cat; echo oops >&2; exit 7"""
    with open(host.folder / "in") as stdin, open(host.folder / "out", "w") as stdout:
        run = ready.run(login, *QUICK, "-o", "counts", "sh", "-c", script, "sh", *words, status=7,
                        stdin=stdin, stdout=stdout)
    out = (host.folder / "out").read_bytes()
    head = (f"{login.split('@')[0]}\n0\n4\nSigBlk:\t{0:016}\nSigIgn:\t{0:016}\n"
            + "".join(f"{word}\0" for word in words)).encode(errors="surrogateescape")
    assert out[:len(head)] == head
    assert hashlib.sha256(out[len(head):]).digest() == hashlib.sha256(data).digest()
    assert run.stderr == "oops\n"


def test_the_whole_system_for_a_while(guest, host, ready):
    guest.start_ready("exec spin")
    ready.note_state()
    ready.run(ROOT, "record", "-a", "-g", "-F", "199", "sleep", "1")
    assert hottest(host.data().samples("spin")) == ("spin_loop", SPIN)


def test_the_key_is_in_no_arguments_or_environment(ready):
    script = "sudo sh -c 'cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ /proc/perfnet'; true"
    shown = ready.run("user@openssh", *QUICK, "sh", "-c", script).stdout
    assert "SUDO_COMMAND=" in shown and f"once: {GUEST}:" in shown
    assert not re.search("[0-9a-f]{64}", shown)


def test_a_busybox_applet_is_measured_from_its_exec(ready):
    run = ready.run(ROOT, "trace", "-e", "sched:sched_process_exec,syscalls:sys_enter_execve",
                    "true")
    assert re.findall(r"sched_process_exec|sys_enter_execve", run.stdout) == ["sched_process_exec"]


def test_noise_from_the_login_stays_out_of_a_piped_recording(guest, host, ssh):
    guest.put("/root/.ssh/rc", "echo welcome")
    ssh.install_for_modprobe()
    ssh.serve()
    with open(host.folder / "piped", "w") as stdout:
        run = ssh.run(f"root@[{GUEST6}]:22", "record", "-o", "-", SPIN, "200", stdout=stdout)
    assert "ready\n" in run.stderr and f"({GUEST6})" in run.stderr
    assert hottest(host.data("piped").samples()) == ("spin_loop", SPIN)


def test_the_bytes_through_ssh_do_not_grow_with_the_recording(host, ready):
    def through_ssh(events):
        log = host.folder / f"{events}.log"
        run = ready.run(ROOT, "--ssh", f"ssh -v -E '{log}'", "record", "-m", "32M", "-e", EVENT,
                        COUNT, str(events))
        assert run.summary.samples == events
        return sum(map(int, re.search(r"Transferred: sent (\d+), received (\d+)",
                                      log.read_text()).groups()))

    small, large = through_ssh(100), through_ssh(200_000)
    print(small, large, (host.folder / "perf.data").stat().st_size)
    assert (host.folder / "perf.data").stat().st_size > 15_000_000
    assert small < 16_000 and abs(large - small) < 500


def test_sudo_asks_for_its_password_on_the_terminal(ready):
    ours, theirs = os.openpty()
    shown = bytearray()

    def prompts():
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 1000))
        return shown.count(b"[sudo] password for asked@openssh: ")

    run = ready.start("asked@openssh", *QUICK, "id", "-un",
                      preexec_fn=lambda: fcntl.ioctl(theirs, termios.TIOCSCTTY, 0))
    for attempt, password in enumerate(("wrong", PASSWORD), 1):
        wait_until(lambda: prompts() == attempt or not run.running(), "the prompt")
        os.write(ours, f"{password}\n".encode())
    assert run.wait().stdout == "asked\n"
    assert prompts() == 2 and PASSWORD.encode() not in shown
    assert termios.tcgetattr(theirs)[3] & termios.ECHO
    os.close(ours)
    os.close(theirs)


def test_failures_take_one_sentence(guest, host, ssh):
    def failure(login, *options, command=("-a", "sleep", "0.1")):
        return sentence(ssh.run(login, *options, *QUICK, *command, status=1))

    release = guest.run("uname -r").stdout.strip()
    other = host.folder / "perfnet.ko"
    other.write_bytes(for_another_kernel(ssh))
    module = ("--module", ssh.module)
    ssh.serve(options="-o AllowTcpForwarding=no")

    assert re.search("cannot log in .*Permission denied.*make 'ssh nobody@openssh true' work",
                     failure("nobody@openssh"))
    assert re.search("cannot become root.*sudoers.*log in as root", failure("plain@openssh"))
    assert re.search("wants a password.*run on a terminal", failure("asked@openssh"))
    assert re.search(f"built for Linux 5.*runs {re.escape(release)}.*make module",
                     failure(ROOT, "--module", other))
    foreign = host.folder / "foreign"
    foreign.write_bytes(b"\x7fELF\2\1\1".ljust(18, b"\0") + b"\xb7".ljust(46, b"\0"))
    assert re.search("cannot use the module.*is not built for x86_64.*make mini",
                     failure(ROOT, "--mini", foreign))
    with blocked_ports():
        assert re.search("cannot reach port.*--tunnel", failure(f"root@{GUEST}", *module))
    assert re.search("does not forward.*leave --tunnel out", failure(ROOT, "--tunnel", *module))
    assert "cannot run nosuch: the target has no such program" in failure(ROOT, *module,
                                                                          command=["nosuch"])


def test_ctrl_c_reaches_the_command_and_its_children(host, ready):
    """As from a terminal, the signal goes to ssh too. The command does not read its stdin."""
    with open("/dev/zero") as endless:
        run = ready.start("user@openssh", "--tunnel", "record", "sh", "-c", f"{SPIN}; true",
                          stdin=endless)
    wait_for(run, "ready")
    wait_until(lambda: int(ready.guest.run("cut -d' ' -f14 /proc/$(pidof spin)/stat").stdout) > 20,
               "some samples")
    os.killpg(run.popen.pid, signal.SIGINT)
    run.wait(128 + signal.SIGINT)
    assert hottest(host.data().samples("spin")) == ("spin_loop", SPIN)


@pytest.mark.parametrize("ssh_gets", [None, signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_host_leaves_nothing(ready, ssh_gets):
    """A stopped ssh is, to the target, a host that went away without a word."""
    run = wait_for(ready.start("user@openssh", "--resume-timeout", "0.1", "record", SPIN), "ready")
    client, = ready.clients()
    if ssh_gets:
        os.kill(client, ssh_gets)
    try:
        if ssh_gets == signal.SIGKILL:
            assert "the ssh session has ended" in run.wait(1).stderr
        run.popen.kill()
        wait_until(lambda: not {"perfnet", "spin", "sudo"} & set(ready.state()), "the clean-up",
                   interval=0.2)
    finally:
        if ssh_gets == signal.SIGSTOP:
            os.kill(client, signal.SIGKILL)


def test_it_disturbs_no_listener_key_or_recording(guest, host, ssh):
    remote = Remote(guest, host)
    ssh.serve()
    other = remote.begin("record", "-o", "other", "-e", EVENT)
    assert counts(ssh.run(ROOT, "stat", "-x,", "-e", EVENT, COUNT, "100")) == [100]
    guest.run("count 50")
    other.signal(signal.SIGINT)
    assert other.wait().summary.samples == 150
    assert "once:" not in remote.run("status").stdout


def test_the_last_of_two_starts_unloads_the_module(guest, ready):
    def start():
        return wait_for(ready.start(ROOT, *QUICK, "sh", "-c", "echo ready; cat",
                                    stdin=subprocess.PIPE), "ready")

    first, second = start(), start()
    first.popen.stdin.close()
    assert "the module stays loaded" in first.wait().stderr
    second.popen.stdin.close()
    assert "task-clock" in second.wait().stderr
    assert "perfnet" not in guest.read("/proc/modules")


@pytest.mark.kernels("debug")
@pytest.mark.slow
def test_a_start_is_clean_on_the_debug_kernel(guest, ssh):
    ssh.serve("dropbear")
    run = ssh.run("root@dropbear", "--module", ssh.module, "stat", "-x,", "-e", EVENT, COUNT, "9")
    assert counts(run) == [9] and "mini" not in run.stderr
