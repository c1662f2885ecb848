# SPDX-License-Identifier: GPL-2.0
"""Checking the names of kernel samples."""

import bisect
from collections import defaultdict

from lab.guest import Guest
from lab.perf import PerfData, Sample

KERNEL_WORK = "dd if=/dev/urandom of=/dev/null bs=64k count=50; ls -l /proc/1/ /sys/kernel; ps"


class Kallsyms:
    """The judge: what the guest itself calls an address."""

    def __init__(self, guest: Guest) -> None:
        self._names: dict[int, set[str]] = defaultdict(set)
        for line in guest.run("dd if=/proc/kallsyms bs=64k status=none").stdout.splitlines():
            address, _, name = line.split()[:3]
            # RISC-V's modules keep their local labels.
            if not name.startswith((".L", "$")):
                self._names[int(address, 16)].add(name)
        self._addresses = sorted(self._names)
        self.text = next(address for address in self._addresses if "_stext" in self._names[address])
        # ARM's modules lie just below its kernel.
        self._start = 1 << 63 if self.text >> 63 else 0xbf00_0000

    def check(self, data: PerfData) -> None:
        for reader in data.by_each_perf():
            self._check(reader.samples())

    def _check(self, all_samples: list[Sample]) -> None:
        # perfnet itself was loaded after the list was taken.
        samples = [sample for sample in all_samples
                   if sample.ip >= self._start and not sample.dso.endswith("/perfnet.ko")]
        named = [sample for sample in samples if sample.symbol != "[unknown]"]
        for sample in named:
            address = self._addresses[bisect.bisect_right(self._addresses, sample.ip) - 1]
            assert sample.symbol in self._names[address], sample
        assert len(named) > 0.98 * len(samples)
        assert len({sample.symbol for sample in named}) > 10
