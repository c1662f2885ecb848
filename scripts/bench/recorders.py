# SPDX-License-Identifier: GPL-2.0
"""The ways to get a command's samples off the target, all with the same options."""

import os
import shlex
import subprocess
from collections import Counter
from dataclasses import dataclass
from typing import Callable

from vm.network import listening
from vm.wait import wait_until

from .rig import EVENT, NC, PEER_PORT, PERF_RECORD, Rig, finish, wait_for_message
from .samples import TAG, Arrived, count_and_remove

# As the module's sender is. Without it perf shares the CPU with the load, and loses samples.
REALTIME = "chrt -f 1"

# The cheapest of OpenSSH's, given AES instructions.
CIPHER = "aes128-gcm@openssh.com"

# As much as the others' rings.
FTRACE_OPTIONS = f"-e {EVENT} -b 1024"


@dataclass(frozen=True)
class Recorder:
    label: str
    # Takes perf's options and a command. Returns what arrived, if anything is meant to.
    record: Callable[[Rig, str, str], Arrived | None]
    # Programs on the target.
    needs: tuple[str, ...] = ()


def unrecorded(rig: Rig, _: str, command: str) -> None:
    rig.target.run(command)


def overwrite(rig: Rig, options: str, command: str) -> None:
    file = f"{rig.scratch}/perf.data"
    rig.target.run(f"{PERF_RECORD} {options} --overwrite -o {file} {command} && rm {file}")


def realtime(line: str) -> str:
    return f"{REALTIME} bash -o pipefail -c {shlex.quote(line)}"


def through_nc(rig: Rig, options: str, command: str) -> Arrived:
    rig.collect(realtime(f"{PERF_RECORD} {options} -o - {command} | {rig.to_host}"))
    return count_and_remove(rig.output)


def compressed(rig: Rig, options: str, command: str) -> Arrived:
    return through_nc(rig, f"{options} -z", command)


def into_socket(rig: Rig, options: str, command: str) -> Arrived:
    rig.collect(realtime(f"{PERF_RECORD} {options} -o - {command} "
                         f"> /dev/tcp/{rig.host}/{PEER_PORT}"))
    return count_and_remove(rig.output)


def to_tmpfs(rig: Rig, options: str, command: str) -> Arrived:
    file = f"{rig.scratch}/perf.data"
    rig.target.run(realtime(f"{PERF_RECORD} {options} -o {file} {command}"))
    rig.collect(f"bash -c 'cat {file} > /dev/tcp/{rig.host}/{PEER_PORT}' && rm {file}")
    return count_and_remove(rig.output)


def through_ssh(rig: Rig, options: str, command: str) -> Arrived:
    # With a connection of its own, the shell's parent serves nobody else.
    ssh, *rest = rig.ssh()
    argv = [ssh, "-c", CIPHER, *rest[:-1], "-S", "none", rest[-1],
            f"{rig.prelude}chrt -f -p 1 $PPID && "
            + realtime(f"{PERF_RECORD} {options} -o - {command}")]
    with (open(rig.output, "wb") as file,
          rig.spawn(argv, stdout=file, stderr=subprocess.PIPE, env=os.environ) as process):
        finish(process)
    return count_and_remove(rig.output)


def ftrace_unread(rig: Rig, _: str, command: str) -> None:
    rig.target.run(f"trace-cmd start {FTRACE_OPTIONS} && {command} && trace-cmd reset")


def trace_cmd(rig: Rig, _: str, command: str) -> Arrived:
    # The server drops a client whose name it cannot look up, so it gets a list of its own.
    (rig.folder / "hosts").write_text(f"{rig.address} target\n")
    argv = ["unshare", "--map-root-user", "--mount", "sh", "-c",
            f"mount --bind hosts /etc/hosts && exec trace-cmd listen -p {PEER_PORT} -o ftrace"]
    with rig.spawn(argv, stdout=subprocess.DEVNULL):
        wait_until(lambda: listening(PEER_PORT), "trace-cmd listen")
        # It also drops one that is silent for 5 s, and version 7 prepares its header for longer.
        rig.target.run(f"cd {rig.scratch} && trace-cmd record -N {rig.host}:{PEER_PORT} -t -r 1 "
                       f"--file-version 6 {FTRACE_OPTIONS} {command}")
        # The server puts the file together, and then removes its parts.
        wait_until(lambda: len(list(rig.folder.glob("ftrace*"))) == 1, "trace-cmd's file")
    file = next(rig.folder.glob("ftrace*"))
    report = subprocess.run(["trace-cmd", "report", file], check=True, capture_output=True).stdout
    file.unlink()
    return Arrived(Counter({0: report.count(b"%x" % TAG)}))


def dest(rig: Rig, options: str, command: str) -> Arrived:
    with rig.dialled(options):
        rig.target.run(command)
    return count_and_remove(rig.output)


def dest_by_kernel(rig: Rig, options: str, command: str) -> Arrived:
    return dest(rig, f"{options} --writer=kernel", command)


def keyed(rig: Rig, options: str, command: str) -> Arrived:
    with rig.listening(), rig.recording(options):
        rig.target.run(command)
    return count_and_remove(rig.output)


def mini(rig: Rig, options: str, command: str) -> Arrived:
    with rig.receiver(options) as process:
        job = rig.target.start(f"exec perfnet-mini dest={rig.host}")
        try:
            wait_for_message(process, b"recording")
            rig.target.run(command)
        finally:
            job.signal("TERM")
        job.wait()
    return count_and_remove(rig.output)


PERF = ("perf", "bash", "chrt")

NONE = Recorder("none", unrecorded)
FLOOR = Recorder("the floor: `perf record --overwrite`", overwrite, ("perf",))
DEST = Recorder("perfnet, `dest=`", dest)
DEST_KERNEL = Recorder("perfnet, `--writer=kernel`", dest_by_kernel)
KEYED = Recorder("perfnet, `--remote` with a key", keyed)
MINI = Recorder("perfnet-mini", mini, ("perfnet-mini",))
SOCKET = Recorder("`perf record -o - > /dev/tcp/…`", into_socket, PERF)
TMPFS = Recorder("`perf record` to tmpfs", to_tmpfs, PERF)
PIPE = Recorder("`perf record -o - | nc`", through_nc, (*PERF, NC))
ZSTD = Recorder("`perf record -z -o - | nc`", compressed, (*PERF, NC))
SSH = Recorder("`ssh TARGET perf record -o -`", through_ssh, PERF)
FTRACE_FLOOR = Recorder("ftrace's floor: `trace-cmd start`", ftrace_unread, ("trace-cmd",))
TRACE_CMD = Recorder("`trace-cmd record -N -t`", trace_cmd, ("trace-cmd",))

PERF_PEERS = (SOCKET, TMPFS, PIPE, ZSTD, SSH)
SAME_SAMPLES = (DEST, KEYED, MINI, *PERF_PEERS)


def available(rig: Rig, recorders: tuple[Recorder, ...]) -> list[Recorder]:
    """Those that the target has the programs for."""
    needed = {program for recorder in recorders for program in recorder.needs}
    missing = {program for program in needed if not rig.has(program)}
    if missing:
        print(f"==> the target lacks {', '.join(sorted(missing))}, so some rows are left out")
    return [recorder for recorder in recorders if missing.isdisjoint(recorder.needs)]
