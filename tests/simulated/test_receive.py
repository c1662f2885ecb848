# SPDX-License-Identifier: GPL-2.0
"""What `perfnet receive` writes and says, whatever the target is."""

import errno
import itertools
import os
import re
import signal
import struct

from harness.messages import assert_one_sentence
from peers import machine, records, wire
from peers.records import Attr
from peers.target import Target
from peers.wire import Type
from vm.wait import wait_until

CLOCK = ("-e", "cpu-clock")
FAKETIME = "/usr/$LIB/faketime/libfaketimeMT.so.1"


def test_an_existing_output_is_kept_as_old(host, record):
    (host.folder / "out.data").write_text("earlier")
    receiver = record("-o", "out.data")
    assert (host.folder / "out.data.old").read_text() == "earlier"
    assert len(host.data("out.data").samples()) == 10
    assert receiver.summary.file == "out.data"
    assert receiver.stdout == ""


def test_a_missing_pmu_spares_the_earlier_file(host):
    (host.folder / "perf.data").write_text("earlier")
    receiver = host.receive("-e", "cycles")
    # A receiver waits for a second try, which busybox's insmod makes.
    for _ in range(2):
        Target().call().wait_until_ended()
    assert_one_sentence(receiver.wait(1), "cycles")
    assert b"earlier" in [path.read_bytes() for path in host.folder.glob("perf.data*")]


def test_quiet_prints_nothing(host, record):
    receiver = record("-q")
    assert receiver.stdout + receiver.stderr == ""
    assert host.data().records()["SAMPLE"] == 10


def test_a_terminal_gets_a_status_line(host):
    master, slave = os.openpty()
    os.set_blocking(master, False)
    with open(master, "rb", buffering=0) as screen, open(slave, "wb") as terminal:
        receiver = host.receive(*CLOCK, stderr=terminal)
        target = Target().call().wait_until_running()
        shown = bytearray()

        def status_lines():
            target.send_samples(1)
            shown.extend(screen.read(1 << 16) or b"")
            return [line for line in re.split(rb"[\r\n]", shown)
                    if all(word in line for word in (b"samples", b"MB/s", b"lost"))]

        wait_until(lambda: len(set(status_lines())) > 1, "a status line that changes")
        target.finish()
        receiver.wait()


def test_a_log_file_gets_no_status_line(host):
    receiver = host.receive(*CLOCK, "--duration", "1.5")
    Target().call()
    assert not re.search("MB/s|\r|\x1b", receiver.wait().stderr)
    assert receiver.summary.seconds >= 1.5


def test_only_the_last_files_of_a_series_are_kept(host):
    receiver = host.receive(*CLOCK, "--switch-output", "--switch-max-files", "2")
    target = Target().call().wait_until_running()
    for count in range(1, 4):
        receiver.signal(signal.SIGUSR2)
        wait_until(lambda: len(receiver.written) == count, "a finished file")
    target.finish()
    receiver.wait()
    assert sorted(path.name for path in host.folder.glob("perf.data*")) == receiver.written[2:]


def test_a_silent_target_is_given_up(host):
    """The receiver's clock is set forward."""
    def set_clock(seconds):
        (host.folder / "next").write_text(f"+{seconds}\n")
        (host.folder / "next").rename(host.folder / "clock")

    set_clock(0)
    host.sanitized = False
    host.env |= {"LD_PRELOAD": FAKETIME, "FAKETIME_TIMESTAMP_FILE": "clock",
                 "FAKETIME_NO_CACHE": "1"}
    receiver = host.receive(*CLOCK, "--resume-timeout", "0.1")
    del host.env["LD_PRELOAD"]
    target = Target(heartbeat=False).call().wait_until_running()
    target.send_samples(10)
    target.wait_until_acked()

    # Its last frame may be read only after a step, and is then new.
    steps = itertools.count(31, 31)
    wait_until(lambda: set_clock(next(steps)) or not receiver.running(), "the end", interval=0.1)
    assert "fell silent" in receiver.wait(1).stderr and "cut short" in receiver.stderr
    assert len(host.data().samples()) == 10


def test_an_event_that_only_some_cpus_have(host):
    def open_on_the_first_cpu(payload):
        slots = target.reply(Type.OPEN, payload)
        if Attr.unpack(payload[wire.OPEN.size:][:64]).config != records.CPU_CLOCK:
            return slots
        return slots[:wire.SLOT.size + 8] + struct.pack("<II", errno.ENOENT, 0)

    receiver = host.receive("-e", "cpu-clock")
    target = Target(hooks={Type.OPEN: open_on_the_first_cpu})
    target.record()
    assert "cpu-clock does not exist on CPU 1; it is measured on" in receiver.wait().stderr
    assert len(host.data().samples(pid=machine.PID)) == 10
