# SPDX-License-Identifier: GPL-2.0
"""Loading and unloading over a slow link. tests/unit/test_core_slow_link.py has the timing."""

import os

import pytest

from harness import names
from lab.perf import hottest
from lab.shaping import Qdisc
from vm.network import DEST

WMEM = "/proc/sys/net/ipv4/tcp_wmem"
DEFAULT_PATIENCE = "patience_ms=5000"


def slow_down(guest, rate):
    """With a socket buffer that takes seconds to drain."""
    guest.defer(f"echo '{guest.read(WMEM).strip()}' > {WMEM}")
    guest.run(f"echo 4096 4194304 4194304 > {WMEM}")
    Qdisc(guest, "tbf", f"rate {rate} burst 4k limit 64k")


@pytest.mark.mini(slow=True)
def test_unloading_waits_for_a_program_that_is_still_on_its_way(guest, host, record):
    program = names.link(host, "large")
    program.write_bytes(program.read_bytes() + os.urandom(400_000))
    guest.put("/tmp/large", program)
    # This fetches the kernel's symbols, which would take a minute.
    with record(*names.USER_CLOCK):
        guest.run("spin 100")
    with record(*names.USER_CLOCK, parameters=DEFAULT_PATIENCE):
        guest.run("/tmp/large 300")
        slow_down(guest, "1mbit")
    assert hottest(host.data().samples("large")) == ("large_loop", "/tmp/large")


@pytest.mark.slow
def test_insmod_waits_while_long_replies_are_on_their_way(guest, host):
    guest.start_ready("exec crowd 1 1500").signal("STOP")
    slow_down(guest, "100kbit")
    host.receive(*names.USER_CLOCK, "-B")
    guest.insmod(f"{DEST} {DEFAULT_PATIENCE}")
    assert guest.status()["state"] == "recording" and not guest.module_log()


def test_a_signal_to_rmmod_gives_the_host_up(guest, host):
    receiver = host.receive(*names.USER_CLOCK)
    guest.insmod(f"{DEST} patience_ms=120000")
    receiver.pause()
    rmmod = guest.start("exec rmmod perfnet")
    guest.wait_for_state("ending")
    rmmod.signal("TERM")
    rmmod.wait(check=False)
    assert guest.module_log()[-1].endswith("cut short: the wait for the host was interrupted")
    guest.run("test ! -e /sys/module/perfnet")
