# SPDX-License-Identifier: GPL-2.0
"""A simulated target whose threads leave the CPU and come back, for `--off-cpu -g`."""

import struct
from dataclasses import dataclass, field
from typing import Self

from . import machine, records, wire
from .target import Target
from .wire import Type

RUNNABLE, ASLEEP, ON_DISK, STOPPED, PREEMPTED = 0, 1, 2, 4, 256
SWITCH, WAKEUP = 1, 2
# The times of the methods count from here.
BEGAN = 10**9

COMMON = ("\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
          "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n")


def format_of(name: str, number: int, own: str) -> bytes:
    return (f"name: {name}\nID: {number}\nformat:\n{COMMON}"
            f'\tfield:int {own};\toffset:8;\tsize:4;\tsigned:1;\n\nprint fmt: "none"\n').encode()


FORMATS = {f"tracing/events/sched/{name}/format": format_of(name, number, own)
           for name, number, own in [("sched_switch", SWITCH, "prev_state"),
                                     ("sched_wakeup", WAKEUP, "pid")]}


@dataclass
class Scheduler(Target):
    """The methods that take a time return records. Each process has one thread, and the program."""

    caps: int = wire.CAP_SPLICE | wire.CAP_BLOCKED
    # At the start: each one's state, and its kernel stack.
    threads: dict[int, tuple[str, str]] = field(default_factory=lambda: {machine.PID: ("R", "")})
    now: int = BEGAN
    # What the ids in a tracepoint's fields are above the samples', as in a pid namespace.
    outer: int = 0

    def call(self) -> Self:
        self.metadata |= FORMATS
        return super().call()

    def _tracepoint(self, event: int, pid: int, when: int, value: int, function: str) -> bytes:
        attr, ids = self.events[event]
        return records.sample(attr, ids[0], pid, machine.IN_KERNEL, BEGAN + when, 0, 1,
                              [machine.address_of(function) + 1],
                              struct.pack("<H2xii", event, pid and pid + self.outer, value))

    def switch(self, pid: int, when: int, misc: int = 0) -> bytes:
        return self.tracked(records.record(records.SWITCH_CPU_WIDE, bytes(8), misc), pid,
                            BEGAN + when)

    def leave(self, pid: int, when: int, state: int = ASLEEP, function: str = "main") -> bytes:
        return (self._tracepoint(SWITCH, pid, when, state, function)
                + self.switch(pid, when + 1, records.MISC_SWITCH_OUT))

    def wake(self, pid: int, when: int) -> bytes:
        return self._tracepoint(WAKEUP, 0, when, pid + self.outer, "main")

    def fork(self, pid: int, when: int) -> bytes:
        body = struct.pack("<IIIIQ", pid, machine.PID, pid, machine.PID, BEGAN + when)
        return self.tracked(records.record(records.FORK, body), machine.PID, BEGAN + when)

    def exit(self, pid: int, when: int) -> bytes:
        return self.tracked(records.exit_of(pid), pid, BEGAN + when)

    def finish_at(self, when: int) -> None:
        self.now = BEGAN + when
        self.finish()

    def _round(self) -> None:
        """Its passes lie far enough apart for each to end a round."""
        with self._sending:
            self._passes = getattr(self, "_passes", 0) + 1
            self.link.send(Type.ROUND,
                           wire.VALUE.pack(self._passes * 10**8) + wire.positions(self.sent))

    def _walk(self) -> bytes:
        return super()._walk() + b"".join(
            records.task(pid, f"task{pid}")
            + records.mapping(pid, machine.MAP_START, 1 << 20, self.program.build_id,
                              self.program.path)
            for pid in self.threads if pid != machine.PID)

    def reply(self, kind: Type, payload: bytes) -> bytes:
        if kind == Type.CLOCK:
            return wire.CLOCK.pack(self.now, 0)
        if kind != Type.BLOCKED:
            return super().reply(kind, payload)
        # One at a time, so that the host has to ask again.
        tid, = struct.unpack_from("<I", payload)
        state, stack = self.threads[tid]
        return (wire.VALUE.pack(self.now + 1) + wire.BLOCKED.pack(tid, 0, state.encode())
                + wire.texts(stack))
