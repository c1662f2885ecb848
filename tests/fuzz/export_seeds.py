# SPDX-License-Identifier: GPL-2.0
"""Finished recordings, and programs with symbols."""

import tempfile
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Iterator

from lab.elf import workload
from lab.host import Host
from peers import machine
from peers.scheduler import BEGAN, Scheduler
from vm import network


def recording() -> bytes:
    network.enter_private_network()
    with (redirect_stdout(None), tempfile.TemporaryDirectory() as name,
          closing(Host(Path(name), Path(name))) as host):
        receiver = host.receive("-e", "cpu-clock", "-g", "--off-cpu")
        target = Scheduler().call().wait_until_running()
        target.send_data(target.sample(when=BEGAN + 1, depth=3) + target.leave(machine.PID, 1000))
        target.finish_at(9000)
        receiver.wait()
        return (host.folder / "perf.data").read_bytes()


def files() -> Iterator[bytes]:
    yield recording()
    yield machine.vdso()
    yield workload("clocks").read_bytes()
