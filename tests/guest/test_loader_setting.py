# SPDX-License-Identifier: GPL-2.0
"""What insmod says when it fails, and what its options mean inside a namespace."""

import re
import secrets

import pytest

from harness import numbered
from harness.live import interrupt
from harness.messages import assert_one_sentence
from lab.recorders import MiniRecorder
from lab.ssh import Ssh
from vm import build
from vm.initramfs import find_program
from vm.network import DEST, GUEST
from vm.wait import wait_until

PARAMETERS = "/sys/module/perfnet/parameters"


def install_unshare(guest):
    """busybox's lacks cgroup and time namespaces. This one needs no library but libc."""
    return guest.install("/guest/bin/full-unshare", find_program("unshare"))


def test_a_missing_key_file_is_no_unknown_symbol(guest):
    said = guest.insmod(f"{DEST} keyfile=/tmp/none", check=False).stderr
    assert "Invalid argument" in said and "symbol" not in said
    assert set(guest.module_log()) == {"keyfile=/tmp/none cannot be read (-ENOENT)"}
    guest.insmod()
    assert "No such file" in guest.set_parameter("keyfile", "/tmp/none", check=False).stderr


@pytest.mark.mini
def test_the_advice_for_listen_fits_the_cause(guest):
    guest.put("/tmp/key", secrets.token_hex(32))
    guest.start("exec nc -l -p 7000")
    wait_until(lambda: ":7000" in guest.run("netstat -ltn").stdout, "nc")
    for address, words, wrong in ((f"{GUEST}:7000", "another port", "address of"),
                                  ("192.0.2.99", "an address of this machine", "port")):
        assert guest.insmod(f"listen={address} keyfile=/tmp/key", check=False).status
        assert words in guest.module_log()[-1] and wrong not in guest.module_log()[-1]


def in_a_container(guest, script):
    """Its process 14 makes five events when it is told to. Outside, 14 is a kernel thread."""
    guest.run("mkfifo /tmp/go")
    guest.put("/tmp/inside", f"""set -e
        until [ "$!" = 13 ]; do true & done
        (read go < /tmp/go; exec count 5) &
        {script}
        echo ready; exec sleep 900""")
    return guest.start_ready("exec unshare -pf --mount-proc sh /tmp/inside")


@pytest.mark.kernels("6.12", "debug")
@pytest.mark.parametrize("option, by_sysfs", [("-p14", False), ("--tid=0xe", True)])
def test_ids_are_those_of_the_namespace_that_gave_them(guest, host, option, by_sysfs):
    receiver = host.receive("-e", numbered.EVENT)
    if by_sysfs:
        guest.insmod()
        in_a_container(guest, f"echo {option} > {PARAMETERS}/record")
        guest.set_parameter(*DEST.split("="))
    else:
        in_a_container(guest, guest.insmod_command(f"{DEST} record={option}"))
    guest.run("count 3; echo > /tmp/go")
    assert receiver.wait().summary.samples == 5


def test_an_id_that_the_namespace_lacks_is_refused(guest, host):
    receiver = host.receive("-e", numbered.EVENT)
    load = guest.insmod_command(f"{DEST} record=-p14")
    assert guest.run(f"unshare -pf {load}", check=False).status
    assert_one_sentence(receiver.wait(2), "pid namespace")


def test_the_receivers_ids_and_later_ones_are_not_translated(guest, host):
    guest.run("mkfifo /tmp/go")
    guest.run(f"unshare -pf {guest.insmod_command('record=-p1')}")
    for by_receiver in (True, False):
        process = guest.start_ready("echo ready; read go < /tmp/go; exec count 5")
        scope = f"-p{process.pid}"
        if not by_receiver:
            guest.set_parameter("dest", "")
            guest.set_parameter("record", scope)
        receiver = host.receive("-e", numbered.EVENT, *[scope] * by_receiver)
        guest.set_parameter(*DEST.split("="))
        guest.run("echo > /tmp/go")
        assert receiver.wait().summary.samples == 5


def test_a_cgroup_of_another_namespace_is_refused(guest, host):
    unshare = install_unshare(guest)
    receiver = host.receive("-e", numbered.EVENT)
    assert guest.run(f"{unshare} -C {guest.insmod_command(f'{DEST} record=-G/')}",
                     check=False).status
    assert_one_sentence(receiver.wait(2), "cgroup namespace")


def test_a_uprobe_from_another_mount_namespace_gets_a_notice(guest, host):
    key = secrets.token_hex(32)
    guest.put("/tmp/key", key)
    (host.folder / "key").touch(0o600)
    (host.folder / "key").write_text(key)
    receiver = host.receive("--keyfile", "key")
    load = guest.insmod_command(f"{DEST} keyfile=/tmp/key events=uprobe:/guest/bin/calls:triple")
    guest.run(f"unshare -m {load}")
    guest.rmmod()
    assert "mount namespace" in receiver.wait().stderr


@pytest.mark.mini(only=True)
def test_the_mini_recorder_takes_the_ids_of_its_own_namespace(guest, host):
    mini = guest.install_recorder()
    refused = guest.run(f"unshare -pf {mini} {DEST} record=-p14", check=False)
    assert refused.status == 1 and "another pid namespace" in refused.stderr

    receiver = host.receive("-e", numbered.EVENT)
    in_a_container(guest, f"{mini} {DEST} {MiniRecorder.patient} record=-p14 &")
    receiver.wait_until_recording()
    guest.run("count 3; echo > /tmp/go")
    assert receiver.wait().summary.samples == 5
    assert {sample.pid for sample in host.data().samples()} == {14}


@pytest.mark.mini(only=True)
def test_the_mini_recorder_in_a_time_namespace_keeps_the_samples_clock(guest, host):
    unshare = install_unshare(guest)
    receiver = host.receive("-k", "mono", "-e", numbered.EVENT)
    mini = guest.start(f"exec {unshare} -fT --monotonic 1000000 {guest.install_recorder()} "
                       f"{DEST} {MiniRecorder.patient}")
    receiver.wait_until_recording()
    guest.run("count 5")
    interrupt(receiver)
    mini.kill()
    reference = re.search(r"reference time: .* = ([\d.]+) \(monotonic\)", host.data().header())
    assert float(reference[1]) <= guest.uptime() + 1


def test_an_ssh_server_in_a_pid_namespace_gets_the_mini_recorder(guest, host):
    build.make_target("mini")
    ssh = Ssh(guest, host)
    ssh.install_for_modprobe()
    guest.start("exec unshare -pf --mount-proc /usr/sbin/sshd -De -f /dev/null -h /tmp/host_key "
                "-o StrictModes=no")
    wait_until(lambda: "0.0.0.0:22" in ssh.state(), "sshd")
    done = ssh.run("root@openssh", "record", "-e", numbered.EVENT, "/guest/bin/count", "5")
    assert done.summary.samples == 5 and "(the login is in a pid namespace)" in done.stderr
