# SPDX-License-Identifier: GPL-2.0
"""Targets of other architectures, and one whose kernel has next to nothing."""

import re
from collections import Counter

import pytest

from harness import numbered
from harness.boards import FOREIGN, NATIVE, on
from harness.exports import export_folded, is_address
from harness.kallsyms import KERNEL_WORK, Kallsyms
from harness.live import interrupt, objects
from harness.remote import Remote
from harness.stacks import CLOCK, SORTER, UNWIND, assert_sorter_is_whole
from lab.elf import build_id
from lab.perf import hottest
from lab.programs import install_python
from lab.recorders import mini_program
from lab.ssh import Ssh
from vm.kernel import BOARDS, SLOW_BOARDS
from vm.network import HOST6

on_small = pytest.mark.kernels("small")

ARM = ["arm64", "arm64-16k", "arm64-newest", "arm64-5.10"]
SPIN = ("spin_loop", "/guest/bin/spin")

on_boards = on(["arm64", "arm64-16k", "small"], BOARDS + SLOW_BOARDS)
on_arm = on(["arm64"], ARM)


@pytest.mark.kernels(*BOARDS, *SLOW_BOARDS, "5.10", "vendor")
@pytest.mark.mini("armhf", "riscv64", "5.10", "vendor", *SLOW_BOARDS)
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
    assert f"# arch : {guest.run('uname -m').stdout}" in data.header()
    assert hottest(data.samples(pid=before.pid)) == hottest(data.samples(pid=during.pid)) == SPIN
    kallsyms.check(data)
    assert (receiver.summary.samples, receiver.summary.lost) == (data.records()["SAMPLE"], 0)


@on_boards
def test_frame_pointer_call_graphs(guest, host, record):
    with record(*CLOCK, "-g"):
        guest.run("spin 500")
    # perf 6.1 drops these chains, since it fails to unwind by their lr.
    data = host.data().by("perf-newest") if guest.kernel.name == "arm64-compat" else host.data()
    # RISC-V's kernel cannot go on from the short frame that gcc 12 gives a leaf.
    chain = ["spin_loop", "spin_outer", "main"][:2 if guest.kernel.machine == "riscv64" else 3]
    stacks = [stack[:len(chain)] for stack in data.stacks("spin") if stack[:1] == ["spin_loop"]]
    assert stacks.count(chain) > 0.9 * len(stacks) > 0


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


@on(["riscv64"], ["armhf", "riscv64"])
def test_no_entry_of_a_plt_gets_the_name_of_another(guest, host, remote):
    """perf 6.1 is one entry off on RISC-V, and any perf after a long entry on ARM."""
    python = install_python(guest)
    remote.run("record", "-e", "cpu-clock:u", "-F", "4999", *python.split(), "-c",
               "for i in range(100000): i ** 0.3")
    by_slots = Counter()
    for stack, count in export_folded(host).items():
        by_slots[stack[-1]] += count
    for data in host.data(), host.data().by("perf-newest"):
        stubs = Counter(sample.symbol for sample in data.samples()
                        if sample.symbol.endswith("@plt") and not is_address(sample.symbol))
        assert stubs <= by_slots
    assert stubs or guest.kernel.machine == "arm"


@on(["arm64"], NATIVE)
def test_the_vdso_is_the_targets(guest, host, record):
    with record(*CLOCK):
        guest.run("clocks 500 > /tmp/vdso")
    (host.folder / "vdso").write_bytes(guest.get("/tmp/vdso"))
    data = host.data()
    assert ("[vdso]", build_id(host.folder / "vdso")) in data.build_ids()
    assert any(re.fullmatch(r"__(kernel|vdso|cvdso)_clock_gettime.*", sample.symbol)
               for sample in data.samples("clocks"))


@on(["arm64", "arm64-16k", "armhf"], NATIVE)
def test_every_event_arrives_as_the_rings_wrap(guest, host, record):
    """The ring holds two and a half thousand."""
    with record("-e", numbered.EVENT, "-m", "256K") as receiver:
        for first in range(0, 6000, 2000):
            guest.run(f"taskset 1 count -f {first} 2000")
            guest.wait_until_drained(0)
    assert numbered.streams(host.data()) == {0: list(range(6000))} and not receiver.summary.lost


@on(["arm64"], FOREIGN)
def test_probes_fetch_the_targets_registers(guest, remote):
    first = {"aarch64": "x0", "arm": "r0", "riscv64": "a0"}[guest.kernel.machine]
    log = remote.run("trace", "-e", f"kprobe:ksys_readahead fd=%{first}:s32", "count", "3").stdout
    assert log.count(f"fd={numbered.FIRST_STREAM}") == 3


@on(["armhf", "riscv64"], FOREIGN)
@pytest.mark.mini("armhf", "riscv64", "arm64-compat", slow=True)
def test_stacks_are_unwound(guest, host, remote):
    recorder = remote.begin("record", *CLOCK, *UNWIND, "-a")
    guest.run("sorter 500")
    interrupt(recorder)
    assert_sorter_is_whole(host.data())


@on([], ["armhf", "riscv64", "arm64-compat"])
def test_dwarf_dumps_are_unwound_by_an_export(host, remote):
    remote.run("record", "-e", "cpu-clock:u", "-F", "99", "--call-graph", "dwarf", "sorter", "500")
    stacks = [" ".join(reversed(stack[1:])) for stack in export_folded(host)
              if stack[-1] == "weigh"]
    assert stacks and all(map(SORTER.fullmatch, stacks))


@on([], ["riscv64"])
def test_dwarf_dumps_are_unwound_by_perf(host, remote):
    remote.run("record", "-e", "cpu-clock:u", "-F", "99", "--call-graph", "dwarf", "sorter", "500")
    assert_sorter_is_whole(host.data().by("perf-newest"))


@on([], NATIVE)
def test_user_probes_fetch_the_targets_registers(guest, remote):
    first = {"aarch64": "x0", "arm": "r0", "riscv64": "a0"}[guest.kernel.machine]
    probe = "probe:/guest/bin/calls:triple"
    tracer = remote.run("trace", "--json", "-e", f"u{probe} n=%{first}:s32",
                        "-e", f"uret{probe} n=$retval:s32", "calls", "3")
    assert [line["fields"]["n"] for line in objects(tracer)] == [0, 0, 1, 3, 2, 6]

    log = remote.run("trace", "-e", "sdt_shop:sale", "usdt", "3").stdout
    assert re.findall(r"arg1=(\S+) .*arg3=(\S+)", log) == [("0", "0"), ("-1", "1"), ("-2", "0")]


@on([], ["armhf", "riscv64", "arm64-compat"])
@pytest.mark.parametrize("recorder", ["module", "mini"])
def test_a_start_through_ssh(guest, host, recorder):
    ssh = Ssh(guest, host)
    ssh.serve("dropbear")
    file = ssh.module if recorder == "module" else mini_program(guest.kernel.userland)
    done = ssh.run("root@dropbear", f"--{recorder}", file, "record", *CLOCK, SPIN[1], "300")
    assert hottest(host.data().samples()) == SPIN
    assert ("using the mini recorder" in done.stderr) == (recorder == "mini")
    ssh.check_as_found()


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
