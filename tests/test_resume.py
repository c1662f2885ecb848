# SPDX-License-Identifier: GPL-2.0
"""A link that fails loses and doubles nothing while the rings last."""

import signal
import subprocess
from pathlib import Path

import pytest

from harness import numbered
from harness.cutter import Cutter
from vm.initramfs import find_program
from vm.network import DEST, GUEST, HOST, TAP
from vm.wait import wait_until

ROOMY = ("-e", numbered.EVENT, "-m", "2048")


def emit_through_cuts(guest, cutter, cuts):
    """Return how many events each of two streams has."""
    made = 0
    cutter.cuts_left = cuts
    while cutter.cuts_left:
        before = cutter.cuts_left
        guest.run(f"taskset 1 count -f {made} 2000 & taskset 2 count -s 1 -f {made} 2000; wait")
        made += 2000
        wait_until(lambda: cutter.cuts_left < before, "a cut")
    return made


def check_exact(host, process, made):
    assert process.wait().summary.lost == 0
    assert numbered.streams(host.data()) == {0: list(range(made)), 1: list(range(made))}
    assert "resumed after" in process.stderr


@pytest.mark.all_kernels
def test_a_hundred_cuts_when_the_target_dials(guest, host):
    with Cutter(HOST) as cutter:
        receiver = host.receive(*ROOMY)
        guest.insmod(f"dest={cutter.address}")
        made = emit_through_cuts(guest, cutter, 100 if guest.kernel.name == "6.12" else 20)
        guest.rmmod()
        check_exact(host, receiver, made)


def test_a_hundred_cuts_when_the_host_dials(guest, host):
    host.run("keygen", "key")
    guest.put("/tmp/key", host.folder / "key")
    guest.insmod(f"listen={GUEST} keyfile=/tmp/key")
    with Cutter(GUEST, seed=2) as cutter:
        recorder = host.start("--remote", cutter.address, "--keyfile", "key", "record", *ROOMY)
        wait_until(lambda: "Ctrl-C" in recorder.stderr, "the recording")
        made = emit_through_cuts(guest, cutter, 100)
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


def test_loss_delay_and_reordering(guest, host, record):
    guest.modprobe("sch_netem")
    tc = guest.install_program(find_program("tc"))
    with record(*ROOMY) as receiver:
        guest.run(f"{tc} qdisc add dev eth0 root netem loss 3% delay 50ms reorder 25% 50%")
        guest.defer(f"{tc} qdisc del dev eth0 root")
        guest.run("taskset 1 count 3000 & taskset 2 count -s 1 3000; wait")
        receiver.signal(signal.SIGINT)
        receiver.wait()
        assert "dropped 0," not in guest.run(f"{tc} -s qdisc show dev eth0").stdout
    assert numbered.streams(host.data()) == {0: list(range(3000)), 1: list(range(3000))}


def test_an_outage_that_outlasts_the_rings_is_counted(guest, host, record):
    with record("-e", numbered.EVENT, "-m", "16") as receiver:
        guest.run("taskset 1 count 100")
        Path(f"/proc/sys/net/ipv6/conf/{TAP}/keep_addr_on_down").write_text("1")
        subprocess.run(["ip", "link", "set", TAP, "down"], check=True)
        try:
            guest.run("taskset 1 count -f 100 10000; sleep 2")
        finally:
            subprocess.run(["ip", "link", "set", TAP, "up"], check=True)
        wait_until(lambda: guest.status()["ring 0"].startswith("0"), "the ring to drain",
                   interval=0.2)
        guest.run("taskset 1 count -f 10100 100")

    data = host.data()
    data.loss_expected = True
    numbers = numbered.streams(data)[0]
    assert numbers[:200] == list(range(200)) and numbers[-100:] == list(range(10100, 10200))
    assert len(numbers) + receiver.summary.lost == 10200 > len(numbers)


def test_both_sides_give_up_a_silent_link(guest, host):
    with Cutter(HOST) as cutter:
        receiver = host.receive("-e", numbered.EVENT, "--no-delay", "--resume-timeout", "2")
        guest.insmod(f"dest={cutter.address}")
        guest.run("count -f 7 1")
        wait_until(lambda: numbered.has_arrived(host.data(), 7), "the event")
        cutter.silent = True
        receiver.wait(1)
        wait_until(lambda: any("did not come back" in line for line in guest.module_log()),
                   "the target to give up", interval=0.5)
    assert "fell silent" in receiver.stderr and "cut short" in receiver.stderr
    assert numbered.streams(host.data()) == {0: [7]}
    assert "events" not in guest.status()


def test_a_receiver_that_knows_nothing_of_a_cut_recording_gets_a_new_one(guest, host):
    first = host.receive("-e", numbered.EVENT)
    guest.insmod(DEST)
    first.signal(signal.SIGKILL)
    guest.wait_for_state("waiting to resume")
    second = host.receive("-e", numbered.EVENT)
    wait_until(lambda: "Ctrl-C" in second.stderr, "the new recording", timeout=40)
    guest.run("count 100")
    guest.rmmod()
    second.wait()
    assert numbered.streams(host.data()) == {0: list(range(100))}
