# SPDX-License-Identifier: GPL-2.0
"""One QEMU process, its console, and the channel to its init. perfnet-vm is built on this too."""

import secrets
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .capacity import kvm_works
from .channel import Channel, GuestError, Job, Result, quote
from .initramfs import Initramfs
from .wait import TIMEOUT, wait_until

CMDLINE = "loglevel=5 panic=-1 printk.devkmsg=on cryptomgr.notests"
# For each machine, QEMU's arguments and the kernel's. arm64's core has 16 KiB pages.
HARDWARE = {
    "x86_64": ("-M q35", "console=ttyS0 no_timer_check"),
    "aarch64": ("-M virt -cpu cortex-a76", "console=ttyAMA0"),
    "arm": ("-M virt,highmem=off -cpu cortex-a15", "console=ttyAMA0"),
    "riscv64": ("-M virt -cpu rv64", "console=ttyS0"),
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
    boot_seconds: float = 600


class Qemu:
    """Runs from _boot() until close()."""

    # The names of virtio ports beside the channel's two. Their sockets are in `ports`.
    PORTS: tuple[str, ...] = ()

    def __init__(self, emulator: Path, machine: str, image: Path, root: Initramfs,
                 config: Config) -> None:
        self.config = config
        self._emulator, self._machine, self._image = emulator, machine, image
        self._folder = tempfile.TemporaryDirectory(prefix="perfnet-guest.")
        self._initramfs = Path(self._folder.name, "initramfs")
        self._console = Path(self._folder.name, "console")
        self._qemu: subprocess.Popen[bytes] | None = None
        self.ports: dict[str, socket.socket] = {}
        self._console.touch()
        root.write(self._initramfs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _may_use_kvm(self) -> bool:
        """QEMU goes on to emulation by itself if KVM then refuses it."""
        return (self._machine == "x86_64" and not self.config.icount
                and not self.config.measured and kvm_works())

    def _devices(self) -> list[str]:
        return []

    def _qemu_command(self, ports: dict[str, int]) -> list[str]:
        config = self.config
        hardware, cmdline = HARDWARE[self._machine]
        # setpriv ends QEMU even if this process is killed.
        command = ["setpriv", "--pdeathsig", "KILL", str(self._emulator)]
        command += f"""{hardware} {"-accel kvm" * self._may_use_kvm()} -accel tcg
            -smp {config.cpus} -m {config.memory_mb} -nodefaults -display none -no-reboot""".split()
        command += [*self._devices(), "-device", "virtio-serial-pci"]
        for name, fd in ports.items():
            command += ["-chardev", f"socket,id={name},fd={fd}",
                        "-device", f"virtserialport,chardev={name},name={name}"]
        if not config.measured:
            cmdline += " mitigations=off"
        if config.icount:
            command += ["-icount", "shift=0"]
        return command + ["-kernel", str(self._image), "-initrd", str(self._initramfs),
                          "-append", f"{cmdline} {CMDLINE} {config.cmdline}", "-serial", "stdio",
                          *config.qemu_args]

    def _start_qemu(self) -> None:
        with ExitStack() as stack, open(self._console, "ab") as console:
            far_ends = {}
            for name in ("requests", "events", *self.PORTS):
                self.ports[name], far_end = socket.socketpair()
                far_ends[name] = stack.enter_context(far_end).fileno()
            self._channel = Channel(self.ports["requests"], self.ports["events"])
            self._qemu = subprocess.Popen(self._qemu_command(far_ends), stdin=subprocess.DEVNULL,
                                          pass_fds=list(far_ends.values()), stdout=console,
                                          stderr=console, process_group=0)
        try:
            # A port drops what it is sent before the guest opens it.
            if self._channel.report(-1, "ready", self.config.boot_seconds) is None:
                raise GuestError(f"it was not ready after {self.config.boot_seconds:g} s")
        except (GuestError, OSError) as error:
            raise GuestError(f"the guest did not boot: {error}\n{self.console()}") from None

    def _boot(self) -> None:
        try:
            self._start_qemu()
        except GuestError:
            # QEMU can fail an assertion of its own while a second CPU starts.
            self.power_off()
            if not self._qemu or self._qemu.returncode != -signal.SIGABRT:
                raise
            self._start_qemu()

    def pull_plug(self) -> None:
        """The guest closes no connection. Any thread may call this."""
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()

    def power_off(self) -> None:
        self.pull_plug()
        for port in self.ports.values():
            port.close()

    def close(self) -> None:
        self.power_off()
        self._folder.cleanup()

    def alive(self) -> bool:
        return bool(self._qemu and self._qemu.poll() is None)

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

    def console(self) -> str:
        """All that the kernel has printed, over every boot."""
        return self._console.read_text(errors="replace")

    def flush_console(self, timeout: float = TIMEOUT) -> None:
        """Wait until console() holds all that was logged before this call."""
        mark = f"flush {secrets.token_hex(4)}"
        self._channel.request(f"echo {mark} > /dev/kmsg", timeout=timeout)
        wait_until(lambda: mark in self.console(), "the console", timeout, interval=0.005)
