# SPDX-License-Identifier: GPL-2.0
"""One QEMU guest."""

import secrets
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from . import network, tools
from .capacity import kvm_works, take_slot
from .channel import Channel, GuestError, Job, Result, quote
from .initramfs import Initramfs
from .kernel import Kernel
from .wait import TIMEOUT, wait_until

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
    # Files take memory, so a small guest has only these workloads, and no perf.
    only_workloads: tuple[str, ...] = ()
    cmdline: str = ""
    qemu_args: tuple[str, ...] = ()
    # The guest's clock counts instructions, one a nanosecond.
    icount: bool = False
    # For figures that compare: always emulated, and with the mitigations that slow emulation down.
    measured: bool = False


class Machine:
    """Runs from construction until close()."""

    def __init__(self, kernel: Kernel, root: Initramfs, config: Config = Config()) -> None:
        network.enter_private_network()
        self.kernel = kernel
        self.config = config
        self._emulator = tools.launcher(f"qemu-{kernel.machine}", f"qemu-system-{kernel.machine}")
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

    def _may_use_kvm(self) -> bool:
        """QEMU goes on to emulation by itself if KVM then refuses it."""
        return (self.kernel.machine == "x86_64" and not self.config.icount
                and not self.config.measured and kvm_works())

    def _qemu_command(self, ports: dict[str, int]) -> list[str]:
        config, machine = self.config, self.kernel.machine
        hardware, cmdline = HARDWARE[machine]
        # setpriv ends QEMU even if this process is killed.
        command = ["setpriv", "--pdeathsig", "KILL", str(self._emulator)]
        command += f"""{hardware} {"-accel kvm" * self._may_use_kvm()} -accel tcg
            -smp {config.cpus} -m {config.memory_mb} -nodefaults -display none -no-reboot
            -netdev tap,id=net,ifname={network.TAP},script=no,downscript=no,vnet_hdr=on
            -device virtio-net-pci,netdev=net,romfile= -device virtio-serial-pci""".split()
        for name, fd in ports.items():
            command += ["-chardev", f"socket,id={name},fd={fd}",
                        "-device", f"virtserialport,chardev={name},name={name}"]
        if not config.measured:
            cmdline += " mitigations=off"
        if config.icount:
            command += ["-icount", "shift=0"]
        return command + ["-kernel", str(self.kernel.image), "-initrd", str(self._initramfs),
                          "-append", f"{cmdline} {CMDLINE} {config.cmdline}", "-serial", "stdio",
                          *config.qemu_args]

    def _start_qemu(self) -> None:
        requests, far_requests = socket.socketpair()
        events, far_events = socket.socketpair()
        ports = {"requests": far_requests.fileno(), "events": far_events.fileno()}
        self._channel = Channel(requests, events)
        with far_requests, far_events, open(self._console, "ab") as console:
            self._qemu = subprocess.Popen(self._qemu_command(ports), pass_fds=list(ports.values()),
                                          stdin=subprocess.DEVNULL, stdout=console, stderr=console,
                                          process_group=0)
        try:
            # A port drops what it is sent before the guest opens it.
            if self._channel.report(-1, "ready", BOOT_TIMEOUT) is None:
                raise GuestError("timed out")
        except (GuestError, OSError) as error:
            raise GuestError(f"the guest did not boot: {error}\n{self.console()}") from None

    def _boot(self) -> None:
        try:
            self._start_qemu()
        except GuestError:
            # QEMU can fail an assertion of its own while a second CPU starts.
            self.power_off()
            if self._qemu.returncode != -signal.SIGABRT:
                raise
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

    def read_quietly(self, path: str) -> str:
        """A short text. No process is started, so a recording gains no records."""
        lines = 'while IFS= read -r line; do echo "$line"; done'
        return self._channel.request(f"{lines} < {quote(path)}").decode(errors="replace")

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
