# SPDX-License-Identifier: GPL-2.0
"""What a recording takes from a target while nothing happens: wake-ups and memory."""

import re

from .ftrace import instance, stop_and_read
from .report import Report, goal
from .rig import BenchError, Rig

SECONDS = 12
SILENT = "-a -e syscalls:sys_enter_reboot"

ALLOCATION = re.compile(r" (kmalloc|kfree): .* ptr=(\w+)(?:.* bytes_alloc=(\d+))?")
AREA = re.compile(r"^\S+ +(\d+) .* vmalloc", re.M)


def wakeups(rig: Rig, seconds: int) -> float:
    """Of the module's threads, in a second."""
    # Shell builtins do the reading, since an exec would wake a recording. So does the start of
    # this shell, and three flushes follow that.
    text = rig.target.run(f"""threads=$(pidof perfnet perfnet-listen)
        show() {{ for pid in $threads; do
            while read -r line; do echo "$line"; done < /proc/$pid/status; done; }}
        never={rig.scratch}/never; mkfifo $never; exec 5<> $never; rm $never
        read -t 3 x <&5; show; echo ---; read -t {seconds} x <&5; show""").stdout
    before, after = (sum(map(int, re.findall(r"^voluntary_ctxt_switches:\s+(\d+)", part, re.M)))
                     for part in text.split("---\n"))
    if not before:
        raise BenchError("the module has no thread")
    return (after - before) / seconds


def vmalloced(rig: Rig) -> int:
    """Stacks are left out: the kernel keeps a few spare, so they come and go."""
    return sum(int(area[1]) for area in AREA.finditer(rig.target.read("/proc/vmallocinfo"))
               if not re.search("copy_process|dup_task_struct|kernel_clone", area[0]))


def memory(rig: Rig) -> int:
    """The bytes from kmalloc and vmalloc that a recording of one event still holds."""
    # With the host's cache full, the recording below is in its steady state at once.
    with rig.dialled(SILENT):
        pass

    with instance(rig, 8192) as folder:
        rig.target.run(f"""set -e; cd {folder}; echo 0 > options/hash-ptr; cd events/kmem
            echo 'comm ~ "perfnet*" || comm == "insmod"' > kmalloc/filter
            echo 'ptr != 0' > kfree/filter""")
        with rig.loaded(""):
            before = vmalloced(rig)
        rig.target.run(f"cd {folder}/events/kmem; echo 1 > kfree/enable; echo 1 > kmalloc/enable")
        with rig.dialled(SILENT):
            trace = stop_and_read(rig)
            virtual = vmalloced(rig) - before

    held = {}
    for call, address, size in ALLOCATION.findall(trace):
        held[address] = int(size) if call == "kmalloc" else 0
    return sum(held.values()) + max(virtual, 0)


def measure(rig: Rig, report: Report) -> None:
    with rig.listening():
        waiting = wakeups(rig, SECONDS)
    with rig.dialled(SILENT):
        recording = wakeups(rig, SECONDS)
    kilobytes = memory(rig) / 1024

    report.table("With nothing to send:", "What", "Figure")
    report.row("wake-ups a second, listening", f"{waiting:.1f}")
    report.row("wake-ups a second, recording a silent event", f"{recording:.1f}")
    report.row("KiB allocated, recording one event", f"{kilobytes:,.0f}")
    goal("at most 2 wake-ups a second", f"{recording:.1f}", recording <= 2)
    goal("under 1 MiB of memory", f"{kilobytes:,.0f} KiB", kilobytes < 1024)
