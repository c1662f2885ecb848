# SPDX-License-Identifier: GPL-2.0
"""Whatever ends a recording, perf reads what was received, and repair finishes the file."""

import re
import signal
import struct

from harness import numbered
from lab.host import summaries
from lab.perf import hottest
from vm import build
from vm.network import DEST
from vm.wait import wait_until

PIPE_HEADER_SIZE = 16
SEEKABLE_HEADER_SIZE = 104


def header_size(data):
    return struct.unpack_from("<Q", data.path.read_bytes(), 8)[0]


def killed_recording(guest, host, count):
    receiver = host.receive("-e", numbered.EVENT, "--resume-timeout", "0", "--no-delay")
    guest.insmod(DEST)
    guest.run(f"taskset 1 count {count}")
    wait_until(lambda: numbered.has_arrived(host.data(), count - 1), "the last event")
    refusal = host.run("repair", "perf.data", status=1)
    assert "still being written" in refusal.stderr
    receiver.signal(signal.SIGKILL)
    receiver.wait(-signal.SIGKILL)
    return host.data()


def test_a_killed_receiver_leaves_a_file_that_perf_reads(guest, host):
    data = killed_recording(guest, host, 3000)
    assert header_size(data) == PIPE_HEADER_SIZE
    assert numbered.streams(data) == {0: list(range(3000))}
    data.report()

    host.run("repair", "perf.data")
    repaired = data.path.read_bytes()
    assert header_size(data) == SEEKABLE_HEADER_SIZE
    assert numbered.streams(data) == {0: list(range(3000))}
    assert "hostname : guest" in data.header()
    assert "whole already" in host.run("repair", "perf.data").stderr
    assert data.path.read_bytes() == repaired


def test_a_full_disk_cuts_the_recording_short(guest, host):
    """The receiver runs in the guest, where a test may mount a small file system."""
    guest.mount("/tmp/small", "-t tmpfs -o size=400k")
    program = guest.install_program(build.host_program())
    receiver = guest.start(f"exec {program} receive -B -o /tmp/small/perf.data -e {numbered.EVENT}")
    guest.insmod("dest=127.0.0.1")
    guest.run("taskset 1 count 8000")
    result = receiver.wait(check=False)
    assert result.status == 1
    assert "cut short" in result.stderr and "No space left" in result.stderr
    guest.wait_for_state("calling")

    data = host.data()
    data.kernel_symbols_expected = False
    data.path.write_bytes(guest.get("/tmp/small/perf.data"))
    numbers = numbered.streams(data)[0]
    assert len(numbers) > 2000 and numbers == list(range(len(numbers)))
    summary, = summaries(result.stderr)
    assert summary.samples == len(numbers) and summary.lost > 0
    host.run("repair", "perf.data")
    assert numbered.streams(data)[0] == numbers


def test_a_panic_leaves_the_last_events_with_kernel_names(guest, host):
    host.use_empty_home()
    receiver = host.receive("-e", "kmem:kmem_cache_alloc", "-c", "100", "-e", numbered.EVENT, "-g",
                            "--no-delay", "--resume-timeout", "0")
    guest.insmod(DEST)
    guest.run("ls -R /sys/class > /dev/null; count -f 41 1")
    wait_until(lambda: numbered.has_arrived(host.data(), 41), "the event")
    guest.panic_and_reboot()

    assert "cut short" in receiver.wait(1).stderr
    data = host.data()
    assert re.search(r"readahead: fd: \w+, offset: 0x0+29,", data.script("-G"))
    allocations = [sample for sample in data.samples() if sample.event.startswith("kmem")]
    symbol, dso = hottest(allocations)
    assert symbol.startswith("kmem_cache_alloc") and dso == "[kernel.kallsyms]"
