# SPDX-License-Identifier: GPL-2.0
"""The samples of offcpu-time, as perf reads them."""

import re
from collections import Counter
from dataclasses import dataclass

from lab.perf import FRAME, PerfData

SLEEPING, DISK, STOPPED, FOR_CPU = "[sleeping]", "[disk-sleep]", "[stopped]", "[waiting-for-cpu]"
HEAD = re.compile(r"\s*(.*?) +(\d+) +(\d+) +offcpu-time: *$", re.M)


@dataclass
class Wait:
    comm: str
    tid: int
    ns: int
    kind: str
    # Innermost first.
    stack: list[str]


def waits(data: PerfData) -> list[Wait]:
    found = []
    for block in data.script("--no-inline", "-F", "comm,tid,period,event,ip,sym,dso").split("\n\n"):
        if head := HEAD.search(block):
            kind, *stack = (symbol for symbol, _ in FRAME.findall(block[head.end():]))
            found.append(Wait(head[1], int(head[2]), int(head[3]), kind, stack))
    return found


def time_by_kind(found: list[Wait], function: str | None = None) -> Counter[str]:
    """In nanoseconds, of those that have the function in their stack."""
    total: Counter[str] = Counter()
    for wait in found:
        if function is None or function in wait.stack:
            total[wait.kind] += wait.ns
    return total
