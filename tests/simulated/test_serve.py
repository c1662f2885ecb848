# SPDX-License-Identifier: GPL-2.0
"""receive --serve takes many targets at once, and none holds up another."""

import contextlib
import os
import resource
import secrets
import signal

import pytest

from harness.serve import serve, served, simulated, spins, stop, workers_of
from peers import wire
from peers.target import Target, connect
from peers.wire import Type
from vm.wait import wait_until

MAX_TARGETS = 1024
MAX_CALLERS = 512


def test_each_recording_gets_a_file_and_the_cache_is_shared(host):
    server = serve(host)
    first, second = simulated("one").record(3), simulated("two").record(5)
    stop(server)
    assert served(host) == {"one.data": 3, "two.data": 5}
    assert Type.KALLSYMS in first.asked and Type.KALLSYMS not in second.asked
    # Enough to see that it is the same program.
    assert 5 * second.bytes_read < first.bytes_read


def test_targets_of_one_name_get_files_of_their_own(host):
    server = serve(host)
    targets = [simulated().call() for _ in range(5)]
    for number, target in enumerate(targets):
        target.wait_until_running().send_samples(1 + number)
    # Ctrl-C ends every recording as a whole one.
    stop(server)
    assert sorted(spins(host, path) for path in (host.folder / "served").iterdir()) == [
        1, 2, 3, 4, 5]
    assert [target.verdict for target in targets] == [""] * 5


def test_a_host_name_stays_inside_the_folder(host):
    server = serve(host)
    for name in ("../up", "", "-rf", ".hidden a\n"):
        simulated(name).record(1)
    stop(server)
    assert set(served(host)) == {"_._up.data", "_.data", "_rf.data", "_hidden_a_x0a.data"}
    assert set(host.folder.iterdir()) == {host.home, host.folder / "served"}


def test_a_cut_link_resumes_into_its_own_file(host):
    key = secrets.token_bytes(32)
    (host.folder / "key").write_text(key.hex())
    server = serve(host, "--keyfile", "key")
    targets = [simulated(name, key=key).call().wait_until_running() for name in "ab"]
    for _ in range(3):
        for number, target in enumerate(targets):
            target.send_samples(1 + number)
            target.cut_and_resume()
    stop(server)
    assert served(host) == {"a.data": 3, "b.data": 6}


def test_slow_and_broken_targets_hold_up_no_other(host):
    server = serve(host)
    with contextlib.closing(connect()) as mumbler:
        mumbler.write(wire.MAGIC)
        mute = simulated("mute", hooks={Type.INFO: lambda _: None}).call()
        rejected = Target("rejected", options=("", "", "", "-o planted")).call()
        broken, halting = (simulated(name).call().wait_until_running()
                           for name in ("broken", "halting"))
        broken.send_samples(2)
        broken.link.send(wire.FUTURE_NOTICE)
        halting.send_samples(3)
        assert simulated("healthy").record(4).verdict == ""

    rejected.wait_until_ended()
    assert "-o" in rejected.verdict and mute.asked == [Type.INFO]
    assert "broke the protocol" in stop(server).stderr
    assert served(host, lambda host, path: len(host.data(path).samples())) == {
        "broken.data": 2, "halting.data": 3, "healthy.data": 4}


def test_a_process_that_dies_takes_only_its_own_recording(host):
    server = serve(host)
    doomed = simulated("doomed").call().wait_until_running()
    doomed.send_samples(2)
    doomed.wait_until_acked()
    os.kill(*workers_of(server), signal.SIGKILL)
    wait_until(lambda: "127.0.0.1: its process died of signal 9" in server.stderr, "the notice")
    simulated("later").record(3)
    stop(server)
    host.run("repair", *(host.folder / "served").glob("doomed*"))
    assert served(host) == {"doomed.data": 2, "later.data": 3}


def test_recordings_are_finished_when_the_server_is_killed(host):
    server = serve(host)
    target = simulated().call().wait_until_running()
    target.send_samples(2)
    server.signal(signal.SIGKILL)
    wait_until(lambda: "wrote" in server.stderr, "the file")
    assert served(host) == {"simulated.data": 2}


def test_a_folder_that_cannot_be_made_is_named(host):
    (host.folder / "served").touch()
    assert "cannot write in served" in host.run("receive", "--serve", "served", status=1).stderr


@pytest.fixture
def links():
    """A list of links that are closed after the test, and descriptors enough for it."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    opened = []
    yield opened
    for link in opened:
        link.close()


def test_the_oldest_of_too_many_callers_makes_room(host, links):
    server = serve(host)
    for _ in range(MAX_CALLERS):
        links.append(connect())
        links[-1].read(wire.HELLO.size)
    assert simulated().record(1).verdict == ""
    assert links[0].until_hangup() == b""
    assert "did not greet in time" not in stop(server).stderr


def test_the_number_of_targets(host, links):
    def first_frame():
        links.append(connect())
        links[-1].greet(links[-1].hello())
        if len(links) % 128 == 0:
            for link in links:
                link.send(Type.ROUND, wire.VALUE.pack(0))
        return links[-1].receive()

    host.sanitized = False
    server = serve(host)
    assert {first_frame()[0] for _ in range(MAX_TARGETS)} == {Type.INFO}
    for _ in range(2):
        kind, why = first_frame()
        assert kind == Type.END and f"limit of {MAX_TARGETS} targets" in wire.text_of(why)

    links[0].close()
    wait_until(lambda: len(workers_of(server)) < MAX_TARGETS, "a free place")
    assert simulated().record(1).verdict == ""
    assert stop(server).stderr.count("turned 127.0.0.1 away") == 1
