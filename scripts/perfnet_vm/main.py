# SPDX-License-Identifier: GPL-2.0
"""The command line, and the life of one run."""

import argparse
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

from vm.channel import GuestError
from vm.modules import ModuleTree
from vm.qemu import Config

from . import Failure
from .guest import UserGuest
from .image import find_modules, read_image
from .programs import find_busybox, find_qemu, first_program
from .relay import Login, has_input, listen

LOCAL_COMMANDS = ("addmap", "compare", "export", "keygen", "receive", "repair")
PASSED_SIGNALS = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR2}
# The si_code of a signal from the terminal, which perfnet gets by itself.
SI_KERNEL = 0x80


def count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,6}", text):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def parse_arguments(version: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "perfnet-vm", "%(prog)s --kernel IMAGE [OPTIONS] PERFNET-COMMAND...",
        "Boot a kernel in QEMU, and run one perfnet command against it.",
        "Example: perfnet-vm --kernel bzImage --icount stat -e task-clock ./prog",
        allow_abbrev=False)
    add = parser.add_argument
    add("--kernel", metavar="IMAGE", type=Path, required=True,
        help="a bzImage for x86-64, or an Image for arm64")
    add("--modules", metavar="DIR", type=Path, help="that kernel's modules, for its drivers")
    add("--module", metavar="KO", help="perfnet.ko for it; without one, the mini recorder runs")
    add("--icount", action="store_true", help="make each instruction take one nanosecond")
    add("--cpus", metavar="N", type=count, default=1, help="default: 1")
    add("--memory", metavar="MB", type=count, default=1024, help="default: 1024")
    add("--append", metavar="TEXT", default="", help="more for the kernel's command line")
    add("--boot-timeout", metavar="SECONDS", type=count, default=120, help="default: 120")
    add("--qemu", metavar="PROGRAM", help="default: qemu-system-MACHINE")
    add("--busybox", metavar="FILE", help="a busybox that the guest can run")
    add("--mini", metavar="FILE", help="a mini recorder that the guest can run")
    add("--version", action="version", version=f"perfnet-vm {version}")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)

    args = parser.parse_args()
    args.command = args.command[args.command[:1] == ["--"]:]
    if not args.command:
        parser.error("give a command of perfnet's, such as: stat ls")
    if args.command[0] in LOCAL_COMMANDS:
        parser.error(f"{args.command[0]} needs no guest; run 'perfnet {args.command[0]}'")
    return args


def config_of(args: argparse.Namespace) -> Config:
    """Random addresses would change a count a little from one boot to the next."""
    cmdline = f"oops=panic {'nokaslr norandmaps' if args.icount else ''} {args.append}"
    return Config(args.cpus, args.memory, cmdline=cmdline, icount=args.icount,
                  boot_seconds=args.boot_timeout)


def recorder_options(args: argparse.Namespace, modules: ModuleTree | None,
                     folder: Path) -> list[str]:
    """DKMS puts perfnet.ko among the kernel's own modules."""
    options = ["--mini", args.mini] if args.mini else []
    if args.module:
        return options + ["--module", args.module]
    if modules and (installed := modules.with_dependencies("perfnet").get("perfnet")):
        (folder / "perfnet.ko").write_bytes(installed)
        options += ["--module", str(folder / "perfnet.ko")]
    return options


def start_perfnet(argv: list[str]) -> subprocess.Popen[bytes]:
    """It inherits all descriptors, for --control and --log-fd."""
    def pass_signals() -> None:
        while True:
            if (info := signal.sigwaitinfo(PASSED_SIGNALS)).si_code != SI_KERNEL:
                perfnet.send_signal(info.si_signo)

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, PASSED_SIGNALS)

    signal.pthread_sigmask(signal.SIG_BLOCK, PASSED_SIGNALS)
    perfnet = subprocess.Popen(argv, close_fds=False, preexec_fn=unblock)
    threading.Thread(target=pass_signals, daemon=True).start()
    return perfnet


def boot_unless_ended(guest: UserGuest, perfnet: subprocess.Popen[bytes]) -> bool:
    """perfnet ends during the boot only if it is interrupted."""
    def watch() -> None:
        while not is_over.wait(0.1):
            if perfnet.poll() is not None:
                guest.pull_plug()

    is_over = threading.Event()
    threading.Thread(target=watch, daemon=True).start()
    try:
        guest.boot()
    except (GuestError, OSError):
        if perfnet.poll() is None:
            # It would only add that its login has failed.
            perfnet.terminate()
            raise
    finally:
        is_over.set()
    return perfnet.poll() is None


def serve(guest: UserGuest, door: socket.socket, perfnet: subprocess.Popen[bytes]) -> None:
    """The boot waits for perfnet's login, so that a mistake in the command costs no time."""
    while not has_input(door):
        if perfnet.poll() is not None:
            return
    with closing(Login(door.accept()[0])) as login:
        if not boot_unless_ended(guest, perfnet):
            return
        login.serve(guest)
        if not guest.answers():
            raise GuestError("the guest has stopped answering")


def run(args: argparse.Namespace, programs: Path) -> int:
    image = read_image(args.kernel)
    modules = find_modules(image, args.modules)
    if not (program := first_program(programs / "perfnet", "perfnet")):
        raise Failure(f"there is no perfnet in {programs} or on the PATH; install it")

    with (tempfile.TemporaryDirectory(prefix="perfnet-vm.") as folder,
          listen(f"{folder}/login", socket.SOCK_SEQPACKET) as door,
          UserGuest(find_qemu(args.qemu, image.machine), find_busybox(args.busybox, image.machine),
                    image, modules, config_of(args)) as guest):
        ssh = [sys.executable, "-I", str(Path(__file__).with_name("login.py")), door.getsockname()]
        perfnet = start_perfnet([str(program), "--remote", "root@guest", "--ssh", shlex.join(ssh),
                                 "--tunnel", "--resume-timeout", "0",
                                 *recorder_options(args, modules, Path(folder)), *args.command])
        try:
            serve(guest, door, perfnet)
        except (GuestError, OSError) as error:
            raise Failure(guest.explain(str(error).partition("\n")[0])) from None
        finally:
            guest.power_off()
            status = perfnet.wait()
    return status if status >= 0 else 128 - status


def main(programs: Path, version: str) -> int:
    """`programs` is the folder in which this program and perfnet are."""
    args = parse_arguments(version)
    try:
        return run(args, programs)
    except (Failure, OSError, subprocess.CalledProcessError) as error:
        # A console may hold anything.
        text = re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda c: f"\\x{ord(c[0]):02x}", str(error))
        print(f"perfnet-vm: {text}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
