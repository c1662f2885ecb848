# SPDX-License-Identifier: GPL-2.0
"""One QEMU guest."""

import fcntl
import math
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from . import network
from .channel import Channel, GuestError, Job, Result, quote
from .initramfs import Initramfs
from .kernel import Kernel
from .paths import CACHE
from .wait import TIMEOUT, wait_until

# QEMU 7.2 can let one CPU run a stale translation of code that another has just patched, with
# the kernel's temporary breakpoint still in it. Such a crash says nothing about the guest's code.
STALE_CODE = "int3: 0000 [#1]"

SLOTS = 2
BOOT_TIMEOUT = 600
CMDLINE = "loglevel=5 panic=-1 printk.devkmsg=on cryptomgr.notests"
# For each machine, QEMU's arguments and the kernel's. This core has a PMU and 16 KiB pages.
HARDWARE = {
    "x86_64": ("-M q35", "console=ttyS0 no_timer_check"),
    "aarch64": ("-M virt -cpu cortex-a76", "console=ttyAMA0"),
}


@dataclass(frozen=True)
class Config:
    cpus: int = 2
    memory_mb: int = 1536
    cmdline: str = ""
    qemu_args: tuple[str, ...] = ()
    # The guest's clock counts instructions, one a nanosecond.
    icount: bool = False
    # A second guest needs a tap of its own.
    tap: str = network.TAP


def free_slot() -> IO[str] | None:
    for slot in range(SLOTS):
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
        print(f"==> waiting for one of {SLOTS} running guests to end", file=sys.stderr)
        return wait_until(free_slot, "a guest to end", timeout=math.inf, interval=0.01)


class Machine:
    """Runs from construction until close()."""

    def __init__(self, kernel: Kernel, root: Initramfs, config: Config = Config()) -> None:
        network.enter_private_network()
        self.kernel = kernel
        self.config = config
        self._folder = tempfile.TemporaryDirectory(prefix="perfnet-guest.")
        self._initramfs = Path(self._folder.name, "initramfs")
        self._console = Path(self._folder.name, "console")
        root.write(self._initramfs)
        self._slot = take_slot()
        try:
            self._boot()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _qemu_command(self, ports: dict[str, int]) -> list[str]:
        config, machine = self.config, self.kernel.machine
        hardware, cmdline = HARDWARE[machine]
        # setpriv ends QEMU even if this process is killed.
        command = f"""setpriv --pdeathsig KILL qemu-system-{machine} {hardware} -accel tcg
            -smp {config.cpus} -m {config.memory_mb} -nodefaults -display none -no-reboot
            -netdev tap,id=net,ifname={config.tap},script=no,downscript=no,vnet_hdr=on
            -device virtio-net-pci,netdev=net,romfile= -device virtio-serial-pci""".split()
        for name, fd in ports.items():
            command += ["-chardev", f"socket,id={name},fd={fd}",
                        "-device", f"virtserialport,chardev={name},name={name}"]
        if config.icount:
            command += ["-icount", "shift=0"]
        return command + ["-kernel", str(self.kernel.image), "-initrd", str(self._initramfs),
                          "-append", f"{cmdline} {CMDLINE} {config.cmdline}", "-serial", "stdio",
                          *config.qemu_args]

    def _start_qemu(self, attempts: int = 3) -> None:
        self._console.touch()
        start = self._console.stat().st_size
        requests, far_requests = socket.socketpair()
        events, far_events = socket.socketpair()
        ports = {"requests": far_requests.fileno(), "events": far_events.fileno()}
        self._channel = Channel(requests, events)
        with far_requests, far_events, open(self._console, "ab") as console:
            self._qemu = subprocess.Popen(self._qemu_command(ports), pass_fds=list(ports.values()),
                                          stdin=subprocess.DEVNULL, stdout=console, stderr=console,
                                          start_new_session=True)
        try:
            # A port drops what it is sent before the guest opens it.
            if self._channel.report(-1, "ready", BOOT_TIMEOUT) is None:
                raise GuestError("timed out")
        except (GuestError, OSError) as error:
            if attempts > 1 and STALE_CODE.encode() in self._console.read_bytes()[start:]:
                self.power_off()
                os.truncate(self._console, start)
                return self._start_qemu(attempts - 1)
            raise GuestError(f"the guest did not boot: {error}\n{self.console()}") from None

    def _boot(self) -> None:
        self._start_qemu()
        self.run(f"""set -e
            ipv6=/proc/sys/net/ipv6
            [ ! -d $ipv6 ] || echo 0 > $ipv6/conf/eth0/accept_dad
            ip link set lo up
            ip link set eth0 up
            ip address add {network.GUEST}/24 dev eth0
            [ ! -d $ipv6 ] || ip address add {network.GUEST6}/64 dev eth0""")

    def power_off(self) -> None:
        """Pull the plug: the guest closes no connection."""
        self._qemu.kill()
        self._qemu.wait()
        self._channel.close()

    def reboot(self) -> None:
        self.power_off()
        self._boot()

    def close(self) -> None:
        self.power_off()
        self._slot.close()
        self._folder.cleanup()

    def alive(self) -> bool:
        return self._qemu.poll() is None

    def start(self, command: str) -> Job:
        return self._channel.start(command)

    def run(self, command: str, check: bool = True, timeout: float = TIMEOUT) -> Result:
        return self.start(command).wait(check, timeout)

    def put(self, path: str, content: bytes | str | Path) -> None:
        """Write an executable file, making its folder if need be."""
        if isinstance(content, Path):
            content = content.read_bytes()
        elif isinstance(content, str):
            content = content.encode()
        self._channel.request(f"put {quote(path)} {len(content)}", content)

    def get(self, path: str) -> bytes:
        return self._channel.request(f"cat {quote(path)}")

    def read(self, path: str) -> str:
        return self.get(path).decode(errors="replace")

    def modprobe(self, *names: str) -> None:
        """Load some of the kernel's own modules, such as sch_netem or overlay."""
        loaded = {line.split()[0] for line in self.read("/proc/modules").splitlines()}
        for name, data in self.kernel.stock_modules(*names).items():
            if name not in loaded:
                self.put(f"/guest/modules/{name}.ko", data)
                self.run(f"insmod /guest/modules/{name}.ko")

    def console(self) -> str:
        """All that the kernel has printed, over every boot."""
        return self._console.read_text(errors="replace")

    def flush_console(self, timeout: float = TIMEOUT) -> None:
        """Wait until console() holds all that was logged before this call."""
        mark = f"flush {secrets.token_hex(4)}"
        self._channel.request(f"echo {mark} > /dev/kmsg", timeout=timeout)
        wait_until(lambda: mark in self.console(), "the console", timeout, interval=0.005)
