# SPDX-License-Identifier: GPL-2.0
"""A simulated listening target with PMUs, which opens and counts events as the kernel does."""

import errno
import socket
import struct
import threading
from dataclasses import dataclass, field
from typing import Self

from vm.network import PORT
from vm.wait import TIMEOUT

from . import machine, records, wire
from .link import Link
from .records import Attr
from .target import LOOPBACK, Target
from .wire import Refused, Type

CPUS = 4
ANY_CPU = -1
MS = 1_000_000
# The process runs this long on each CPU, and a hardware event counts once in each microsecond.
TIME_ON = (100 * MS, 200 * MS, 300 * MS, 400 * MS)


@dataclass
class Pmu:
    name: str
    type: int
    cpus: range
    # The generic events that its driver does not map.
    lacks: tuple[int, ...] = ()
    is_core: bool = True


def big_and_little() -> list[Pmu]:
    return [Pmu("armv8_cortex_a53", 8, range(2)), Pmu("armv8_cortex_a72", 9, range(2, CPUS))]


@dataclass
class Opened:
    attr: Attr
    leader: int
    flags: int
    cpus: tuple[int, ...]
    tids: tuple[int, ...]
    filter: str
    cgroup: str
    # The CPUs on which each of its rows counts.
    reach: list[set[int]] = field(default_factory=list)

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        _, leader, flags, attr_size, nr_cpus, nr_tids = wire.OPEN.unpack_from(payload)
        rest = payload[wire.OPEN.size + attr_size:]
        ids = struct.unpack_from(f"<{nr_cpus + nr_tids}I", rest)
        text, cgroup, _ = rest[4 * len(ids):].decode().split("\0")
        return cls(Attr.unpack(payload[wire.OPEN.size:][:attr_size]), leader, flags,
                   ids[:nr_cpus] or (ANY_CPU,), ids[nr_cpus:], text, cgroup)


@dataclass
class Board(Target):
    """A command ends as soon as it is let go."""

    caps: int = wire.CAP_SPLICE | wire.CAP_FOLLOW
    nr_cpus: int = CPUS
    pmus: list[Pmu] = field(default_factory=big_and_little)
    # PERF_PMU_CAP_EXTENDED_HW_TYPE, which arm64's PMUs have since Linux 6.6.
    extended_types: bool = False
    offline: tuple[int, ...] = ()

    def listen(self) -> Self:
        self.opened: list[Opened] = []
        self._server = socket.create_server((LOOPBACK, PORT))
        self._server.settimeout(TIMEOUT)
        for state in ("online", "possible", "present"):
            self.metadata[f"sys/devices/system/cpu/{state}"] = b"0-%d\n" % (CPUS - 1)
        for pmu in self.pmus:
            folder = f"sys/bus/event_source/devices/{pmu.name}"
            self.metadata[f"{folder}/type"] = b"%d\n" % pmu.type
            if pmu.is_core:
                self.metadata[f"{folder}/cpus"] = b"%d-%d\n" % (pmu.cpus[0], pmu.cpus[-1])
        return self

    def _dial(self) -> None:
        self._ended = threading.Event()
        with self._server:
            self.link = Link(self._server.accept()[0], False, self.key)
        self.link.greet(self.link.hello(self.version, self.caps, self.boot_id))
        threading.Thread(target=self._serve, args=(self.link, self._ended), daemon=True).start()

    def reply(self, kind: Type, payload: bytes) -> bytes:
        match kind:
            case Type.INFO:
                return wire.INFO.pack(machine.KERNEL_TEXT, 4096, CPUS, wire.GRANT_EXEC, 2,
                                      b"board", b"6.1.0-simulated", b"aarch64")
            case Type.SPAWN:
                return wire.VALUE.pack(machine.PID)
            case Type.EXEC:
                self.link.send(Type.STATE, wire.STATE.pack(wire.STATE_EXITED, 0, 0, 0, 0))
            case Type.COUNTS:
                first, count = wire.RANGE.unpack(payload)
                return b"".join(self._count(event, cpus)
                                for event in self.opened[first:first + count]
                                for cpus in event.reach)
            case Type.FOLLOW | Type.OUTPUT | Type.SIGNAL:
                pass
            case _:
                return super().reply(kind, payload)
        return b""

    def _reach(self, attr: Attr, cpu: int) -> set[int]:
        """perf_init_event() in kernel/events/core.c, armpmu_event_init() in drivers/perf/arm_pmu.c

        A generic event that names no PMU goes to the first that takes it. Each PMU takes an event
        on any CPU, and then counts it only on its own. The result is empty for ENOENT.
        """
        asked = set(range(CPUS)) if cpu == ANY_CPU else {cpu}
        if attr.type in (records.TYPE_SOFTWARE, records.TYPE_TRACEPOINT):
            return asked

        generic = attr.type == records.TYPE_HARDWARE
        named, config = divmod(attr.config, 1 << 32) if generic else (attr.type, None)
        if generic and named and not self.extended_types:
            return set()
        return next((asked & set(pmu.cpus) for pmu in self.pmus
                     if named in (0, pmu.type) and config not in pmu.lacks
                     and asked & set(pmu.cpus)), set())

    def _open(self, payload: bytes) -> bytes:
        event = Opened.unpack(payload)
        if event.leader != wire.NO_LEADER:
            assert event.cpus == self.opened[event.leader].cpus, "a group on different CPUs"
        event.reach = [self._reach(event.attr, cpu) for cpu in event.cpus]
        online = [reach for cpu, reach in zip(event.cpus, event.reach) if cpu not in self.offline]
        if online and not any(event.reach):
            raise Refused(errno.ENOENT)

        ids = [1 + len(self.opened) * CPUS + row for row in range(len(event.cpus))]
        self.opened.append(event)
        self.events.append((event.attr, ids))
        return b"".join(wire.SLOT.pack(identity, 0 if reach else errno.ENOENT)
                        * max(len(event.tids), 1) for identity, reach in zip(ids, event.reach))

    def _count(self, event: Opened, cpus: set[int]) -> bytes:
        """A task's event is enabled wherever the task runs: __perf_update_times() in core.c."""
        running = sum(TIME_ON[cpu] for cpu in cpus)
        enabled = sum(TIME_ON) if event.tids and cpus else running
        return wire.COUNT.pack(running // 1000, enabled, running, 0)
