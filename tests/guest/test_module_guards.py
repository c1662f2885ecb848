# SPDX-License-Identifier: GPL-2.0
"""What the module gives a peer, and what it refuses."""

import errno
import re
import secrets
import select

import pytest

from lab.elf import build_id, workload
from peers import records, wire
from peers.host import KEYFILE, HostPeer, refusal
from peers.records import Attr
from peers.wire import Hold, Type
from vm.wait import wait_until

pytestmark = pytest.mark.kernels("debug")

CLOCK = Attr(config=records.CPU_CLOCK, period=2_000_000, sample_type=records.TID | records.TIME)
SECRET = "root:$y$only-a-test:19000::::::\n"
TOUCH = wire.texts("touch", "/tmp/ran")


@pytest.fixture
def shadow(guest):
    guest.put("/etc/shadow", SECRET)
    guest.defer("rm /etc/shadow")


def logged(guest, words):
    return wait_until(lambda: [line for line in guest.module_log() if words in line], words)


def sample_a_while(peer):
    peer.open(CLOCK, cpus=(0, 1))
    peer.enable()
    peer.wait_for(lambda: any(peer.rings.values()), "samples")


def executable_map(guest, pid, path):
    """Its address and inode."""
    found = re.search(rf"^(\w+)-\w+ r-xp \w+ \S+ (\d+) +{path}$", guest.read(f"/proc/{pid}/maps"),
                      re.M)
    return int(found[1], 16), int(found[2])


@pytest.mark.all_kernels
def test_a_peer_written_from_the_header_can_record(guest, module):
    spin = guest.start_ready("exec spin").pid
    peer = module.receive("events=cpu-clock")
    assert peer.ask(Type.OPTIONS) == wire.texts("cpu-clock", "", "", "")
    text, page_size, cpus, grant, _, name, *_ = wire.INFO.unpack_from(peer.ask(Type.INFO))
    assert (page_size, cpus, grant, wire.text_of(name)) == (4096, 2, 0, "guest")
    assert guest.run("grep -m1 -w _stext /proc/kallsyms").stdout.startswith(f"{text:x}")
    assert peer.ask(Type.KALLSYMS, wire.VALUE.pack(text))[8:].startswith(b"%x " % text)
    assert peer.meta("sys/devices/system/cpu/online") == b"0-1\n"
    assert b"next_comm" in peer.meta("tracing/events/sched/sched_switch/format")
    assert b"software\n" in peer.ask(Type.META_LIST, wire.texts("sys/bus/event_source/devices"))

    serials = {wire.text_of(entry[-1]): entry[0]
               for entry in wire.MODULE.iter_unpack(peer.ask(Type.MODULES))}
    assert b" perfnet_os_walk\n" in peer.ask(Type.MODULE_SYMBOLS,
                                             wire.VALUE.pack(serials["perfnet"]))

    identity = bytes.fromhex(build_id(workload("spin")))
    assert [body for kind, body in records.split(peer.walk())
            if kind == records.MMAP2 and identity in body and b"/guest/bin/spin\0" in body]
    sample_a_while(peer)
    peer.wait_for(lambda: sum(map(len, peer.rings.values())) > 8192, "more samples")

    rmmod = guest.start_rmmod()
    peer.wait_for(lambda: peer.state[0] & wire.STATE_ENDING, "the end")
    peer.ask(Type.STOP)
    assert len(peer.ask(Type.COUNTS, wire.RANGE.pack(0, 1))) == 2 * wire.COUNT.size
    assert spin in {int.from_bytes(body[:4], "little") for ring in peer.rings.values()
                    for kind, body in records.split(ring) if kind == records.SAMPLE}
    handle = peer.hold(Hold.PATH, spin, build_id=identity, path="/guest/bin/spin")
    assert peer.read(handle) == workload("spin").read_bytes()
    assert peer.read(peer.hold(Hold.VDSO)).startswith(b"\x7fELF")
    peer.end()
    rmmod.wait()


@pytest.mark.all_kernels
def test_a_command_runs_with_the_key_and_allow_exec(guest, module):
    module.listen("allow_exec=1")
    peer = module.dial()
    assert peer.grant() == wire.GRANT_PROBES | wire.GRANT_EXEC
    peer.begin()
    peer.ask(Type.SPAWN, wire.texts("sh", "-c", 'echo "$0"; exit 3', "a; b"))
    peer.ask(Type.EXEC)
    peer.wait_for(lambda: peer.state[0] & wire.STATE_EXITED, "the exit")
    assert peer.state[1] == 3 << 8
    assert peer.ask(Type.OUTPUT, wire.POSITION.pack(1, 0)) == b"a; b\n"
    peer.end()


@pytest.mark.mini
def test_a_resume_sends_again_what_was_not_written(guest, module):
    module.listen()
    first = module.dial()
    first.acking = False
    first.begin(pages=256, resume_ms=600_000)
    sample_a_while(first)
    first.close()
    guest.wait_for_state("waiting to resume")

    second = module.dial(resume=first.id)
    second.ask(Type.RESUME, wire.positions(dict.fromkeys(first.rings, 0)))
    second.ask(Type.STOP)
    assert all(second.rings[ring].startswith(data) for ring, data in first.rings.items())
    second.end()


@pytest.mark.mini
def test_acks_of_bytes_never_sent_drop_the_peer(guest, module):
    peer = module.receive()
    for ack in (wire.positions({0: 1 << 40}), wire.positions({0: 2**64 - 8}),
                wire.positions({77: 0}), b"short"):
        sample_a_while(peer)
        peer.link.send(Type.ACK, ack)
        peer.link.until_hangup()
        peer = module.accept()
        assert refusal(peer.ask, Type.CLOCK).errno == errno.ESTALE
        peer.begin()
    assert logged(guest, "never sent")
    sample_a_while(peer)
    peer.end()


@pytest.mark.mini
def test_strangers_are_dropped_and_a_recording_goes_on(guest, module):
    module.listen()
    peer = module.dial()
    peer.begin()
    as_a_target = wire.HELLO.pack(wire.MAGIC, 1, wire.HELLO_KEYED, 0, b"", b"", b"")
    for junk in (b"GET / HTTP/1.1\r\n\r\n", secrets.token_bytes(4096), as_a_target):
        stranger = module.connect()
        stranger.write(junk)
        assert len(stranger.until_hangup()) <= wire.HELLO.size
    assert logged(guest, "does not speak")
    sample_a_while(peer)
    peer.end()


@pytest.mark.mini
def test_a_newer_host_is_served(module):
    module.listen()
    peer = HostPeer(module.connect(module.key), version=wire.VERSION + 7)
    peer.link.send(wire.FUTURE_REQUEST, b"skip me", wire.FRAME_OPTIONAL)
    assert peer.grant() == wire.GRANT_PROBES
    for kind in (0, wire.FUTURE_REQUEST, Type.REPLY, 0xffff):
        refused = refusal(peer.ask, kind, b"answer me")
        assert (refused.errno, str(kind) in refused.sentence) == (errno.EOPNOTSUPP, True)
    assert peer.ask(Type.INFO, flags=wire.FRAME_OPTIONAL)


@pytest.mark.mini
def test_malformed_requests_get_an_error_and_the_link_lives(module):
    module.listen("allow_exec=1")
    peer = module.dial()
    peer.begin()
    for kind in Type:
        if Type.ACK < kind < Type.REPLY and kind not in (Type.END, Type.STOP):
            for payload in (b"\xff", b"\xff" * 999):
                assert refusal(peer.ask, kind, payload).sentence, kind
    sample_a_while(peer)
    peer.end()


@pytest.mark.mini
def test_metadata_is_a_fixed_list(guest, module, shadow):
    peer = module.receive()
    cpu = "sys/devices/system/cpu/cpu0/topology"
    for path in ("/etc/shadow", "etc/shadow", "../etc/shadow", "proc/../etc/shadow",
                 "proc/1/root/etc/shadow", "proc/self/cwd/etc/shadow", "proc/1/environ",
                 "proc/kcore", f"{cpu}/../../../../../../etc/shadow", f"{cpu}/..",
                 "tracing/events/../../id", "tracing/trace", "sys/module/perfnet/parameters/dest",
                 "sys/bus/event_source/devices/software/subsystem/devices", "/etc", "proc/1", ""):
        for kind in (Type.META, Type.META_LIST):
            assert refusal(peer.ask, kind, wire.texts(path)).errno == errno.EPERM, path
    assert logged(guest, "not among the files served")
    peer.end()


@pytest.mark.mini
def test_a_path_serves_only_an_elf_file_with_the_named_build_id(guest, module, shadow):
    identity = bytes.fromhex(build_id(workload("spin")))
    guest.run("ln -s /etc/shadow /tmp/link; mkfifo /tmp/fifo")
    peer = module.receive()
    answers = {refusal(peer.hold, Hold.PATH, pid, build_id=named, path=path).args
               for path in ("/etc/shadow", "/tmp/link", "/guest/bin/../../etc/shadow",
                            "../../etc/shadow", "/proc/1/root/etc/shadow", "/tmp/fifo", "/dev/zero",
                            "/proc/kcore", "/etc", "/missing", "/guest/bin/count")
               for pid in (0, 1) for named in (b"", bytes(20), identity)}
    for named in (b"", identity[:1]):
        answers.add(refusal(peer.hold, Hold.PATH, build_id=named, path="/guest/bin/spin").args)
    # One answer for all, or it would tell which files exist.
    assert [number for number, _ in answers] == [errno.EACCES]
    assert refusal(peer.read, 1).errno == errno.EBADF
    peer.end()


@pytest.mark.mini
def test_no_other_kind_of_hold_serves_a_secret(guest, module, shadow):
    pid = guest.start_ready("exec spin").pid
    address, inode = executable_map(guest, pid, "/guest/bin/spin")
    secret_inode = int(guest.run("stat -c %i /etc/shadow").stdout)
    peer = module.receive()

    assert refusal(peer.hold, Hold.MAPPED, pid, address, secret_inode, path="/etc/shadow")
    mapped = peer.hold(Hold.MAPPED, pid, address, inode, path="/etc/shadow")
    assert peer.read(mapped) == workload("spin").read_bytes()
    assert peer.hold(Hold.AGAIN, address=mapped, path="/etc/shadow") == mapped
    assert refusal(peer.hold, Hold.AGAIN, address=mapped + 1, path="/etc/shadow")
    assert peer.read(peer.hold(Hold.VDSO, pid, path="/etc/shadow")).startswith(b"\x7fELF")
    assert refusal(peer.hold, len(Hold), pid, path="/etc/shadow").errno == errno.EBADMSG

    # A hard link needs the secret on the file system of /tmp.
    jit_map = f"/tmp/perf-{pid}.map"
    guest.put("/tmp/shadow", SECRET)
    for make in ("ln -s /etc/shadow $map", "ln /tmp/shadow $map", "mkfifo $map",
                 "cp /etc/shadow $map; chown 1000 $map"):
        guest.run(f"set -e; map={jit_map}; rm -f $map; {make}")
        assert refusal(peer.hold, Hold.JIT, pid, path="/etc/shadow"), make
    guest.put(jit_map, "1000 10 jitted\n")
    assert peer.read(peer.hold(Hold.JIT, pid, path="/etc/shadow")) == b"1000 10 jitted\n"
    peer.end()


@pytest.mark.mini
def test_a_keyless_receiver_gets_no_probe_and_no_command(guest, module):
    peer = module.receive("allow_exec=1")
    assert peer.grant() == 0
    for pmu in ("kprobe", "uprobe"):
        number = int(peer.meta(f"sys/bus/event_source/devices/{pmu}/type"))
        for attr in (Attr(number, 0, config1=4096), Attr(records.TYPE_HARDWARE, number << 32)):
            refused = refusal(peer.open, attr)
            assert (refused.errno, "probe" in refused.sentence) == (errno.EPERM, True)
    for kind, payload in ((Type.PROBE, wire.PROBE.pack(0, 0) + wire.texts("mine", "vfs_read")),
                          (Type.IDENTIFY, wire.texts("/guest/bin/spin")), (Type.SPAWN, TOUCH),
                          (Type.EXEC, b""), (Type.SIGNAL, wire.VALUE.pack(9))):
        refused = refusal(peer.ask, kind, payload)
        assert (refused.errno, "key" in refused.sentence) == (errno.EPERM, True)
    assert guest.read("/sys/kernel/tracing/kprobe_events") == ""
    assert guest.status()["events"] == "0"
    assert guest.run("ls /tmp").stdout == ""
    assert logged(guest, "probe")
    peer.end()


@pytest.mark.mini
def test_the_key_alone_runs_no_command_and_opens_no_strange_attr(guest, module):
    module.listen()
    peer = module.dial()
    peer.begin()
    assert "allow_exec" in refusal(peer.ask, Type.SPAWN, TOUCH).sentence
    assert "allow_exec" in refusal(peer.ask, Type.EXEC).sentence
    assert guest.set_parameter("allow_exec", "1", check=False).status
    assert "sigtrap" in refusal(peer.open, Attr(flags=records.DISABLED | records.SIGTRAP)).sentence
    for attr in (Attr(flags=records.DISABLED | 1 << 63), Attr(sample_type=1 << 62)):
        assert refusal(peer.open, attr).errno == errno.EPERM
    assert guest.status()["events"] == "0"
    assert "ran" not in guest.run("ls /tmp").stdout
    assert logged(guest, "allow_exec")
    peer.end()


def frames_that_run_a_command(link):
    begin = wire.BEGIN.pack(secrets.token_bytes(16), 0, 0, 0, 0, 0)
    return link.frame(Type.BEGIN, begin) + link.frame(Type.SPAWN, TOUCH) + link.frame(Type.EXEC)


def assert_nothing_ran(guest):
    wait_until(lambda: "link" not in guest.status(), "the links to end")
    assert "ran" not in guest.run("ls /tmp").stdout


@pytest.mark.mini
def test_a_host_without_the_key_gets_only_a_hello(guest, module):
    module.listen("allow_exec=1")
    keyless = module.connect()
    keyless.write(keyless.hello() + frames_that_run_a_command(keyless))
    assert len(keyless.until_hangup()) <= wire.HELLO.size
    assert logged(guest, "has no key")

    with pytest.raises(ConnectionError):
        HostPeer(module.connect(secrets.token_bytes(32)))
    assert logged(guest, "did not prove the key")
    assert_nothing_ran(guest)


@pytest.mark.mini
def test_a_replayed_greeting_is_refused(guest, module):
    module.listen("allow_exec=1")
    honest = module.dial()
    honest.stop_heartbeat()
    overheard = honest.link.greeting + frames_that_run_a_command(honest.link)
    honest.close()

    replay = module.connect()
    replay.write(overheard)
    assert len(replay.until_hangup()) <= wire.HELLO.size
    assert logged(guest, "did not prove the key")
    assert_nothing_ran(guest)


def flipped(frame, offset):
    changed = bytearray(frame)
    changed[offset] ^= 1
    return bytes(changed)


@pytest.mark.mini
def test_an_altered_or_replayed_frame_ends_the_link(guest, module):
    module.listen("allow_exec=1")
    tamperings = {
        "flags": lambda spawn, go: spawn + flipped(go, 6),
        "payload": lambda spawn, go: flipped(spawn, wire.FRAME.size + len(TOUCH) - 2) + go,
        "sequence": lambda spawn, go: spawn + flipped(go, -wire.SEAL.size),
        "mac": lambda spawn, go: spawn + flipped(go, -1),
        "replayed": lambda spawn, go: spawn + spawn + go,
        "reordered": lambda spawn, go: go + spawn,
    }
    for tamper in tamperings.values():
        peer = module.dial()
        peer.stop_heartbeat()
        peer.begin()
        peer.link.write(tamper(peer.link.frame(Type.SPAWN, TOUCH), peer.link.frame(Type.EXEC)))
        peer.link.until_hangup()
    assert logged(guest, "altered or replayed")
    assert_nothing_ran(guest)
    assert guest.run("ls /tmp").stdout == "perfnet.key\n"


@pytest.mark.mini
def test_refusals_cannot_flood_the_log(guest, module):
    module.listen()
    start = guest.uptime()
    for _ in range(100):
        stranger = module.connect()
        stranger.write(stranger.hello())
        stranger.until_hangup()
    # The kernel's default: ten lines in five seconds.
    allowed = 10 * ((guest.uptime() - start) // 5 + 1)
    assert 0 < len(logged(guest, "has no key")) <= min(allowed, 99)


def unreclaimable_kb(guest):
    meminfo = guest.read("/proc/meminfo")
    return sum(int(re.search(rf"{name}: +(\d+)", meminfo)[1])
               for name in ("SUnreclaim", "KernelStack", "VmallocUsed"))


# KASAN holds freed memory back, which would hide the figure.
@pytest.mark.kernels("6.12")
@pytest.mark.mini
def test_idle_connections_cost_little_and_keep_no_host_out(guest, module):
    module.listen()
    module.dial().close()
    before = unreclaimable_kb(guest)
    crowd = [module.connect() for _ in range(200)]
    crowd[-1].read(wire.HELLO.size)
    assert unreclaimable_kb(guest) - before < 2048
    assert int(guest.run("grep -c ':1CCD .* 01 ' /proc/net/tcp", check=False).stdout) <= 32

    crowd += [module.connect() for _ in range(200)]
    assert module.dial().grant() == wire.GRANT_PROBES
    hangups = select.poll()
    for link in crowd:
        hangups.register(link.sock, select.POLLRDHUP)
    wait_until(lambda: len(hangups.poll(0)) >= len(crowd) - 32, "the crowd to be dropped")


def test_the_key_shows_nowhere(guest, module):
    module.listen()
    peer = module.dial()
    peer.begin()
    # Someone takes the parameter for the key itself.
    guest.put("/tmp/mistake", module.key.hex())
    assert guest.run("cat /tmp/mistake > /sys/module/perfnet/parameters/keyfile",
                     check=False).status
    guest.run("cat /proc/perfnet /proc/modules /proc/keys /proc/crypto /proc/[0-9]*/cmdline "
              "$(find /sys/module/perfnet -type f) > /tmp/shown; dmesg >> /tmp/shown")
    shown = guest.get("/tmp/shown") + peer.ask(Type.STATUS) + peer.ask(Type.OPTIONS)
    assert KEYFILE.encode() in shown
    assert module.key[:8] not in shown
    assert module.key[:8].hex().encode() not in shown.lower()
    assert refusal(peer.hold, Hold.PATH, path=KEYFILE).errno == errno.EACCES
    peer.end()


@pytest.mark.kernels("6.12")
@pytest.mark.mini
def test_a_caller_that_never_greets_is_dropped(module):
    module.listen("patience_ms=100")
    assert len(module.connect().until_hangup()) == wire.HELLO.size


def test_no_recording_begins_while_the_module_unloads(guest, module):
    module.listen()
    first = module.dial()
    first.begin()
    rmmod = guest.start_rmmod()
    first.wait_for(lambda: first.state[0] & wire.STATE_ENDING, "the end")

    late = module.dial()
    assert b"state: ending" in late.ask(Type.STATUS)
    assert refusal(late.begin).sentence == "the module is being unloaded"
    first.end()
    rmmod.wait()
