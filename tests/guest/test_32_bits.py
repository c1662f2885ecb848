# SPDX-License-Identifier: GPL-2.0
"""Heads that wrap at 4 GiB, high memory, short words, and Thumb code."""

import re
import signal
import subprocess

import pytest

from harness import numbered
from harness.boards import ARM_PROGRAMS, on
from harness.live import interrupt
from harness.messages import sentence
from harness.stacks import CLOCK, UNWIND, chains, whole_share
from lab.elf import cache_entry
from lab.perf import hottest
from vm.paths import SOURCE
from vm.wait import wait_until

ARM_KERNELS = ["armhf", "armhf-5.10", "armhf-lpae"]
on_armhf = on(["armhf"], ARM_KERNELS)

WRAP = 1 << 32
DUMP = 65000
HUGE_SAMPLES = ("-C", "0", "--call-graph", f"dwarf,{DUMP}")


@pytest.mark.slow
@pytest.mark.kernels("armhf")
@pytest.mark.mini("arm64-compat")
def test_perfs_ring_carries_more_than_4_gib(guest, host, record):
    """The mini recorder has 32 bits too. On a 64-bit kernel, it must write a whole tail."""
    is_native = guest.kernel.machine == "arm"
    event = (numbered.EVENT,) if is_native else ("raw_syscalls:sys_enter", "--filter", "id == 225")
    with record("-e", *event, *HUGE_SAMPLES, "-m", "32M", "-z") as receiver:
        for first in range(0, WRAP // DUMP + 2000, 500):
            guest.run(f"taskset 1 count -f {first} 500")
            wait_until(lambda: int(guest.status()["ring 0"].split()[0]) < DUMP, "room in the ring")
        assert int(guest.status()["sent"]) > WRAP
    assert (receiver.summary.samples, receiver.summary.lost) == (first + 500, 0)
    assert not is_native or numbered.streams(host.data(), "-G") == {0: list(range(first + 500))}


@pytest.mark.slow
@pytest.mark.kernels("armhf")
def test_the_modules_ring_carries_more_than_4_gib(guest, host, record):
    markers, rounds = 14000, 0
    with record("-C", "0", "-e", numbered.EVENT, "--writer=module", "-m", "64M", "-z") as receiver:
        while rounds * markers * 4096 < WRAP + (128 << 20):
            guest.run(f"taskset 1 marks bulk {markers} && taskset 1 count -f {rounds} 1")
            guest.wait_until_drained(0)
            rounds += 1
        assert int(guest.status()["sent"]) > WRAP
    assert numbered.streams(host.data(), "--comms", "count") == {0: list(range(rounds))}
    assert (receiver.summary.samples, receiver.summary.lost) == (rounds * (markers + 1), 0)


@pytest.mark.slow
@pytest.mark.kernels("armhf")
@pytest.mark.mini("armhf")
def test_a_flight_recorders_head_goes_all_the_way_round(guest, host, record):
    """It ends just past where it was at the last snapshot, as if next to nothing had come."""
    with record("-e", numbered.EVENT, *HUGE_SAMPLES, "--overwrite", "-m", "4M") as receiver:
        guest.run("taskset 1 count 1")
        receiver.signal(signal.SIGUSR2)
        wait_until(lambda: receiver.written, "a snapshot")
        dump = host.data(receiver.written[0]).perf("report", "-D")
        size = int(re.search(r"\[(0x\w+)\]: PERF_RECORD_SAMPLE", dump)[1], 16)
        made = WRAP // size + 3
        # The recorder must look at least once in each round.
        for first in range(0, made, 10000):
            guest.run(f"taskset 1 count -f {first} {min(10000, made - first)}")
        guest.let_time_pass()
    numbers = numbered.streams(host.data(), "-G")[0]
    assert len(numbers) > 50 and numbers == list(range(made - len(numbers), made))


@on_armhf
def test_the_guest_has_high_memory_and_only_the_rest_counts(guest, record):
    sizes = {name: int(size) << 10
             for name, size in re.findall(r"(\w+): +(\d+) kB", guest.read("/proc/meminfo"))}
    with record(*CLOCK):
        limit = int(re.findall(r"\d+", guest.status()["memory"])[-1])
    assert sizes["HighFree"] > 256 << 20 and 0 < limit <= sizes["LowTotal"] / 4
    assert limit <= sizes["VmallocTotal"] / 2


@on_armhf
def test_the_live_log_reads_longs_of_32_bits(remote):
    log = remote.run("trace", "-e", f"{numbered.EVENT},raw_syscalls:sys_exit", "count", "2").stdout
    assert "fd: 0x03e8, offset: 0x0001, count: 0x7f4a7c15" in log
    assert log.count("NR 225 = -9") == 2


@on_armhf
def test_an_argument_of_64_bits_is_put_together(guest, remote):
    guest.run("echo > /tmp/file")
    log = remote.run("trace", "-e", "ftruncate64", "truncate", "-s", str(5 << 30),
                     "/tmp/file").stdout
    assert f"ftruncate64(fd: 3, length: {5 << 30})" in log


@on_armhf
def test_the_kernels_generated_file_has_its_class(host, remote):
    remote.run("record", *CLOCK, "-a", "sleep", "0.2")
    identity = dict(host.data().build_ids())["[kernel.kallsyms]"]
    header = subprocess.check_output(["readelf", "-h", cache_entry(host.home, identity)], text=True)
    assert re.search(r"Class: +ELF32\n.*Machine: +ARM\n", header, re.S)


@on(["armhf"], ARM_PROGRAMS)
def test_a_probe_that_would_break_the_program_is_refused(guest, remote):
    refusal = sentence(remote.run("record", "-e", "uprobe:/guest/bin/sorter:weigh", "sorter", "1",
                                  status=None))
    assert ("Thumb" if guest.kernel.machine == "arm" else "32-bit ARM program") in refusal


@on([], ARM_PROGRAMS)
@pytest.mark.parametrize("flags", [
    "-mthumb -O2 -s", "-marm -O2 -s", "-mthumb -O2 -s -funwind-tables", "-mthumb -O2 -g",
    "-marm -O0 -s", "-mthumb -O0 -s", "-mthumb -Os -s",
])
def test_stacks_are_whole_however_a_program_was_built(guest, host, remote, flags):
    """The names come from a twin that is not stripped, and that the unwinder never sees."""
    for name, extra in ("sorter", ""), ("twin", "-s"):
        host.spawn("arm-linux-gnueabihf-gcc", "-D_GNU_SOURCE", "-static", "-o", name,
                   *(flag for flag in flags.split() if flag != extra),
                   SOURCE / "scripts/workloads/sorter.c").wait()
    guest.put("/tmp/sorter", host.folder / "sorter")
    host.use_empty_home()
    recorder = remote.run("record", "-e", "cpu-clock:u", "-F", "499", *UNWIND, "/tmp/sorter", "500")

    found = chains(host.data(), "sorter")
    offsets = sorted({frame.address for chain in found for frame in chain.frames[-4:]})
    names = dict(zip(offsets, subprocess.check_output(
        ["addr2line", "-fe", host.folder / "twin", *(hex(0x10000 + at) for at in offsets)],
        text=True).splitlines()[::2]))
    roots = [[names[frame.address] for frame in chain.frames[-4:]] for chain in found]
    assert whole_share(recorder)[0] >= 99
    assert sum(root[-1] == "_start" for root in roots) > 0.98 * len(roots)
    assert sum(root[0] == "main" for root in roots) > len(roots) / 2


@pytest.mark.kernels("arm64-compat")
@pytest.mark.mini("arm64-compat")
def test_a_32_bit_system_on_a_64_bit_kernel(guest, host, remote):
    assert guest.run("head -c 5 /bin/busybox | tail -c 1").stdout == "\x01"
    job = guest.start_ready("exec spin")
    recorder = remote.begin("record", *CLOCK, "-a")
    guest.wait_for_cpu_time(job.pid, ms=200)
    interrupt(recorder)
    assert "# arch : aarch64" in host.data().header()
    assert hottest(host.data().samples(pid=job.pid)) == ("spin_loop", "/guest/bin/spin")

    tracer = remote.begin("trace", "-a", "-e", "readahead")
    guest.run("count 3")
    assert interrupt(tracer).stdout.count("= -1 EBADF") == 3
