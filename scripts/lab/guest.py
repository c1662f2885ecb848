# SPDX-License-Identifier: GPL-2.0
"""A guest that tests share, and the checks between one test and the next."""

import contextlib
import re
import shutil
import tempfile
from itertools import pairwise
from pathlib import Path

from vm import build, tools
from vm.channel import GuestError, Job, Result
from vm.initramfs import BIN, with_libraries
from vm.kernel import BOARDS, SLOW_BOARDS, get_kernel
from vm.machine import Config, Machine
from vm.wait import wait_until

from .recorders import KernelModule, Recorder

KERNEL_TROUBLE = re.compile(
    r"WARNING:|BUG:|kernel BUG|Oops|KASAN|UBSAN|Kernel panic|general protection fault|"
    r"Call Trace:|rcu.*detected.*stall|INFO: task .* blocked|INFO: trying to register|"
    r"refcount_t:|list_(add|del) corruption|int3: ")

# kmemleak reports no object that is younger.
KMEMLEAK_MIN_AGE = 5

# Twice the longest period of a recording's timers.
QUIET_SECONDS = 2


class Guest(Machine):
    """Has perf and the workloads on its PATH. What a test puts in /tmp is removed after it."""

    def __init__(self, kernel_name: str, config: Config) -> None:
        kernel = get_kernel(kernel_name)
        # Built before the boot, so as not to hold one of the machine's slots meanwhile.
        kernel.module
        build.host_program()
        root = kernel.initramfs()
        for program in build.workloads(kernel.userland).iterdir():
            if program.name in config.only_workloads or not config.only_workloads:
                root.add_program(program)
        if kernel_name not in BOARDS + SLOW_BOARDS and not config.only_workloads:
            root.add_program(tools.root("perf") / "usr/bin/perf", tools.root("perf"))
        # The host's HOME while this guest lives, so that its symbols are fetched once.
        self.home = Path(tempfile.mkdtemp(prefix="perfnet-home."))
        # What insmod() and rmmod() start and stop, until the test ends.
        self.recorder: Recorder = KernelModule()
        self._log_start = 0
        self._cleanups: list[str] = []
        super().__init__(kernel, root, config)

    def _boot(self) -> None:
        self._jobs: list[Job] = []
        self._installed: set[str] = set()
        self._cleanups.clear()
        super()._boot()
        # kmemleak's own scans would hold a test up at random. leaks() asks for them.
        self.run("file=/sys/kernel/debug/kmemleak; [ ! -e $file ] || echo scan=off > $file")

    def close(self) -> None:
        super().close()
        shutil.rmtree(self.home)

    def start(self, command: str) -> Job:
        """Start a job, which ends with the test at the latest."""
        self._jobs.append(super().start(command))
        return self._jobs[-1]

    def start_ready(self, command: str) -> Job:
        """Start a workload, and return once it says that it is ready."""
        job = self.start(command)
        job.wait_for_output("ready")
        return job

    def mount(self, path: str, arguments: str = "-t tmpfs") -> None:
        """Mount a file system until the test ends, or unmounts it."""
        self.run(f"mkdir -p {path} && mount {arguments} test {path}")
        self.defer(f"! grep -q ' {path} ' /proc/mounts || umount {path}")

    def mount_overlay(self, lower: str, path: str) -> None:
        self.modprobe("overlay")
        self.run(f"mkdir {path}.upper {path}.work")
        self.mount(path, "-t overlay "
                   f"-o lowerdir={lower},upperdir={path}.upper,workdir={path}.work")

    def defer(self, command: str) -> None:
        """Run a command after the test, to undo a change. The last deferred runs first."""
        self._cleanups.append(command)

    def install(self, path: str, source: Path) -> str:
        if path not in self._installed:
            self.put(path, source)
            self._installed.add(path)
        return path

    def install_program(self, program: Path) -> str:
        """Put a program of the host's on the PATH, with its libraries."""
        for path, source in with_libraries(program).items():
            self.install(path, source)
        return f"{BIN}/{program.name}"

    def install_recorder(self) -> str:
        return self.recorder.install(self)

    def insmod_command(self, parameters: str = "") -> str:
        """The guest's shell splits the parameters. Of two with one name, the last counts."""
        recorder = self.recorder
        return f"{recorder.load} {self.install_recorder()} {recorder.patient} {parameters}"

    def insmod(self, parameters: str = "", check: bool = True) -> Result:
        return self.run(self.insmod_command(parameters), check)

    def rmmod(self) -> None:
        self.start_rmmod().wait()

    def start_rmmod(self) -> Job:
        return self.start(self.recorder.unload)

    def set_parameter(self, name: str, value: str, check: bool = True) -> Result:
        return self.run(f"echo '{value}' > /sys/module/perfnet/parameters/{name}", check)

    def status(self) -> dict[str, str]:
        """/proc/perfnet. Of equal keys the last counts."""
        return dict(re.findall(r"^\s*([^:\n]+):[ \t]*(.*)$", self.recorder.status(self), re.M))

    def wait_for_state(self, state: str) -> None:
        wait_until(lambda: self.status().get("state") == state, f"the state '{state}'",
                   interval=0.05)

    def wait_until_drained(self, ring: int) -> None:
        """Until the host has acked all that the CPU's rings have had."""
        def drained() -> bool:
            status = self.status()
            return all(fill.startswith("0 ") for fill
                       in (status[f"ring {ring}"], status.get(f"compact ring {ring}", "0 ")))

        wait_until(drained, "the rings to drain", interval=0.05)

    def wait_for_cpu_time(self, *pids: int, ms: int) -> None:
        """Until each has run for that much longer in user space, and so has been sampled.

        While the host holds the guest up, CPU time passes with no sample. So the time between
        two looks counts for half of the whole at most.
        """
        def used() -> list[int]:
            return [10 * int(self.read(f"/proc/{pid}/stat").rpartition(")")[2].split()[11])
                    for pid in pids]

        def has_run() -> bool:
            looks.append(used())
            return all(sum(min(now - then, ms / 2) for then, now in pairwise(times)) >= ms
                       for times in zip(*looks))

        looks = [used()]
        wait_until(has_run, f"{ms} ms of CPU time", interval=0.1)

    def let_time_pass(self) -> None:
        """For showing that something does not happen, which no condition can. A wait that
        turns out longer must not change the verdict."""
        self.run(f"sleep {QUIET_SECONDS}")

    def panic_and_reboot(self) -> None:
        assert not KERNEL_TROUBLE.search(self.log())
        with contextlib.suppress(GuestError, OSError):
            self.run("echo c > /proc/sysrq-trigger")
        wait_until(lambda: not self.alive(), "the panic")
        assert "Kernel panic" in self.log()
        self._log_start = len(self.console())
        self.reboot()

    def uptime(self) -> float:
        return float(self.read("/proc/uptime").split()[0])

    def log(self) -> str:
        """The kernel's log since the test began."""
        if self.alive():
            self.flush_console()
        return self.console()[self._log_start:]

    def module_log(self) -> list[str]:
        """The recorder's own lines, without their prefix."""
        return self.recorder.log(self)

    def leaks(self) -> str:
        """kmemleak's report of new leaks, on the debug kernel."""
        # An object is reported only once two scans have seen it unchanged.
        return self.run(f"""set -e; cd /sys/kernel/debug
            echo scan > kmemleak; sleep {KMEMLEAK_MIN_AGE}; echo scan > kmemleak
            cat kmemleak; echo clear > kmemleak""", timeout=600).stdout

    def _clean(self) -> None:
        for job in self._jobs:
            if job.running():
                job.kill()
        self.run("\n".join(["set -e", self.recorder.clean_up, *reversed(self._cleanups),
                            "rm -rf /tmp/* /root/.debug"]))
        self.recorder = KernelModule()
        self._jobs.clear()
        self._cleanups.clear()
        self.flush_console()

    def finish_test(self, scan_for_leaks: bool = False) -> str | None:
        """Make the guest fit for the next test, or say what is wrong with it."""
        problem = None
        try:
            self._clean()
            if scan_for_leaks and (leaks := self.leaks()):
                problem = f"this test or an earlier one leaked; --leaks tells which:\n{leaks}"
        except (GuestError, OSError) as error:
            problem = f"the guest could not be cleaned: {error}"
        console = self.console()
        log, self._log_start = console[self._log_start:], len(console)
        print(log)
        if trouble := KERNEL_TROUBLE.search(log):
            problem = "the kernel complained:\n" + log[log.rfind("\n", 0, trouble.start()) + 1:]
        return problem


class GuestPool:
    """Keeps one guest up for as long as tests want the same kind."""

    def __init__(self) -> None:
        self._guest: Guest | None = None

    def get(self, kernel: str, config: Config) -> Guest:
        if self._guest and (self._guest.kernel.name, self._guest.config) != (kernel, config):
            self.discard()
        if not self._guest:
            self._guest = Guest(kernel, config)
        return self._guest

    def discard(self) -> None:
        if self._guest:
            self._guest.close()
        self._guest = None
