# SPDX-License-Identifier: GPL-2.0
"""The module's one-time grant, with a host of our own."""

import errno
import secrets
import socket

import pytest

from peers import wire
from peers.host import HostPeer, refusal
from peers.link import Link
from peers.wire import Type
from vm.network import GUEST
from vm.wait import TIMEOUT, wait_until

pytestmark = [pytest.mark.kernels("debug"), pytest.mark.all_kernels]

ONCE = "/proc/perfnet-once"
PROBES = 1
ENDING = 1


class Grant:
    """Its holder ends when the grant does."""

    def __init__(self, guest):
        self.key = secrets.token_bytes(32)
        guest.put("/tmp/line", f"{GUEST}:0 {self.key.hex()}\n")
        self.holder = guest.start(f"exec 7<> {ONCE}; dd if=/tmp/line >&7; exec dd bs=3 <&7")
        self.port = int(self.holder.wait_for_output("\n").removeprefix("port "))

    def dial(self, key=None, resume=wire.NO_ID):
        sock = socket.create_connection((GUEST, self.port), TIMEOUT)
        return HostPeer(Link(sock, True, key or self.key), resume)


@pytest.fixture
def module(guest, module):
    """pytest finds the guest only through this fixture, and not the one that it overrides."""
    module.listen("allow_exec=1")
    return module


def test_a_grant_lets_one_host_in_and_ends_with_it(guest, module):
    grant = Grant(guest)
    with pytest.raises(ConnectionError):
        grant.dial(module.key)
    with pytest.raises(ConnectionError):
        HostPeer(module.connect(grant.key))

    peer = grant.dial()
    assert peer.grant() == PROBES
    peer.begin(resume_ms=60_000)
    assert refusal(peer.ask, Type.SPAWN, wire.texts("true")).errno == errno.EPERM
    assert refusal(grant.dial().answer).errno == errno.EKEYEXPIRED

    shown = guest.run("cat /proc/perfnet /sys/module/perfnet/parameters/*").stdout
    assert f"once: {GUEST}:{grant.port}" in shown
    assert grant.key.hex()[:16] not in shown + guest.log()

    # Only its own key takes the recording up again.
    peer.close()
    assert refusal(module.dial(peer.id).ask, Type.RESUME).errno == errno.ESTALE
    again = grant.dial(resume=peer.id)
    again.ask(Type.RESUME)
    again.end()
    again.close()
    grant.holder.wait()
    with pytest.raises(ConnectionRefusedError):
        grant.dial()
    assert module.dial().grant() > PROBES


def test_closing_the_file_ends_its_recording_and_no_other(guest, module):
    other = module.dial()
    other.begin()
    grant = Grant(guest)
    peer = grant.dial()
    peer.begin(resume_ms=60_000)
    assert guest.run("rmmod perfnet", check=False).status

    grant.holder.signal("KILL")
    peer.wait_for(lambda: peer.state[0] & ENDING, "the request to end")
    with pytest.raises(ConnectionRefusedError):
        grant.dial()

    # The host does not finish, and is given up.
    guest.set_parameter("patience_ms", "100")
    grant.holder.wait(check=False)
    wait_until(lambda: guest.read("/proc/perfnet").count("link:") == 1, "the session's end")
    other.ask(Type.CLOCK)
    assert not other.state[0] & ENDING
    peer.close()


def test_bad_grants_are_refused_and_not_logged(guest, module):
    key = secrets.token_hex(32)
    for line in (key, f"{key} {GUEST}", f"{GUEST}:0 {key}0", f"{GUEST} {key}", f"{GUEST}:0 " * 30):
        assert guest.run(f"echo {line} > {ONCE}", check=False).status, line
    twice = guest.run(f"exec > {ONCE}; echo {GUEST}:0 {key} && ! echo {GUEST}:0 {key}")
    assert "busy" in twice.stderr
    assert guest.run(f"unshare -pf sh -c ': < {ONCE}'", check=False).status
    assert key[:16] not in guest.log() + guest.read("/proc/perfnet")
    assert "once:" not in guest.read("/proc/perfnet")


def test_steering_a_transient_module_makes_it_stay(guest):
    guest.insmod("transient=1")
    assert guest.read("/sys/module/perfnet/parameters/transient") == "Y\n"
    guest.set_parameter("freq", "99")
    assert guest.read("/sys/module/perfnet/parameters/transient") == "N\n"
