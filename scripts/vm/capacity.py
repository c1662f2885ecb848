# SPDX-License-Identifier: GPL-2.0
"""How many guests this machine runs at once, and whether it must emulate them."""

import fcntl
import functools
import math
import os
import re
import sys
from pathlib import Path
from typing import IO

from .paths import CACHE
from .wait import wait_until

# A guest, and the host's programs beside it.
BYTES_PER_GUEST = 2 << 30


def guests_for(cores: int, memory: int) -> int:
    return max(1, min(cores, memory // BYTES_PER_GUEST))


@functools.cache
def slots() -> int:
    if not (wanted := os.environ.get("PERFNET_GUESTS")):
        return guests_for(len(os.sched_getaffinity(0)),
                          os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    if not re.fullmatch("[1-9][0-9]*", wanted):
        sys.exit(f"PERFNET_GUESTS is {wanted!r}; set it to a number above 0")
    return int(wanted)


def free_slot() -> IO[str] | None:
    for slot in range(slots()):
        file = open(CACHE / f"guest-{slot}.lock", "w")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        except BlockingIOError:
            file.close()
    return None


def take_slot() -> IO[str]:
    """Wait for one of the machine's slots: more guests at once only make each time out."""
    # Without the queue, a run that boots one guest after another would never let another in.
    with open(CACHE / "guest-queue.lock", "w") as queue:
        fcntl.flock(queue, fcntl.LOCK_EX)
        if slot := free_slot():
            return slot
        print(f"==> waiting for one of {slots()} running guests to end", file=sys.stderr)
        return wait_until(free_slot, "a guest to end", timeout=math.inf, interval=0.01)


def kvm_works(device: str = "/dev/kvm", cpuinfo: str = "/proc/cpuinfo") -> bool:
    """Some clouds offer the device with no hardware behind it, for kernels of their own only."""
    return (os.environ.get("PERFNET_KVM") != "0" and os.access(device, os.R_OK | os.W_OK)
            and bool(re.search(r"^flags\s*:.* (vmx|svm)\b", Path(cpuinfo).read_text(), re.M)))
