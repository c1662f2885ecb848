# SPDX-License-Identifier: GPL-2.0
"""Mistakes get one sentence and the right status; strangers are dropped."""

import contextlib
import os
import re
import socket

import pytest

from harness import numbered
from peers import wire
from vm import build
from vm.network import DEST, HOST, PORT
from vm.wait import TIMEOUT, wait_until

NOT_PERFNET = b"GET / HTTP/1.1\r\nHost: example\r\n" + b"Padding: yes\r\n" * 20 + b"\r\n"


def assert_one_sentence(process, word):
    """Indented lines after it may mark a position."""
    messages = re.split(r"\n(?!  )", process.stderr.rstrip("\n"))
    assert [text for text in messages if word in text] == messages[-1:], process.stderr
    assert messages[-1].startswith("perfnet: ")


def assert_hangs_up(connection):
    connection.settimeout(30)
    with contextlib.suppress(ConnectionResetError):
        while connection.recv(4096):
            pass


@pytest.mark.parametrize("parameter", [
    "dest=nonsense", "dest=192.0.2", "dest=192.0.2.1:", "dest=192.0.2.1:0", "dest=192.0.2.1:65536",
    "dest=192.0.2.1:80x", "dest=[2001:db8::1", "dest=[2001:db8::1]x", "freq=fast", "freq=-1",
    "callgraph=sideways",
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


def test_a_missing_pmu_spares_the_earlier_file(guest, host):
    (host.folder / "perf.data").write_text("earlier")
    receiver = host.receive("-e", "cycles")
    assert guest.insmod(DEST, check=False).status
    assert_one_sentence(receiver.wait(1), "cycles")
    assert b"earlier" in [path.read_bytes() for path in host.folder.glob("perf.data*")]


@pytest.mark.parametrize("options", ["-o {folder}/planted", "--symfs {folder}",
                                     "touch {folder}/planted"])
def test_a_target_may_only_choose_events_and_sampling(guest, host, options):
    receiver = host.receive()
    record = options.format(folder=host.folder)
    assert guest.insmod(f"{DEST} 'record=\"{record}\"'", check=False).status
    assert receiver.wait(None).popen.returncode in (1, 2)
    assert_one_sentence(receiver, options.split()[0])
    assert not (host.folder / "planted").exists()


def test_a_port_in_use(host):
    with socket.create_server((HOST, PORT)):
        assert_one_sentence(host.run("receive", "--listen", HOST, status=1), str(PORT))


@pytest.mark.parametrize("output", ["missing/perf.data", "folder"])
def test_an_unwritable_output_is_said_before_any_target_calls(host, output):
    (host.folder / "folder").mkdir()
    receiver = host.start("receive", "-o", output).wait(1, timeout=30)
    assert_one_sentence(receiver, output)


@pytest.mark.parametrize("address", [f"{HOST}:port", f"{HOST}:65536", "[::1"])
def test_a_bad_listen_address(host, address):
    assert_one_sentence(host.run("receive", "--listen", address, status=2), address)


def test_the_receiver_drops_strangers_and_carries_on(guest, host):
    receiver = host.receive("-e", numbered.EVENT)
    for junk in (NOT_PERFNET, os.urandom(4096)):
        with socket.create_connection((HOST, PORT)) as stranger:
            stranger.sendall(junk)
            assert_hangs_up(stranger)
    socket.create_connection((HOST, PORT)).close()

    # One that stays silent must not keep the target out.
    with socket.create_connection((HOST, PORT)):
        guest.insmod(DEST)
        guest.run("count 10")
        guest.rmmod()
    assert receiver.wait().summary.samples == 10


def test_the_module_drops_a_stranger_and_carries_on(guest, host):
    with socket.create_server((HOST, PORT)) as server:
        server.settimeout(TIMEOUT)
        insmod = guest.start(f"insmod {guest.install_module()} {DEST}")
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


def test_a_receiver_without_a_key_says_so(host):
    receiver = host.receive()
    wait_until(lambda: "any peer" in receiver.stderr.lower(), "the notice", timeout=30)


def test_a_silent_address_leaves_time_for_the_next(host):
    (host.folder / "hosts").write_text("127.0.0.2 board\n127.0.0.3 board\n")
    host.run("keygen", "key")
    # With its backlog full, a listener does not answer.
    with (socket.create_server(("127.0.0.2", PORT), backlog=0) as silent,
          socket.create_connection(silent.getsockname()),
          socket.create_server(("127.0.0.3", PORT)) as second):
        host.spawn("unshare", "--mount", "sh", "-c", 'mount --bind hosts /etc/hosts && exec "$@"',
                   "sh", build.host_program(), "--remote", "board", "--keyfile", "key", "status")
        second.settimeout(20)
        with second.accept()[0] as link:
            assert link.recv(len(wire.MAGIC), socket.MSG_WAITALL) == wire.MAGIC
