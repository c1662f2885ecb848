# SPDX-License-Identifier: GPL-2.0
"""A signal at any stage is reported as an interruption, and a second one always gets out."""

import contextlib
import os
import select
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from harness.messages import sentence
from peers import wire
from peers.link import Link
from peers.target import LOOPBACK, Target
from peers.wire import Type
from vm.network import PORT
from vm.paths import SOURCE
from vm.wait import TIMEOUT, wait_until

KEY = bytes(range(32))
INTERRUPTED = "perfnet: interrupted\n"
CLOCK = ("-e", "cpu-clock")


class ListeningTarget(Target):
    """Serves the caller of `port`, and does not answer the request number `last`."""

    def serve(self, port, last=-1):
        self._port, self._last = port, last
        self.stuck = threading.Event()
        return self.call()

    def _dial(self):
        self._ended = threading.Event()
        self.link = Link(self._port.accept()[0], False, KEY)
        self.link.greet(self.link.hello(caps=self.caps))
        threading.Thread(target=self._serve, args=(self.link, self._ended), daemon=True).start()

    def _answer(self, kind, payload):
        if len(self.asked) == self._last:
            self.stuck.set()
        else:
            super()._answer(kind, payload)


@pytest.fixture
def port(host):
    with socket.create_server((LOOPBACK, PORT), backlog=0) as listener:
        listener.settimeout(TIMEOUT)
        yield listener


@pytest.fixture
def start(host):
    keyfile = host.folder / "key"
    keyfile.touch(0o600)
    keyfile.write_text(KEY.hex() + "\n")
    return lambda *args, address=LOOPBACK, **popen: host.start(
        "--remote", address, "--keyfile", keyfile, *args, **popen)


def interrupt(process, number=signal.SIGINT):
    """Two signals that are pending together would count as one."""
    process.signal(number)
    status = Path(f"/proc/{process.popen.pid}/status")
    wait_until(lambda: not process.running() or "ShdPnd:\t" + "0" * 16 in status.read_text(),
               "the signal to arrive")
    return process


def test_while_resolving(host, start):
    library = host.folder / "resolver.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library,
                    SOURCE / "tests/programs/deaf_resolver.c"], check=True)
    host.sanitized = False
    host.env["LD_PRELOAD"] = str(library)
    run = start("status", address="localhost")
    wait_until(lambda: run.stdout, "the look-up")
    assert interrupt(run).wait(1).stderr == INTERRUPTED


def test_a_name_is_still_resolved(port, start):
    run = start("list", address="localhost")
    ListeningTarget().serve(port)
    assert "cpu-clock" in run.wait().stdout


def test_while_connecting(port, start):
    """A listener whose queue is full answers no call."""
    def is_calling():
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        return any(row[2].endswith(f":{PORT:04X}") and row[3] == "02" for row in rows)

    with socket.create_connection((LOOPBACK, PORT)):
        run = start("status")
        wait_until(is_calling, "the call")
        assert sentence(interrupt(run).wait(1)) == INTERRUPTED


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_while_greeting(port, start, number):
    run = start("status")
    with port.accept()[0] as caller:
        caller.recv(wire.HELLO.size)
        assert sentence(interrupt(run, number).wait(1)) == INTERRUPTED


def test_under_nohup_a_hangup_is_no_interruption(port, start):
    run = start("list", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    assert select.select([port], [], [], TIMEOUT)[0]
    interrupt(run, signal.SIGHUP)
    ListeningTarget().serve(port)
    assert "cpu-clock" in run.wait().stdout


@pytest.mark.parametrize("command", [("record", "-a", *CLOCK, "sleep", "0.01"),
                                     ("stat", "-a", *CLOCK, "sleep", "0.01"), ("list",)],
                         ids=lambda command: command[0])
def test_at_each_request(host, port, start, command):
    """Once events run, the first signal only ends the recording."""
    run = start(*command)
    target = ListeningTarget().serve(port)
    run.wait()
    wrong = {}
    for last in range(len(target.asked)):
        host.use_empty_home()
        run = start(*command)
        target = ListeningTarget().serve(port, last)
        wait_until(lambda: target.stuck.is_set() or not run.running(), "the request")
        interrupt(run)
        if Type.ENABLE in target.asked:
            interrupt(run)
        said = run.wait(None).stderr
        # With END unanswered, all the work is done.
        done = not run.popen.returncode and (Type.STOP in target.asked or not target.stuck.is_set())
        if not done and (run.popen.returncode != 1 or not said.endswith(" interrupted\n")):
            wrong[last] = run.popen.returncode, said
        target.close()
    assert not wrong


def test_while_fetching(host):
    reading = threading.Event()
    host.use_empty_home()
    receiver = host.receive(*CLOCK)
    target = Target().call().wait_until_running()
    target.send_samples(10)
    target.hooks[Type.READ] = lambda payload: reading.set()
    interrupt(receiver)
    assert reading.wait(TIMEOUT)
    assert "symbols are missing: interrupted" in interrupt(receiver).wait(1).stderr
    assert host.data().records()["SAMPLE"] == 10


@pytest.mark.parametrize("stage", ["calling", "greeting"])
def test_while_resuming(host, port, start, stage):
    run = start("record", "-a", *CLOCK, "--resume-timeout", "1000")
    target = ListeningTarget().serve(port).wait_until_running()
    target.send_samples(10)
    target.wait_until_acked()
    if stage == "calling":
        port.close()
    target.close()
    wait_until(lambda: "waiting up to" in run.stderr, "the cut")
    with port.accept()[0] if stage == "greeting" else contextlib.nullcontext():
        interrupt(run).wait(1)
    assert "cut short: interrupted while the link to 127.0.0.1 was down" in run.stderr
    assert host.data().records()["SAMPLE"] == 10


def test_a_second_signal_gets_out_of_a_pipe_that_nobody_reads(host):
    reader, writer = os.pipe()
    with open(reader, "rb"), open(writer, "wb") as pipe:
        receiver = host.receive(*CLOCK, "-o", "-", stdout=pipe)
        target = Target().call().wait_until_running()
        target.send_samples(5000)
        wchan = Path(f"/proc/{receiver.popen.pid}/wchan")
        wait_until(lambda: "pipe_w" in wchan.read_text(), "the pipe to fill")
        interrupt(interrupt(receiver)).wait(1)
    assert "interrupted" in receiver.stderr.lower()
