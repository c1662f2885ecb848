# SPDX-License-Identifier: GPL-2.0
"""How fast the host writes what a simulated target sends it over loopback."""

import os
import random
import socket
import struct
import subprocess
import tempfile
import time
from array import array
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import IO, Callable, NamedTuple

from peers import compact, machine, records, wire
from peers.target import LOOPBACK, Target
from vm import build, network
from vm.wait import TIMEOUT, wait_until

from .report import Report, goal, span
from .rig import BenchError

TOTAL = 1 << 30
# Half of a default ring, as a target sends it.
PASS = 512 << 10
# Of a sample's time, in words.
TIME_AT = 4
# The costly case: no two samples are close in time, and each address is anywhere on these pages.
GAP_NS = 250_000
PAGES = 256

STACK = 8192
# What --call-graph dwarf adds to a sample: REGS_USER, STACK_USER and DATA_SRC.
DWARF_FIELDS = 1 << 12 | 1 << 13 | 1 << 15

LSEEK_RAW, LSEEK_SAMPLE = 44, 104
# A pass of so many samples, 1,024 ns apart, never crosses a step of the time's upper half.
COMPACT_PASS = 8192
COMPACT_SPAN = COMPACT_PASS * 1024
TRACEPOINT = {"tracing/events/bench/event0/format": machine.format_of(0),
              "tracing/events/bench/event0/id": b"1\n"}

# perfnet's options, and the depth of the call chain.
SHAPES = (("", 0), ("-g", 16), (f"--call-graph dwarf,{STACK}", 0))


class Feeder(Target):
    def samples(self, depth: int) -> list[bytes]:
        """Those of one pass."""
        attr, ids = self.events[0]
        fields = replace(attr, sample_type=attr.sample_type & ~DWARF_FIELDS)
        plain = records.sample(fields, ids[0], machine.PID, machine.hot_address(), 0, 0, depth)
        words = array("Q", plain[records.HEADER.size:])
        addresses = [at for at, word in enumerate(words) if word == machine.hot_address()]
        # No registers, then the stack between its two sizes.
        stack = struct.pack(f"<QQ{STACK}xQ8x", 0, STACK, STACK) * (fields != attr)

        pages, made = random.Random(1), []
        for _ in range(PASS // len(plain + stack)):
            for at in addresses:
                words[at] = machine.MAP_START + 16 * pages.randrange(256 * PAGES)
            made.append(records.record(records.SAMPLE, words.tobytes() + stack, records.MISC_USER))
        return made

    def send_file(self, frames: IO[bytes], ring: int, ring_bytes: int) -> None:
        """Without a copy, as the module sends, and without waiting for acks."""
        with self._sending, self.link._lock:
            frames.seek(0)
            self.link.sock.sendfile(frames)
            self.sent[ring] += ring_bytes


def put_pass(file: IO[bytes], ring: int, position: int, data: bytes, now: int) -> None:
    heads = wire.VALUE.pack(now) + wire.POSITION.pack(ring, position + len(data))
    file.write(wire.frame(wire.Type.DATA, wire.POSITION.pack(ring, position) + data)
               + wire.frame(wire.Type.ROUND, heads))


class Stream(NamedTuple):
    ring: int
    ring_bytes: int
    samples: int


def write_samples(depth: int, file: IO[bytes], target: Feeder) -> Stream:
    """All the frames, made beforehand so that the feeder is no limit."""
    samples = target.samples(depth)
    words = array("Q", b"".join(samples))
    size, now = 8 * len(words), time.monotonic_ns()
    positions = range(0, TOTAL, size)
    for position in positions:
        times = range(now, now + GAP_NS * len(samples), GAP_NS)
        words[TIME_AT::len(samples[0]) // 8] = array("Q", times)
        now = times.stop
        put_pass(file, 0, position, words.tobytes(), now)
    return Stream(0, size * len(positions), len(samples) * len(positions))


def write_compact(file: IO[bytes], _: Feeder) -> Stream:
    """A flood of lseek's size from one task. A pass begins with a sample that has every part."""
    def sample(parts: int, when: int) -> bytes:
        return compact.sample(0, parts, when, bytes(LSEEK_RAW), machine.PID, machine.KERNEL_TEXT)

    words = array("I", sample(0, 0) * COMPACT_PASS)
    start = time.monotonic_ns() // COMPACT_SPAN * COMPACT_SPAN
    passes = range(start, start + TOTAL // LSEEK_SAMPLE * 1024, COMPACT_SPAN)
    position = 0
    for now in passes:
        low = now % 2**32
        words[::len(words) // COMPACT_PASS] = array("I", range(low, low + COMPACT_SPAN, 1024))
        data = sample(compact.REST | compact.TASK | compact.SITE, now) + words.tobytes()
        put_pass(file, compact.RING, position, data, now + COMPACT_SPAN)
        position += len(data)
    return Stream(compact.RING, position, len(passes) * (COMPACT_PASS + 1))


def warm_memory(folder: Path) -> None:
    """A VM gives idle pages back to its host, and whoever ran second would find them warm."""
    with tempfile.TemporaryFile(dir=folder) as file:
        for _ in range(TOTAL // PASS):
            file.write(bytes(PASS))


def into_perfnet(folder: Path, stream: IO[bytes], options: str,
                 write: Callable[[IO[bytes], Feeder], Stream]) -> tuple[Stream, float]:
    """What was sent, and the seconds from the first byte to the finished file."""
    argv = [str(build.host_program()), "receive", "--listen", LOOPBACK, *options.split()]
    with subprocess.Popen(argv, cwd=folder, env={"HOME": str(folder)}, text=True,
                          stderr=subprocess.PIPE) as receiver:
        try:
            wait_until(lambda: network.listening(network.PORT), "perfnet receive")
            target = Feeder(caps=wire.CAP_COMPACT, metadata=machine.METADATA | TRACEPOINT)
            target.call().wait_until_running()
            stream.seek(0)
            stream.truncate()
            sent = write(stream, target)
            stream.flush()

            warm_memory(folder)
            start = time.monotonic()
            target.send_file(stream, sent.ring, sent.ring_bytes)
            target.finish()
            messages = receiver.communicate(timeout=TIMEOUT)[1]
            elapsed = time.monotonic() - start
        finally:
            receiver.kill()
    if receiver.returncode or f": {sent.samples} samples" not in messages:
        raise BenchError(f"perfnet did not write {sent.samples} samples:\n{messages}")
    (folder / "perf.data").unlink()
    return sent, elapsed


def into_dd(folder: Path, stream: IO[bytes]) -> float:
    with (socket.create_server((LOOPBACK, 0)) as listener,
          socket.create_connection(listener.getsockname()) as sender,
          listener.accept()[0] as receiver,
          subprocess.Popen(["dd", f"bs={PASS}", "of=copy", "status=none"], cwd=folder,
                           stdin=receiver.fileno()) as copier):
        warm_memory(folder)
        start = time.monotonic()
        stream.seek(0)
        sender.sendfile(stream)
        sender.shutdown(socket.SHUT_WR)
        copier.wait()
        elapsed = time.monotonic() - start
    (folder / "copy").unlink()
    return elapsed


def measure(repeats: int, report: Report) -> None:
    network.enter_private_network()
    report.table(f"GB/s, for {TOTAL >> 30} GiB into a file on tmpfs:", "Samples",
                 "`perfnet receive`", "Range", "`dd` from the socket", "Range")
    with (tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
          open(os.memfd_create("stream"), "w+b") as stream):
        for options, depth in SHAPES:
            ours, plain = [], []
            for _ in range(repeats):
                sent, elapsed = into_perfnet(Path(folder), stream, f"-e cpu-clock {options}",
                                             partial(write_samples, depth))
                size = sent.ring_bytes // sent.samples
                ours.append(TOTAL / elapsed / 1e9)
                plain.append(TOTAL / into_dd(Path(folder), stream) / 1e9)
            report.row(f"{size:,} bytes" + f", with {depth} callers" * bool(depth),
                       f"{median(ours):.2f}", span(ours, 2), f"{median(plain):.2f}", span(plain, 2))
            goal("1 GB/s, and half of a plain copy",
                 f"{median(ours) / median(plain):.2f} of the copy",
                 median(ours) >= max(1, median(plain) / 2))

        runs = [into_perfnet(Path(folder), stream, "-e bench:event0", write_compact)
                for _ in range(repeats)]
    rates = [sent.samples / elapsed / 1e6 for sent, elapsed in runs]
    report.text(f"Compact records are expanded into samples of {LSEEK_SAMPLE} bytes at "
                f"{median(rates):.1f} million a second ({span(rates, 1)}).")
    goal("5 million compact records a second", f"{median(rates):.1f}", median(rates) >= 5)
