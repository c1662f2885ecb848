# SPDX-License-Identifier: GPL-2.0
"""`perfnet receive --serve`, and the files that it leaves."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable

from lab.host import Host, Process
from lab.perf import hottest
from peers.target import Target


def serve(host: Host, *options: str) -> Process:
    return host.receive("--serve", "served", *options)


def simulated(hostname: str = "simulated", **traits: Any) -> Target:
    return Target(hostname, options=("cpu-clock", "", "", ""), **traits)


def stop(server: Process) -> Process:
    server.signal(signal.SIGINT)
    return server.wait()


def workers_of(server: Process) -> list[int]:
    pid = server.popen.pid
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def spins(host: Host, path: Path) -> int:
    samples = host.data(str(path)).samples()
    assert hottest(samples)[0] == "spin_loop"
    return len(samples)


def served(host: Host, count: Callable[[Host, Path], int] = spins) -> dict[str, int]:
    """What the files hold, by their names less the time."""
    paths = sorted((host.folder / "served").iterdir())
    with ThreadPoolExecutor(2) as pool:
        return {re.sub(r"-\d{8}-\d{6}", "", path.name): found
                for path, found in zip(paths, pool.map(lambda path: count(host, path), paths))}
