# SPDX-License-Identifier: GPL-2.0
"""Real runtimes, with the flags that docs/symbols.md gives for them."""

import re
import subprocess
from collections import defaultdict

import pytest

from harness.live import interrupt
from harness.names import USER_CLOCK, hot_names
from lab.programs import build_go, install, install_node
from vm import tools
from vm.paths import SOURCE

pytestmark = [pytest.mark.slow, pytest.mark.machine(memory_mb=2000)]

PROGRAMS = SOURCE / "tests/programs"
JDK = "usr/lib/jvm/java-17-openjdk-amd64"


def test_node_with_code_that_is_collected_and_replaced(guest, host, remote):
    install_node(guest)
    guest.put("/tmp/churn.js", PROGRAMS / "churn.js")
    remote.run("record", *USER_CLOCK, "sh", "-c",
               "cd /tmp; exec node --perf-prof --expose-gc churn.js 30 150")

    for data in host.data().by_each_perf():
        names_at = defaultdict(set)
        for sample in data.samples():
            if phase := re.search(r"(phase_\d+)_hot", sample.symbol):
                assert phase[1] == sample.comm
                names_at[sample.ip].add(phase[1])
        assert len(set().union(*names_at.values())) > 20
        assert any(len(names) > 1 for names in names_at.values()), "no address was reused"


def test_a_jvm_that_writes_its_map_as_it_ends(guest, host, remote):
    install(guest, "runtimes", [f"{JDK}/bin/java", *(f"{JDK}/lib/{name}.so" for name in (
        "libjli", "libjava", "libjimage", "libjsvml", "server/libjvm"))],
        f"{JDK}/lib/modules", f"{JDK}/lib/jvm.cfg", f"{JDK}/lib/server/classes.jsa", prefix="")
    subprocess.run([tools.launcher("runtimes", "javac"), "-d", host.folder, PROGRAMS / "Hot.java"],
                   check=True)
    guest.put("/tmp/Hot.class", host.folder / "Hot.class")
    java = (f"/{JDK}/bin/java -Xmx64m -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
            "-cp /tmp Hot 20000")
    remote.run("record", *USER_CLOCK, *java.split())
    assert "Hot.stir" in hot_names(host.data())["java"]

    # And one that outlives the recording.
    recorder = remote.begin("record", *USER_CLOCK)
    guest.run("mkfifo /tmp/go")
    job = guest.start_ready(f"exec {java} <> /tmp/go")
    assert "perfnet addmap" in interrupt(recorder).stderr
    guest.run("echo > /tmp/go")
    job.wait()
    (host.folder / "map").write_bytes(guest.get(f"/tmp/perf-{job.pid}.map"))
    host.run("addmap", "-p", str(job.pid), "perf.data", "map")
    assert "Hot.stir" in hot_names(host.data())["java"]


def test_go_as_it_is_built_and_as_it_is_stripped(guest, host, record):
    builds = {"plain": (), "stripped": ("-ldflags=-s -w",), "noid": ("-ldflags=-s -B none",),
              "external": ("-buildmode=pie",
                           "-ldflags=-s -linkmode=external -extldflags=-static-pie")}
    for name, flags in builds.items():
        guest.put(f"/tmp/{name}", build_go(host, name, *flags, PROGRAMS / "hot.go"))

    with record(*USER_CLOCK):
        jobs = [guest.start_ready(f"exec /tmp/{name} 2>&1") for name in builds]
        guest.wait_for_cpu_time(*(job.pid for job in jobs), ms=200)
    names = hot_names(host.data())
    assert [names[name] for name in builds] == ["main.stir"] * len(builds)
