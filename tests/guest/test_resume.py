# SPDX-License-Identifier: GPL-2.0
"""A link that fails loses and doubles nothing while the rings last."""

import signal
import subprocess
from pathlib import Path

import pytest

from harness import numbered
from harness.cutter import Cutter
from lab.shaping import Qdisc
from peers import wire
from vm.network import DEST, GUEST, HOST, TAP
from vm.wait import wait_until

ROOMY = ("-e", numbered.EVENT, "-m", "2048")


def emit_through_cuts(guest, host, cutter, cuts):
    """Return how many events each of two streams has."""
    made = 0
    cutter.cuts_left = cuts
    while before := cutter.cuts_left:
        guest.run(f"taskset 1 count -f {made} 2000 & taskset 2 count -s 1 -f {made} 2000; wait")
        made += 2000
        wait_until(lambda: cutter.cuts_left < before, "a cut")

    # A Ctrl-C gives up a link that is cut. This event can only come once the last cut is mended.
    guest.run(f"taskset 1 count -f {made} 1; taskset 2 count -s 1 -f {made} 1")
    wait_until(lambda: numbered.has_arrived(host.data(), made), "the resume")
    return made + 1


def check_exact(host, process, made):
    assert process.wait().summary.lost == 0
    assert numbered.streams(host.data()) == {0: list(range(made)), 1: list(range(made))}
    assert "resumed after" in process.stderr


@pytest.mark.all_kernels
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.mini
@pytest.mark.soak
@pytest.mark.boards
def test_cuts_when_the_target_dials(guest, host, cycles):
    with Cutter(HOST) as cutter:
        receiver = host.receive(*ROOMY)
        guest.insmod(f"dest={cutter.address}")
        made = emit_through_cuts(guest, host, cutter, cycles(10, 100))
        guest.rmmod()
        check_exact(host, receiver, made)


@pytest.mark.mini
@pytest.mark.soak
def test_cuts_when_the_host_dials(guest, host, cycles):
    host.run("keygen", "key")
    guest.put("/tmp/key", host.folder / "key")
    guest.insmod(f"listen={GUEST} keyfile=/tmp/key")
    with Cutter(GUEST, seed=2) as cutter:
        recorder = host.start("--remote", cutter.address, "--keyfile", "key", "record", *ROOMY)
        recorder.wait_until_recording()
        made = emit_through_cuts(guest, host, cutter, cycles(10, 100))
        recorder.signal(signal.SIGINT)
        check_exact(host, recorder, made)


def test_cuts_during_the_fetch_spoil_no_symbols(guest, host):
    host.use_empty_home()
    with Cutter(HOST, seed=3) as cutter:
        receiver = host.receive("-F", "199")
        guest.insmod(f"dest={cutter.address}")
        guest.run("spin 500")
        cutter.cuts_left = 10
        guest.rmmod()
        receiver.wait()
        assert cutter.cuts_left == 0
    assert "spin_loop" in {sample.symbol for sample in host.data().samples("spin")}


def out_of_order():
    """How many segments this namespace's TCP has had to hold back."""
    table = Path("/proc/thread-self/net/netstat").read_text()
    names, values, *_ = map(str.split, table.splitlines())
    return int(values[names.index("TCPOFOQueue")])


def test_loss_delay_and_reordering(guest, host, record):
    """netem goes by chance, so events are made until both faults have struck."""
    with record(*ROOMY, "--no-delay"):
        # Never two losses in a row, after which TCP would wait ever longer.
        netem = Qdisc(guest, "netem", "loss state 10% 100% delay 20ms reorder 25% 50%")
        made, before = 0, out_of_order()
        while made < 3000 or not netem.dropped() or out_of_order() == before:
            guest.run(f"taskset 1 count -f {made} 500 & taskset 2 count -s 1 -f {made} 500; wait")
            made += 500
            assert made < 50_000, "the faults do not strike"
    assert numbered.streams(host.data()) == {0: list(range(made)), 1: list(range(made))}


@pytest.mark.parametrize("writer", ["module", "kernel"])
def test_an_outage_that_outlasts_the_rings_is_counted(guest, host, record, writer):
    with record("-e", numbered.EVENT, "-m", "16", f"--writer={writer}") as receiver:
        guest.run("taskset 1 count 100")
        Path(f"/proc/sys/net/ipv6/conf/{TAP}/keep_addr_on_down").write_text("1")
        subprocess.run(["ip", "link", "set", TAP, "down"], check=True)
        try:
            guest.run("taskset 1 count -f 100 10000")
        finally:
            subprocess.run(["ip", "link", "set", TAP, "up"], check=True)
        guest.wait_until_drained(0)
        guest.run("taskset 1 count -f 10100 100")

    data = host.data()
    data.loss_expected = True
    numbers = numbered.streams(data)[0]
    assert numbers[:200] == list(range(200)) and numbers[-100:] == list(range(10100, 10200))
    assert len(numbers) + receiver.summary.lost == 10200 > len(numbers)


def test_the_target_gives_up_a_silent_link(guest, host):
    with Cutter(HOST) as cutter:
        host.receive("-e", numbered.EVENT, "--resume-timeout", "0.1")
        guest.insmod(f"dest={cutter.address}")
        cutter.silent = True
        guest.set_parameter("silence_ms", "8000")
        wait_until(lambda: any("did not come back" in line for line in guest.module_log()),
                   "the target to give up", interval=0.2)
    assert "events" not in guest.status()


def test_a_receiver_that_knows_nothing_of_a_cut_recording_gets_a_new_one(guest, host):
    first = host.receive("-e", numbered.EVENT)
    guest.insmod(DEST)
    first.signal(signal.SIGKILL)
    guest.wait_for_state("waiting to resume")
    second = host.receive("-e", numbered.EVENT).wait_until_recording()
    guest.run("count 100")
    guest.rmmod()
    second.wait()
    assert numbered.streams(host.data()) == {0: list(range(100))}


@pytest.mark.slow
def test_a_call_that_is_never_greeted_does_not_use_up_the_time_to_resume(guest, module):
    first = module.receive("patience_ms=120000", resume_ms=100_000)
    first.close()
    assert len(module.take_call().until_hangup()) == wire.HELLO.size
    second = module.accept()
    assert wire.HELLO.unpack(second.theirs)[-1] == first.id
