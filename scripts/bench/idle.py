# SPDX-License-Identifier: GPL-2.0
"""How often the module's threads wake when there is nothing to send."""

import re

from vm.wait import wait_until

from .rig import Rig
from .table import print_goal, print_head, print_row

SECONDS_PER_REPEAT = 5
SILENT = "-a -e syscalls:sys_enter_reboot"


def wakeups(rig: Rig, seconds: int) -> float:
    # Shell builtins do the reading, since an exec would wake a recording.
    text = rig.guest.run(f"""threads=$(pgrep '^perfnet')
        show() {{ for pid in $threads; do
            while read -r line; do echo "$line"; done < /proc/$pid/status; done; }}
        mkfifo /tmp/never; exec 5<> /tmp/never; rm /tmp/never
        read -t 1 <&5; show; echo ---; read -t {seconds} <&5; show""").stdout
    before, after = (sum(map(int, re.findall(r"^voluntary_ctxt_switches:\s+(\d+)", part, re.M)))
                     for part in text.split("---\n"))
    return (after - before) / seconds


def measure(rig: Rig, repeats: int) -> None:
    seconds = SECONDS_PER_REPEAT * repeats
    print_head(f"Idle: wake-ups of the module's threads over {seconds} s", "State", "A second")
    print_row("listening", f"{wakeups(rig, seconds):.1f}")
    with rig.spawn([*rig.remote, "-q", "record", *SILENT.split()]):
        wait_until(lambda: "ring 0" in rig.guest.read("/proc/perfnet"), "the recording",
                   interval=0.2)
        rate = wakeups(rig, seconds)
    print_row("recording a silent event", f"{rate:.1f}")
    print_goal("at most 2 a second", f"{rate:.1f}", rate <= 2)
