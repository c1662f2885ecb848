# SPDX-License-Identifier: GPL-2.0
"""Mistakes that show before any target is reached get one sentence and the right status."""

import socket
import struct

import pytest

from harness.messages import assert_one_sentence
from peers import records, wire
from vm import build
from vm.network import HOST, PORT
from vm.wait import TIMEOUT, wait_until

MB = 1 << 20


def test_a_port_in_use(host):
    with socket.create_server((HOST, PORT)):
        assert_one_sentence(host.run("receive", "--listen", HOST, status=1), str(PORT))


@pytest.mark.parametrize("output", ["missing/perf.data", "folder"])
def test_an_unwritable_output_is_said_before_any_target_calls(host, output):
    (host.folder / "folder").mkdir()
    receiver = host.start("receive", "-o", output).wait(1)
    assert_one_sentence(receiver, output)


@pytest.mark.parametrize("address", [f"{HOST}:port", f"{HOST}:65536", "[::1"])
def test_a_bad_listen_address(host, address):
    assert_one_sentence(host.run("receive", "--listen", address, status=2), address)


def test_a_receiver_without_a_key_says_so(host):
    receiver = host.receive()
    wait_until(lambda: "any peer" in receiver.stderr.lower(), "the notice")


def test_a_silent_address_leaves_time_for_the_next(host):
    (host.folder / "hosts").write_text("127.0.0.2 board\n127.0.0.3 board\n")
    host.run("keygen", "key")
    # With its backlog full, a listener does not answer.
    with (socket.create_server(("127.0.0.2", PORT), backlog=0) as silent,
          socket.create_connection(silent.getsockname()),
          socket.create_server(("127.0.0.3", PORT)) as second):
        host.spawn("unshare", "--mount", "sh", "-c", 'mount --bind hosts /etc/hosts && exec "$@"',
                   "sh", build.host_program(), "--remote", "board", "--keyfile", "key", "status")
        second.settimeout(TIMEOUT)
        with second.accept()[0] as link:
            assert link.recv(len(wire.MAGIC), socket.MSG_WAITALL) == wire.MAGIC


def test_repair_leaves_other_files_alone(host):
    for content in (b"", b"some text\n" * 100, b"PERFILE2" + struct.pack("<Q", 16)):
        (host.folder / "other").write_bytes(content)
        assert "cannot repair other" in host.run("repair", "other", status=1).stderr
        assert (host.folder / "other").read_bytes() == content


def test_the_formats_that_repair_takes(host):
    with open(host.folder / "perf.data", "wb") as file:
        file.write(b"PERFILE2" + wire.VALUE.pack(16)
                   + records.record(66, struct.pack("<I4x", 64 * MB + 8)))
        file.truncate(65 * MB)
    assert "limit of 64 MiB" in host.run("repair", "perf.data", status=1).stderr
