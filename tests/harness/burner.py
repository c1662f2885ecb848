# SPDX-License-Identifier: GPL-2.0
"""A module that burns time in a function whose name tells its build."""

from lab.guest import Guest
from lab.perf import PerfData, hottest
from vm.paths import SOURCE


def load_burner(guest: Guest, variant: str) -> None:
    guest.put("/tmp/burner.ko",
              guest.kernel.build_modules(SOURCE / "tests/burner", variant) / "burner.ko")
    guest.run("insmod /tmp/burner.ko")
    guest.defer("[ ! -d /sys/module/burner ] || rmmod burner")


def burn(guest: Guest) -> int:
    """Return the pid that did it."""
    job = guest.start("echo 100 > /sys/module/burner/parameters/ticks")
    job.wait()
    return job.pid


def assert_burned_in(data: PerfData, pid: int, variant: str) -> None:
    for reader in data.by_each_perf():
        samples = reader.samples(pid=pid)
        assert hottest(samples)[0] == f"burn_{variant}"
        assert "burner" in hottest(samples)[1]
        assert {sample.symbol for sample in samples if sample.symbol.startswith("burn_")} == \
            {f"burn_{variant}"}
