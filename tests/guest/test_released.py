# SPDX-License-Identifier: GPL-2.0
"""The released module, mini recorder, host and cache with today's, built from the git history."""

import subprocess

import pytest

from harness import numbered
from harness.burner import assert_burned_in, burn, load_burner
from harness.cutter import Cutter
from harness.exports import by_perf_report, by_self, export_folded
from harness.live import interrupt
from harness.names import UNKNOWN, USER_CLOCK, generated_names, hot_names, link, split, unnamed
from harness.remote import Remote
from harness.stacks import CLOCK, UNWIND, assert_sorter_is_whole
from harness.waits import SLEEPING, time_by_kind, waits
from lab.recorders import KernelModule, MiniRecorder
from vm import build
from vm.network import DEST, HOST, PORT
from vm.paths import BUILD, SOURCE
from vm.wait import wait_until

# Version 1 of the wire protocol, the key file, the symbol cache and perf.data.
RELEASE = "6aa164f"

# A tree with no history can still pass "make test". "make test-all" fails there.
HAS_HISTORY = subprocess.call(f"git cat-file -e {RELEASE}", shell=True, cwd=SOURCE,
                              stderr=subprocess.DEVNULL) == 0
pytestmark = [] if HAS_HISTORY else pytest.mark.slow


def released(*goal):
    folder = BUILD / "released" / RELEASE
    with build.locked("released"):
        folder.mkdir(parents=True, exist_ok=True)
        tree = subprocess.check_output(["git", "-C", SOURCE, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", folder], input=tree, check=True)
        build.make("-C", str(folder), "BUILD=build", *goal)
    return folder / "build"


# These have no patience_ms=, and give up on a slow host. So it is the host that ends a recording.
class ReleasedModule(KernelModule):
    patient = ""
    clean_up = "[ ! -d /sys/module/perfnet ] || rmmod perfnet"

    def install(self, guest):
        folder = released("module", f"KDIR={guest.kernel.kdir}")
        return guest.install("/guest/modules/released.ko", folder / "perfnet.ko")


class ReleasedMini(MiniRecorder):
    patient = ""

    def install(self, guest):
        super().install(guest)
        return guest.install("/guest/bin/released-mini", released("mini") / "perfnet-mini")


each_released_recorder = pytest.mark.parametrize("recorder", [ReleasedModule, ReleasedMini])


def receive_with_released_host(host, *options):
    receiver = host.spawn(released("userspace") / "perfnet", "receive", *options)
    receiver.wait_until_listening(PORT)
    return receiver


@each_released_recorder
def test_todays_host_gets_the_symbols_from_a_released_recorder(guest, host, recorder):
    guest.recorder = recorder()
    host.use_empty_home()
    stripped, debug = split(link(host, "app"), "link")
    guest.put("/tmp/app", stripped)
    guest.put("/tmp/app.debug", debug)
    receiver = host.receive(*USER_CLOCK, "-g")
    guest.insmod(DEST)
    receiver.wait_until_recording()
    guest.run("/tmp/app 100; spin 100; runtime as=mapped map=mapped run=100")
    guest.run("runtime dump as=dumped load=dumped run=100")
    interrupt(receiver)

    names = hot_names(host.data())
    assert (names["app"], names["spin"]) == ("app_loop", "spin_loop")
    assert generated_names(host.data()) == {"mapped": {"mapped"}, "dumped": {UNKNOWN}}
    assert "too old to serve a jitdump" in unnamed(receiver, r"/perfnet/perf-\d+\.map")[1]


@each_released_recorder
def test_todays_host_unwinds_the_dumps_of_a_released_recorder(guest, host, recorder):
    guest.recorder = recorder()
    host.use_empty_home()
    receiver = host.receive(*CLOCK, *UNWIND)
    guest.insmod(DEST)
    receiver.wait_until_recording()
    guest.run("sorter 300")
    assert interrupt(receiver).stderr.count("the mini recorder or an older module") == 1
    assert_sorter_is_whole(host.data())


@each_released_recorder
def test_a_released_recorder_gives_waits_and_lists_the_blocked_with_no_stack(guest, host, recorder):
    guest.recorder = recorder()
    receiver = host.receive(*CLOCK, "--off-cpu")
    guest.insmod(DEST)
    receiver.wait_until_recording()
    guest.run("waits 3")
    assert interrupt(receiver).stderr.count("will have no stack") == 1
    found = waits(host.data())
    assert time_by_kind(found, "in_sleep")[SLEEPING] > 100e6
    assert [wait.stack for wait in found if wait.comm == "oom_reaper"] == [[]]


@pytest.mark.parametrize("mode", ["fp", "dwarf"])
def test_a_file_of_the_released_host_is_exported(guest, host, mode):
    host.use_empty_home()
    receiver = receive_with_released_host(host, "-e", "cpu-clock", "-F", "99", "--call-graph", mode)
    guest.insmod(DEST)
    guest.run("spin 300; dd if=/dev/zero of=/dev/null count=20000")
    guest.rmmod()
    receiver.wait()
    stacks = export_folded(host)
    assert by_self(stacks) == by_perf_report(host.data())
    assert any(stack[-3:] == ("main", "spin_outer", "spin_loop") for stack in stacks)


@each_released_recorder
def test_todays_host_resumes_with_a_released_recorder(guest, host, recorder):
    guest.recorder = recorder()
    with Cutter(HOST) as cutter:
        receiver = host.receive("-e", numbered.EVENT, "-m", "2048")
        guest.insmod(f"dest={cutter.address}")
        receiver.wait_until_recording()
        cutter.cuts_left, made = 1, 4000
        guest.run(f"count {made}")
        wait_until(lambda: not cutter.cuts_left, "a cut")
        guest.run(f"count -f {made} 1")
        wait_until(lambda: numbered.has_arrived(host.data(), made), "the resume")
        interrupt(receiver)
    assert receiver.summary.lost == 0 and "resumed after" in receiver.stderr
    assert numbered.streams(host.data()) == {0: list(range(made + 1))}


@each_released_recorder
def test_todays_host_drives_a_released_recorder(guest, host, recorder):
    guest.recorder = recorder()
    remote = Remote(guest, host, "")
    guest.run("mkfifo /tmp/go")
    process = guest.start_ready("echo ready; read go < /tmp/go; exec count 20")
    only = ("-e", numbered.EVENT, "-p", str(process.pid))
    recording, counter = remote.begin("record", *only), remote.start("stat", "-x,", *only)
    tracer = remote.begin("trace", "-e", "kprobe:ksys_readahead")
    wait_until(lambda: remote.run("status").stdout.count("state: recording") == 3, "all three")
    guest.run("echo > /tmp/go")

    recording.wait()
    assert numbered.streams(host.data()) == {0: list(range(20))}
    assert counter.wait().stderr.startswith("20,")
    assert interrupt(tracer).stdout.count("probe:ksys_readahead") == 20


@each_released_recorder
def test_a_released_recorder_serves_new_options_or_is_named_as_the_cause(guest, host, recorder):
    guest.recorder = recorder()
    remote = Remote(guest, host, "")
    recording = remote.begin("record", "-z", "-e", numbered.EVENT, "--comm", "count")
    guest.run("count 20; cp /guest/bin/count /tmp/other; /tmp/other -s 9 20")
    interrupt(recording)
    assert numbered.streams(host.data()) == {0: list(range(20))}
    assert "S0-D0-C1" in remote.run("stat", "-a", "--per-core", "sleep", "0.1").stderr
    for options in ("record -u root", "record -D 1-2,3-4", "stat --per-thread -p 1"):
        assert "too old" in remote.run(*options.split(), "sleep", "0.1", status=1).stderr


def test_a_released_modules_command_ends_when_nobody_reads_it(guest, host):
    guest.recorder = ReleasedModule()
    recorder, reader = Remote(guest, host).pipe("head -1", "record", "-e", numbered.EVENT, "sh",
                                                "-c", "count 3 > /dev/null; exec yes")
    assert recorder.wait(141).summary.samples == 3 and reader.wait().stdout == "y\n"


@pytest.mark.mini(only=True)
@pytest.mark.slow
def test_the_released_host_serves_todays_mini_recorder(guest, host):
    host.use_empty_home()
    receiver = receive_with_released_host(host, "-F", "499")
    guest.insmod(DEST)
    guest.run("spin 100")
    guest.rmmod()
    receiver.wait()
    assert hot_names(host.data())["spin"] == "spin_loop"


@pytest.mark.slow
def test_the_released_host_serves_todays_module_and_its_cache_is_mended(guest, host, record):
    host.use_empty_home()
    receiver = receive_with_released_host(host, "-F", "499", "-o", "old.data")
    guest.insmod(DEST)
    pids = []
    for _ in range(2):
        load_burner(guest, "first")
        pids.append(burn(guest))
        guest.run("rmmod burner")
    guest.run("spin 100")
    guest.rmmod()
    receiver.wait()

    with record("-F", "499", "-v") as receiver:
        guest.run("spin 100")
    assert not {"[kernel.kallsyms]", "/guest/bin/spin"} & set(receiver.fetched)
    for name in ("old.data", "perf.data"):
        assert hot_names(host.data(name))["spin"] == "spin_loop"
    for pid in pids:
        assert_burned_in(host.data("old.data"), pid, "first")
