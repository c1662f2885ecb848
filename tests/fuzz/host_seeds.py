# SPDX-License-Identifier: GPL-2.0
"""What a target sends to the host, what a user types, and what a crash leaves on the disk."""

import errno
import struct
from typing import Iterator

from peers import records, wire
from peers.link import mac
from peers.records import Attr, record
from peers.wire import Type

PMUS = "sys/bus/event_source/devices"
FORMAT = "name: wake\nID: 301\nformat:\n"
TRACEPOINT = {"tracing/events/sched/wake/format": FORMAT, "tracing/events/sched/wake/id": "301\n"}
CPU_PMU = {f"{PMUS}/cpu/type": "4\n", f"{PMUS}/cpu/cpus": "0-1,3\n",
           f"{PMUS}/cpu/format/event": "config:0-7,32-35\n",
           f"{PMUS}/cpu/format/lat": "config1:0\n",
           f"{PMUS}/cpu/events/loads": "event=0xcd,lat=?\n"}
UNCORE_PMU = {f"{PMUS}/uncore_imc_0/{name}": text for name, text in {
    "type": "32", "cpumask": "0", "format/event": "config2:0-63", "events/reads": "event=4",
    "events/reads.scale": "2.3e-10", "events/reads.unit": "MiB"}.items()}
PROBES = {"tracing/events/probes/f/format": FORMAT}
RATE = {"proc/sys/kernel/perf_event_max_sample_rate": "1000\n"}

COMMAND_LINES: list[tuple[str, dict[str, str]]] = [
    ("record -a -g -F max -m 4M -C 0-1,3 -D 10 -k mono --duration 1.5 -o out", RATE),
    ("record -e name{cycles:upp,instructions}:S,L1-dcache-load-misses,r1a8:kD -c 10 -p 1,2", {}),
    ("record -e cpu-clock/period=9,call-graph=dwarf,stack-size=64,name='a',no-inherit/u ls", RATE),
    ("record -e cs/freq=9,max-stack=3,branch_type=any,config1=0x1/ -j any_call,u -d -t 7", RATE),
    ("record -e mem:0x601040/8:w -e perfnet:marker --call-graph fp,12 -G a,b -a", {}),
    ("record -e cpu/event=0xc2,lat/,cpu/loads,lat=1/P,cycles", CPU_PMU),
    ("record -e sched:w*,sched:wake --filter pid>1 --exclude-perf --switch-events", TRACEPOINT),
    ("record -e kprobe:f+4 -e uretprobe:/bin/sh:f --probe p:probe/f~_text+16~a=%di:s32", PROBES),
    ("record --overwrite --switch-output-event sched:wake --switch-max-files 2", TRACEPOINT),
    ("receive --switch-output=2G --max-size 1G --listen [::1]:9 --resume-timeout 5", {}),
    ("stat -e imc/reads/,reads -a -A -I 100 -x , -r 1", UNCORE_PMU),
    ("stat record -ddd -M Default --per-cache=L2 --for-each-cgroup a.* --timeout 9", {}),
    ("record -z9 --comm a,b -Iax,sp -D 1-2,3-4 --synth task -e sdt_a:name@/bin/sh", RATE),
    ("trace -S -e openat,!close*,sched:wake", TRACEPOINT),
    ("kmem --page record -u 0", TRACEPOINT),
    ("top -d 0.5 -s comm,sym -n -K -E 5", RATE),
    ("trace --json -e sched:wake", TRACEPOINT),
    ("list pmu *wake*", TRACEPOINT | CPU_PMU),
    ("record --help", {}),
]


def options() -> Iterator[bytes]:
    for line, files in COMMAND_LINES:
        line = line if line.startswith("receive") else f"--remote target {line}"
        yield wire.texts(line.replace(" ", "\n").replace("~", " "), "", "", "", "",
                         *(text for file in files.items() for text in file))
    yield wire.texts("receive", "cycles, faults", "999", "dwarf", "-p 42 -m 256 -G 'a b' \"-d\"")
    yield wire.texts("receive\n-g", "", "", "", "-o /tmp/planted -- ls")


def sealed(number: int, frame: bytes) -> bytes:
    frame += wire.VALUE.pack(number)
    return frame + mac(bytes(32), frame)


def link() -> Iterator[bytes]:
    def hello(flags: int) -> bytes:
        return wire.HELLO.pack(wire.MAGIC, wire.VERSION, flags, 0, b"", b"", b"")

    bulk = (wire.frame(Type.DATA, wire.positions({1: 0}) + bytes(256))
            + wire.frame(Type.FILE, b"contents"))
    others = [wire.frame(Type.ROUND, wire.VALUE.pack(1) + wire.positions({0: 0, 1: 256})),
              wire.frame(Type.STATE, wire.STATE.pack(1, 0, 0, 0, 0)),
              wire.frame(wire.FUTURE_NOTICE, b"skipped", wire.FRAME_OPTIONAL),
              wire.frame(Type.ERROR, wire.VALUE.pack(errno.EIO) + wire.texts("why"))]
    yield b"\2\6" + hello(0) + bulk + b"".join(others)
    yield (b"\3\x20" + hello(wire.HELLO_KEYED) + bytes(32) + bulk
           + b"".join(sealed(*item) for item in enumerate(others)))
    yield b"\0\0" + hello(0) + wire.frame(Type.REPLY, b"answer")


def repair() -> Iterator[bytes]:
    start = (b"PERFILE2" + wire.VALUE.pack(16)
             + record(64, Attr(sample_type=records.IP).pack() + struct.pack("<QQ", 1, 2))
             + record(78, struct.pack("<QQ", 2, 1) + records.padded("cycles"))
             + record(80, struct.pack("<QI4s", 3, 4, b"box"))
             + record(66, wire.VALUE.pack(16)) + bytes(16)
             + record(67, bytes(28) + b"[vdso]".ljust(12, b"\0")))
    body = (records.task(1, "init") + records.mapping(1, 4096, 4096, bytes(20), "/init")
            + record(records.SAMPLE, bytes(8)) + record(68, b""))
    yield start + body
    yield start + body + body[:-20]
    yield start + body + record(66, wire.VALUE.pack(8)) + b"formats\0" + body
    yield b"PERFILE2" + struct.pack("<6Q", 104, 80, 104, 80, 184, 8) + bytes(136)
