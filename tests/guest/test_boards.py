# SPDX-License-Identifier: GPL-2.0
"""arm64 targets, and one whose kernel has next to nothing, recorded from an x86-64 host."""

import re

import pytest

from harness import numbered
from lab.elf import build_id
from harness.kallsyms import KERNEL_WORK, Kallsyms
from harness.live import interrupt
from lab.perf import hottest
from harness.remote import Remote
from vm.kernel import BOARDS
from vm.network import HOST6

on_small = pytest.mark.kernels("small")

ARM = [name for name in BOARDS if name.startswith("arm64")]
CLOCK = ("-e", "cpu-clock", "-F", "499")
SPIN = ("spin_loop", "/guest/bin/spin")


def on(usual, every):
    """`make test` runs the test on the usual kernels, and `make test-all` on every one."""
    return lambda test: pytest.mark.all_kernels(*every)(pytest.mark.kernels(*usual)(test))


on_boards = on(["arm64", "arm64-16k", "small"], BOARDS)
on_arm = on(["arm64"], ARM)


@pytest.mark.kernels(*BOARDS)
def test_programs_and_the_kernel_are_named(guest, host, record):
    host.use_empty_home()
    kallsyms = Kallsyms(guest)
    before = guest.start_ready("exec spin")
    with record(*CLOCK) as receiver:
        guest.run(KERNEL_WORK)
        during = guest.start("exec spin 500")
        during.wait()
        before.kill()

    data = host.data()
    assert f"# arch : {guest.kernel.machine}\n" in data.header()
    assert hottest(data.samples(pid=before.pid)) == hottest(data.samples(pid=during.pid)) == SPIN
    kallsyms.check(data)
    assert (receiver.summary.samples, receiver.summary.lost) == (data.records()["SAMPLE"], 0)


@on_boards
def test_frame_pointer_call_graphs(guest, host, record):
    with record(*CLOCK, "-g"):
        guest.run("spin 500")
    stacks = [stack[:3] for stack in host.data().stacks("spin") if stack[:1] == ["spin_loop"]]
    assert stacks.count(["spin_loop", "spin_outer", "main"]) > 0.9 * len(stacks) > 0


@on_boards
def test_a_command_is_recorded(host, remote):
    remote.run("record", *CLOCK, "sh", "-c", "spin 300; exit 7", status=7)
    assert hottest(host.data().samples()) == SPIN


@on(["arm64", "arm64-newest"], ARM)
def test_the_default_event_is_the_pmus_cycles(guest, host, record):
    with record("-F", "199"):
        guest.run("spin 1000")
    data = host.data()
    assert "cycles" in data.events()[0]
    assert hottest(data.samples("spin")) == SPIN


@on(["arm64", "arm64-newest"], ARM)
def test_stat_counts_cycles(remote):
    report = remote.run("stat", "-x,", "-e", "cycles,task-clock", "spin", "500").stderr
    counts = {row.split(",")[2]: float(row.split(",")[0]) for row in report.splitlines()}
    assert counts["task-clock"] >= 500
    # QEMU's cycle counter runs at 1 GHz.
    assert counts["cycles"] == pytest.approx(counts["task-clock"] * 1e6, rel=0.2)


@on_arm
def test_dwarf_samples_hold_the_targets_registers(guest, host, record):
    with record("-e", "cpu-clock:u", "-F", "99", "--call-graph", "dwarf"):
        guest.run("sorter 500")

    lines = host.data().script("-G", "--comms", "sorter", "-F", "ip,uregs").splitlines()
    assert len(lines) > 10
    for line in lines:
        registers = dict(re.findall(r"(\w+):0x(\w+)", line))
        assert list(registers) == [f"x{number}" for number in range(30)] + ["lr", "sp", "pc"]
        assert registers["pc"] == line.split()[0]


@on_arm
def test_the_vdso_is_the_targets(guest, host, record):
    with record(*CLOCK):
        guest.run("clocks 500 > /tmp/vdso")
    (host.folder / "vdso").write_bytes(guest.get("/tmp/vdso"))
    data = host.data()
    assert ("[vdso]", build_id(host.folder / "vdso")) in data.build_ids()
    assert "__kernel_clock_gettime" in {sample.symbol for sample in data.samples("clocks")}


@on(["arm64", "arm64-16k"], ARM)
def test_every_event_arrives_as_the_rings_wrap(guest, host, record):
    """The ring holds two and a half thousand."""
    with record("-e", numbered.EVENT, "-m", "256K") as receiver:
        for first in range(0, 6000, 2000):
            guest.run(f"taskset 1 count -f {first} 2000")
            guest.wait_until_drained(0)
    assert numbered.streams(host.data()) == {0: list(range(6000))} and not receiver.summary.lost


@on_arm
def test_probes_fetch_the_targets_registers(remote):
    log = remote.run("trace", "-e", "kprobe:ksys_readahead fd=%x0:s32", "count", "3").stdout
    assert log.count(f"fd={numbered.FIRST_STREAM}") == 3


@on_small
def test_the_small_kernel_is_small(guest):
    config = (guest.kernel.kdir / ".config").read_text()
    assert not re.findall(r"^CONFIG_(KALLSYMS_ALL|KPROBES|TRACEPOINTS|IPV6|SMP)=", config, re.M)


@on_small
def test_a_process_is_followed_without_tracepoints(guest, host, remote):
    guest.start_ready("exec spin_other")
    job = guest.start_ready("exec spin")
    recorder = remote.begin("record", *CLOCK, "-p", str(job.pid))
    guest.wait_for_cpu_time(job.pid, ms=200)
    interrupt(recorder)
    samples = host.data().samples()
    assert hottest(samples) == SPIN and {sample.pid for sample in samples} == {job.pid}


@on_small
@pytest.mark.parametrize("event, words", [
    ("kprobe:vfs_read", "CONFIG_KPROBE_EVENTS"),
    ("sched:sched_switch", "CONFIG_EVENT_TRACING"),
])
def test_an_event_names_the_option_that_it_needs(remote, event, words):
    refusal = remote.run("record", "-e", event, "true", status=None)
    assert refusal.popen.returncode and words in refusal.stderr


@on_small
def test_an_ipv6_address_names_the_option_that_it_needs(guest):
    assert guest.insmod(f"'dest=[{HOST6}]'", check=False).status
    assert "needs a kernel with CONFIG_IPV6" in guest.module_log()[0]


@on_small
def test_a_key_waits_for_entropy_at_the_load_and_not_in_a_greeting(guest, host):
    entropy = "/proc/sys/kernel/random/entropy_avail"
    guest.reboot()
    assert int(guest.read(entropy)) < 256
    Remote(guest, host)
    assert int(guest.read(entropy)) == 256
