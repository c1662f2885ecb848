# SPDX-License-Identifier: GPL-2.0
"""The harness itself: a fault here would let other tests pass without showing anything."""

import os

import pytest

from vm.network import HOST, HOST6
from vm.paths import SOURCE


@pytest.mark.all_kernels
def test_guest_runs_commands_and_reaches_the_host(guest):
    result = guest.run("echo \"it's\"\necho out >&2; exit 3", check=False)
    assert (result.status, result.stdout, result.stderr) == (3, "it's\n", "out\n")

    content = os.urandom(300_000)
    guest.put("/tmp/a b/file", content)
    assert guest.get("/tmp/a b/file") == content

    job = guest.start("exec spin")
    job.wait_for_output("ready")
    assert guest.read(f"/proc/{job.pid}/comm") == "spin\n"
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.1)
    assert job.kill().status == 137

    guest.run(f"ping -c 1 {HOST} && ping -c 1 {HOST6}")
    guest.modprobe("sch_netem", "overlay")
    assert "overlay" in guest.read("/proc/filesystems")
    assert "perf version" in guest.run("perf version").stdout


def test_a_kernel_splat_is_noticed(guest):
    guest.run("echo 'WARNING: CPU: 0 PID: 1 at made/up.c:1' > /dev/kmsg")
    assert "made/up.c" in guest.finish_test()
    guest.run("echo 'int3: 0000 [#1] PREEMPT SMP' > /dev/kmsg")
    assert "int3" in guest.finish_test()


@pytest.mark.slow
@pytest.mark.kernels("debug")
@pytest.mark.machine(cpus=1)
def test_a_leak_is_noticed(guest):
    """In a guest of its own, or this scan would clear other tests' leaks away."""
    guest.put("/tmp/burner.ko",
              guest.kernel.build_modules(SOURCE / "tests/burner", "first") / "burner.ko")
    guest.run("insmod /tmp/burner.ko leak=some-text-of-a-few-words && rmmod burner")
    assert "unreferenced object" in guest.finish_test(scan_for_leaks=True)
    guest.reboot()
