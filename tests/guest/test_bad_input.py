# SPDX-License-Identifier: GPL-2.0
"""Mistakes get one sentence and the right status; strangers are dropped."""

import contextlib
import socket

import pytest

from harness import numbered
from harness.messages import assert_one_sentence
from vm.network import DEST, HOST, PORT
from vm.wait import TIMEOUT

NOT_PERFNET = b"GET / HTTP/1.1\r\nHost: example\r\n" + b"Padding: yes\r\n" * 20 + b"\r\n"


def assert_hangs_up(connection):
    connection.settimeout(TIMEOUT)
    with contextlib.suppress(ConnectionResetError):
        while connection.recv(4096):
            pass


@pytest.mark.parametrize("parameter", [
    "dest=nonsense", "dest=192.0.2", "dest=192.0.2.1:", "dest=192.0.2.1:0", "dest=192.0.2.1:65536",
    "dest=192.0.2.1:80x", "dest=[2001:db8::1", "dest=[2001:db8::1]x", "freq=fast", "freq=-1",
    "callgraph=sideways", "patience_ms=5s", "patience_ms=120001", "silence_ms=7999",
])
def test_a_bad_parameter_fails_insmod_with_one_line(guest, parameter):
    name = parameter.split("=")[0]
    others = "" if name == "dest" else DEST
    assert guest.insmod(f"{others} '{parameter}'", check=False).status
    # busybox tries a second system call when the first fails.
    lines = set(guest.module_log())
    assert len(lines) == 1
    assert name in lines.pop()
    assert "perfnet" not in guest.read("/proc/modules")


def test_a_bad_address_in_sysfs_leaves_the_recording_alone(guest, record):
    with record("-e", numbered.EVENT) as receiver:
        assert guest.set_parameter("dest", "nonsense", check=False).status
        guest.run("count 10")
    assert receiver.summary.samples == 10


@pytest.mark.parametrize("event, status", [
    ("no-such-event", 2), ("sched:no_such_event", 2), ("cycles", 1),
])
def test_an_event_that_the_target_lacks(guest, host, event, status):
    receiver = host.receive()
    assert guest.insmod(f"{DEST} events={event}", check=False).status
    assert_one_sentence(receiver.wait(status), event)
    assert [line for line in guest.module_log() if event in line]


@pytest.mark.parametrize("options", ["-o {folder}/planted", "touch {folder}/planted"])
def test_a_target_may_only_choose_events_and_sampling(guest, host, options):
    receiver = host.receive()
    record = options.format(folder=host.folder)
    assert guest.insmod(f"{DEST} 'record=\"{record}\"'", check=False).status
    assert receiver.wait(None).popen.returncode in (1, 2)
    assert_one_sentence(receiver, options.split()[0])
    assert not (host.folder / "planted").exists()


def test_the_module_drops_a_stranger_and_carries_on(guest, host):
    with socket.create_server((HOST, PORT)) as server:
        server.settimeout(TIMEOUT)
        insmod = guest.start(guest.insmod_command(DEST))
        for _ in range(2):
            with server.accept()[0] as connection:
                connection.sendall(NOT_PERFNET)
                assert_hangs_up(connection)

    receiver = host.receive("-e", numbered.EVENT)
    insmod.wait()
    guest.wait_for_state("recording")
    guest.run("count 10")
    guest.rmmod()
    assert receiver.wait().summary.samples == 10
