# SPDX-License-Identifier: GPL-2.0
"""What only the mini recorder has, or lacks. The marker `mini` gives it other tests."""

import contextlib
import errno
import fcntl
import re
import secrets
import signal
import socket
import termios

import pytest

from harness import numbered
from harness.kallsyms import KERNEL_WORK, Kallsyms
from harness.live import interrupt, lines
from harness.names import unnamed
from lab.perf import hottest
from harness.remote import Remote
from peers import wire
from peers.host import HostPeer, refusal
from peers.link import Link
from vm.network import DEST, GUEST
from vm.wait import TIMEOUT, wait_until

pytestmark = pytest.mark.mini(only=True)

CLOCK = ("-e", "cpu-clock", "-F", "499")
NUMBERED = ("-e", numbered.EVENT)
SPIN = ("spin_loop", "/guest/bin/spin")
CPU1 = "/sys/devices/system/cpu/cpu1/online"


@pytest.fixture
def remote(guest, host):
    return Remote(guest, host, "")


@pytest.mark.kernels("arm64")
def test_a_cross_build_records_with_names(guest, host, remote):
    kallsyms = Kallsyms(guest)
    guest.start_ready("exec spin")
    recorder = remote.begin("record", *CLOCK)
    guest.run(KERNEL_WORK)
    interrupt(recorder)
    assert hottest(host.data().samples("spin")) == SPIN
    kallsyms.check(host.data())


def test_its_options_choose_the_recording_or_fail_the_start(guest, host, record):
    with record(parameters=f"""events={numbered.EVENT} 'record="-c 10 --no-period"'""") as receiver:
        guest.run("taskset 1 count 100")
    assert receiver.summary.samples == 10

    host.receive()
    done = guest.insmod(f"{DEST} events=nonesuch", check=False)
    assert done.status == 1 and "rejected the recording" in done.stderr


@pytest.mark.parametrize("ending", ["END", "stdin", "INT"])
def test_once_serves_one_host_with_the_key_from_stdin(guest, ending):
    def dial(key):
        link = Link(socket.create_connection((GUEST, port), TIMEOUT), True, key)
        return HostPeer(links.enter_context(contextlib.closing(link)))

    key = secrets.token_bytes(32)
    guest.run("mkfifo /tmp/stdin")
    stdin = guest.start(f"exec > /tmp/stdin; echo {key.hex()}; exec sleep 900")
    job = guest.start(f"exec {guest.install_recorder()} once={GUEST}:0 < /tmp/stdin")
    port = int(re.fullmatch(r"port (\d+)\n", job.wait_for_output("\n"))[1])

    with contextlib.ExitStack() as links:
        with pytest.raises(ConnectionError):
            dial(bytes(32))
        peer = dial(key)
        assert wire.HELLO.unpack(peer.theirs)[3] == \
            wire.CAP_NAMES | wire.CAP_BLOCKED | wire.CAP_TASKS
        assert peer.grant() == wire.GRANT_PROBES
        assert refusal(dial(key).grant).errno == errno.EKEYEXPIRED
        peer.begin()
        if ending != "END":
            stdin.kill() if ending == "stdin" else job.signal(ending)
            peer.wait_for(lambda: peer.state[0] & wire.STATE_ENDING, "the end")
        peer.end()
        peer.close()
        job.wait()


def assert_hangs_up_gently(peer):
    """Input after the end of the stream would draw a reset from a socket that is closed."""
    def error():
        return sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def taken():
        assert not error()
        return fcntl.ioctl(sock, termios.TIOCOUTQ, bytes(4)) == bytes(4)

    sock = peer.link.sock
    assert sock.recv(1) == b""
    for _ in range(3):
        peer.link.send(wire.Type.ACK)
        wait_until(taken, "TCP's acknowledgement", interval=0.002)
    assert not error()


def test_a_last_frame_is_not_followed_by_a_reset(guest, module):
    module.listen()
    first, *_ = [module.dial() for _ in range(16)]
    extra = module.dial()
    assert refusal(extra.grant).errno == errno.EUSERS
    assert_hangs_up_gently(extra)
    assert first.grant() == wire.GRANT_PROBES

    first.begin()
    ending = guest.start_rmmod()
    first.wait_for(lambda: first.state[0] & wire.STATE_ENDING, "the end")
    first.end()
    assert_hangs_up_gently(first)
    first.close()
    ending.wait()


def test_what_it_cannot_do_is_explained(remote):
    assert "runs no commands" in remote.run("record", "true", status=1).stderr
    assert "has no markers" in remote.run("trace", status=1).stderr
    assert "(mini recorder)" in remote.run("status").stdout


def test_hidden_kernel_addresses_cost_only_the_kernels_names(guest, host, record):
    guest.run("echo 2 > /proc/sys/kernel/kptr_restrict")
    guest.defer("echo 0 > /proc/sys/kernel/kptr_restrict")
    with record(*CLOCK) as receiver:
        guest.run(f"{KERNEL_WORK}; spin 200")
    assert re.search("no symbols for the kernel: .*kptr_restrict to 1", receiver.stderr)

    data = host.data()
    data.kernel_symbols_expected = False
    assert hottest(data.samples("spin")) == SPIN
    for reader in data.by_each_perf():
        assert {sample.symbol for sample in reader.samples() if sample.ip >> 63} == {"[unknown]"}
    assert "kptr_restrict" in unnamed(receiver, "the kernel")[1]


def test_record_stat_and_trace_follow_one_process_until_it_ends(guest, host, remote):
    guest.run("mkfifo /tmp/go")
    parent = guest.start_ready("echo ready; read go < /tmp/go; count -s 1 10;"
                               "exec count -m -s 2 20")
    only = (*NUMBERED, "-p", str(parent.pid))
    recorder, tracer = remote.begin("record", *only), remote.begin("trace", *only)
    counter = remote.start("stat", "-x,", *only)
    wait_until(lambda: remote.run("status").stdout.count("state: recording") == 3, "all three")
    guest.run("count -s 9 50; echo > /tmp/go")

    recorder.wait()
    assert numbered.streams(host.data()) == {1: list(range(10)), 2: list(range(20))}
    assert tracer.wait().stdout.count(numbered.EVENT) == 30
    assert counter.wait().stderr.startswith("30,")


def test_the_threads_of_a_process_share_an_id_on_each_cpu(guest, host, remote):
    swarm = guest.start_ready("exec swarm 50 4")
    swarm.signal("STOP")
    recorder = remote.begin("record", *NUMBERED, "-p", str(swarm.pid))
    guest.run(f"kill -USR1 {swarm.pid}; kill -CONT {swarm.pid}")
    swarm.wait()
    recorder.wait()

    streams = numbered.streams(host.data())
    assert all(streams[thread] == [0, 1, 2] for thread in range(50))
    header = host.spawn("perf", "report", "--header-only").wait().stdout
    ids = re.search(rf"name = {numbered.EVENT}, , id = {{(.*?)}}", header)[1]
    assert len(ids.split(",")) == int(guest.run("nproc").stdout)


def test_a_lone_event_is_traced_at_once_and_probes_go_at_the_end(guest, remote):
    def probes():
        return guest.run("cat /sys/kernel/tracing/[ku]probe_events").stdout.splitlines()

    wrong = remote.run("trace", "-e", "kprobe:ksys_readahead x=%nonesuch", status=None)
    assert "Invalid register name" in wrong.stderr
    tracer = remote.begin("trace", "-e", "kprobe:ksys_readahead,uprobe:/guest/bin/count:main")
    assert len(probes()) == 2
    guest.run("count 1")
    wait_until(lambda: tracer.stdout.count("probe:") == 2, "both lines")
    guest.rmmod()
    assert not probes()
    tracer.wait()


def test_its_own_traffic_does_not_feed_a_trace(guest, remote):
    """After a burst of 32, there are 50 passes a second, of three sends each."""
    start = guest.uptime()
    tracer = remote.begin("trace", "-e", "net:net_dev_xmit,syscalls:sys_enter_sendmsg")
    lines(tracer, 450, "sys_enter_sendmsg")
    passes = interrupt(tracer).stdout.count("sys_enter_sendmsg") / 3
    assert passes < 32 + 100 * (guest.uptime() - start)


def test_a_groups_samples_and_losses_keep_their_ids_on_a_late_cpu(guest, host, record):
    guest.run(f"echo 0 > {CPU1}")
    guest.defer(f"echo 1 > {CPU1}")
    with record("-e", f"{{{numbered.EVENT},syscalls:sys_exit_readahead}}:S", "-c", "1",
                "--no-period", "-m", "16") as receiver:
        guest.run(f"echo 1 > {CPU1}")
        wait_until(lambda: "ring 1" in guest.status(), "the events on CPU 1")
        receiver.pause()
        guest.run("taskset 2 count 3000")
        receiver.resume()

    summary, data = receiver.summary, host.data()
    data.loss_expected = True
    assert summary.samples + summary.lost == 3000 > summary.samples
    events = data.script("-F", "event").split()
    assert events.count(f"{numbered.EVENT}:") == summary.samples
    assert events.count("syscalls:sys_exit_readahead:") == summary.samples - 1


def test_a_user_records_their_own_process(guest, host):
    paranoid = "/proc/sys/kernel/perf_event_paranoid"
    guest.defer(f"echo {guest.read(paranoid).strip()} > {paranoid}; rm /etc/passwd")
    guest.run(f"echo 2 > {paranoid}; echo user:x:1000:1000::/:/bin/sh > /etc/passwd")
    spin = guest.start_ready("exec su user -c 'exec /guest/bin/spin'")
    guest.start(f"exec su user -c 'while :; do {guest.install_recorder()} {DEST}; done'")

    assert "run it as root" in host.receive(*CLOCK).wait(1).stderr
    own = host.receive("-e", "cpu-clock:u", "-p", str(spin.pid)).wait_until_recording()
    guest.wait_for_cpu_time(spin.pid, ms=100)
    own.signal(signal.SIGINT)
    assert "no symbols for the kernel" in own.wait().stderr
    data = host.data()
    data.kernel_symbols_expected = False
    assert hottest(data.samples()) == SPIN
