# SPDX-License-Identifier: GPL-2.0
"""A user's kernel in QEMU, with the host's files in their usual places."""

import os
import platform
import re
from pathlib import Path

from vm.channel import GuestError, Job, quote
from vm.initramfs import BIN, CHANNEL_DRIVERS, Initramfs
from vm.modules import ModuleTree, modinfo
from vm.qemu import Config, Qemu

from . import Failure
from .image import Image

DRIVERS = (*CHANNEL_DRIVERS, "9pnet_virtio", "9p")
SHARE = "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
OWN_FOLDERS = {"dev", "guest", "host", "init", "proc", "run", "sys"}
# With a host of another architecture, these keep the guest's shell.
PROGRAM_FOLDERS = {"bin", "sbin"}
CONSOLE_LINES = 30
ANSWER_SECONDS = 10

SET_UP = f"""
    {BIN}/busybox --install -s {BIN}
    lacks() {{ echo "the kernel lacks $1" > /dev/kmsg; exit 1; }}
    grep -qw 9p /proc/filesystems || lacks CONFIG_9P_FS
    [ -d /sys/bus/virtio/drivers/9pnet_virtio ] || lacks CONFIG_NET_9P_VIRTIO
    [ -e /proc/sys/kernel/perf_event_paranoid ] || lacks CONFIG_PERF_EVENTS
    [ -d /proc/sys/net/ipv4 ] && ip link set lo up || lacks CONFIG_INET
    mkdir /host /dev/shm /dev/pts
    mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=262144 host /host || exit
    mount -t tmpfs shm /dev/shm; mount -t devpts pts /dev/pts
    mount -t cgroup2 cgroup /sys/fs/cgroup
    ln -s /proc/self/fd /dev/fd; ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout
    ln -s fd/2 /dev/stderr
"""


def show_folder(entry: os.DirEntry[str]) -> str:
    """A link of the host's stays one, unless the guest has a folder of that name already."""
    ours, theirs = quote(entry.path), quote(f"/host{entry.path}")
    target = quote(os.readlink(entry)) if entry.is_symlink() else theirs
    if entry.is_dir(follow_symlinks=False):
        return f"mkdir -p {ours} && mount --bind {theirs} {ours}"
    return f"if [ -e {ours} ]; then mount --bind {theirs} {ours}; else ln -snf {target} {ours}; fi"


def drivers_for(image: Image, modules: ModuleTree | None) -> dict[str, bytes]:
    drivers = modules.with_dependencies(*DRIVERS) if modules else {}
    for release in {modinfo(data, "vermagic").partition(" ")[0] for data in drivers.values()}:
        if modules and image.release and release != image.release:
            raise Failure(f"the modules in {modules.folder} are for Linux {release}, and "
                          f"{image.path} is {image.release}; name its own with --modules")
    return drivers


class UserGuest(Qemu):
    PORTS = ("stdin", "stdout", "stderr", "tunnel")

    def __init__(self, emulator: Path, busybox: Path, image: Image, modules: ModuleTree | None,
                 config: Config) -> None:
        root = Initramfs(busybox, drivers_for(image, modules))
        super().__init__(emulator, image.machine, image.path, root, config)
        self._modules = modules
        self._is_native = image.machine == platform.machine()

    def _devices(self) -> list[str]:
        """The host's programs may need any instruction that its CPU has."""
        return ["-virtfs", SHARE] + ["-cpu", "max,la57=off"] * (self._machine == "x86_64")

    def boot(self) -> None:
        self._boot()
        hidden = OWN_FOLDERS | (set() if self._is_native else PROGRAM_FOLDERS)
        entries = sorted((entry for entry in os.scandir("/") if entry.name not in hidden),
                         key=lambda entry: (entry.is_symlink(), entry.name))
        self.run("\n".join([SET_UP, *map(show_folder, entries), "true"]),
                 timeout=self.config.boot_seconds)

        # init opens the ports before anything is sent to them, and its jobs inherit them.
        for descriptor, name in enumerate(self.PORTS, 5):
            self._channel.request(f'find_port {name}; exec {descriptor}<> "$port"')

    def start_shell(self, command: str) -> Job:
        """In the caller's folder and environment. Pipes let it open /dev/stdout again."""
        paths = [os.environ.get("PATH", os.defpath), BIN][::1 if self._is_native else -1]
        variables = os.environ | {"PATH": ":".join(paths), "TMPDIR": "/dev/shm"}
        words = " ".join(quote(f"{name}={value}") for name, value in variables.items())
        here = Path.cwd()
        if OWN_FOLDERS & set(here.parts[1:2]):
            here = Path("/host", *here.parts[1:])
        self.put("/run/shell", os.fsencode(f"""cd {quote(str(here))}
            {{ env -i {words} /bin/sh -c {quote(command)} <&5 2>&1 >&3 3>&- 5<&- 6>&- 7>&- 8>&- |
                cat >&7; }} 3>&1 | cat >&6
            echo > /run/over"""))
        # A job would ignore SIGINT for good, as all that a shell puts in the background does.
        # The second setsid forks, since it leads a session already.
        self._channel.request(f"mkfifo /run/over; setsid setsid {BIN}/sh /run/shell "
                              "< /dev/null > /dev/null 2>&1")
        return self.start("cat /run/over")

    def start_tunnel(self, port: int) -> None:
        self.start(f"exec nc 127.0.0.1 {port} <&8 >&8")

    def answers(self) -> bool:
        try:
            self.flush_console(ANSWER_SECONDS)
        except (GuestError, OSError):
            return False
        return True

    def explain(self, symptom: str) -> str:
        """What went wrong, by the console, and then the console's end."""
        self.answers()
        console = self.console().replace("\r", "")
        lines = [line for line in console.splitlines() if not re.search(r"\] flush \w+$", line)]
        if lacking := re.search(r"the kernel lacks (CONFIG_\w+)", console):
            where = f"{self._modules.folder} has no such module" if self._modules else \
                "if that is a module, name its folder with --modules"
            symptom = f"{lacking[0]}, which perfnet-vm needs; {where}, or else build it in"
        elif panic := re.search(r"Kernel panic - not syncing: (.*)", console):
            symptom = f"the kernel panicked: {panic[1]}"
        if not lines:
            return (f"{symptom}; its console is empty, so check that the kernel has a driver for "
                    "the serial port")
        return "\n".join([f"{symptom}. Its console ends with:",
                          *(f"    {line}" for line in lines[-CONSOLE_LINES:])])
