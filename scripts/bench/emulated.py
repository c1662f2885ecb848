# SPDX-License-Identifier: GPL-2.0
"""The benchmark's guests, which are those of the tests, and always emulated."""

import functools
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path
from typing import Iterator

from lab.guest import Guest
from lab.host import Host
from lab.ssh import Ssh
from vm import build
from vm.channel import GuestError
from vm.initramfs import find_program
from vm.kernel import DEFAULT_KERNEL
from vm.machine import Config
from vm.paths import BUILD

from .rig import NC, BenchError, Rig

# Every server has these, and ssh would look slow without them.
CPU = ("-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+aes,+pclmulqdq")

COUNTED = Config(cpus=1, memory_mb=4096, qemu_args=CPU, icount=True, measured=True)
ONE_CPU = Config(cpus=1, memory_mb=4096, qemu_args=CPU, measured=True)
TWO_CPUS = Config(cpus=2, memory_mb=4096, qemu_args=CPU, measured=True)


def own_programs() -> list[Path]:
    """The loads and the mini recorder, which are all static."""
    build.make_target("bench-workloads")
    build.make_target("mini")
    return [*(BUILD / "bench").iterdir(), BUILD / "perfnet-mini"]


def equip(guest: Guest, host: Host) -> Rig:
    @functools.cache
    def ssh() -> list[str]:
        Ssh(guest, host).serve()
        return [str(host.folder / "bin/ssh"), "root@openssh"]

    for program in (*map(find_program, (NC, "bash", "chrt", "trace-cmd")), *own_programs()):
        guest.install_program(program)
    return Rig(guest, guest.install_recorder(), host.folder, host.home, ssh,
               prelude="export PATH=/guest/bin:/bin; ", counted=guest.config.icount)


@contextmanager
def emulated_rig(config: Config, folder: Path) -> Iterator[Rig]:
    # Before the guest takes a slot.
    own_programs()
    with Guest(DEFAULT_KERNEL, config) as guest, closing(Host(folder, guest.home)) as host:
        guest.run("cd /proc/sys/kernel; echo 131072 > pid_max; echo 131072 > threads-max")
        try:
            yield equip(guest, host)
        except (OSError, GuestError) as error:
            if guest.alive():
                raise
            raise BenchError(f"the guest has died:\n{guest.console()}") from error
        with redirect_stdout(None):
            if problem := guest.finish_test():
                raise BenchError(problem)
