# SPDX-License-Identifier: GPL-2.0
"""Tasks and maps that were there before the recording began."""

import re
from collections import Counter

import pytest

from harness import numbered
from lab.elf import workload
from lab.perf import hottest_user
from harness.relay import Relay
from vm.wait import wait_until

STREAM_EXECED = 3


def threads(guest):
    """The name of every thread, by its id."""
    text = guest.run("cat /proc/[0-9]*/task/*/stat", check=False).stdout
    return {int(tid): name for tid, name in re.findall(r"^(\d+) \((.*)\) ", text, re.M)}


def executable_maps(guest, pid):
    rows = re.findall(r"^(\w+)-(\w+) (..x.) (\w+) \S+ \d+ +(.*)$", guest.read(f"/proc/{pid}/maps"),
                      re.M)
    return {(int(start, 16), int(end, 16) - int(start, 16), int(offset, 16), mode, path or "//anon")
            for start, end, mode, offset, path in rows if path != "[vsyscall]"}


@pytest.mark.quick
@pytest.mark.all_kernels
@pytest.mark.kernels("6.1", "6.12")
@pytest.mark.mini
def test_the_walk_agrees_with_proc(guest, host, record):
    for path in ("/tmp/lower/app", "/tmp/deleted", "/tmp/a b"):
        guest.put(path, workload("spin"))
    guest.mount_overlay("/tmp/lower", "/tmp/merged")
    jobs = []
    for command in ("/tmp/merged/app", "/tmp/deleted", "'/tmp/a b'", "spin_32", "jit name",
                    "crowd 5 5"):
        jobs.append(guest.start_ready(f"exec {command}"))
        jobs[-1].signal("STOP")
    guest.run("rm /tmp/deleted")

    before = threads(guest)
    with record("-e", numbered.EVENT):
        guest.run("count 1")
    lasting = before.items() & threads(guest).items()

    data = host.data()
    names = data.names()
    assert len(lasting) > 30
    # /proc shows a kernel thread's long name, and what a worker is doing.
    assert not [(tid, name, names.get(tid)) for tid, name in lasting
                if tid not in names or not name.startswith(names[tid].split("-")[0])]
    maps = data.maps()
    for job in jobs:
        assert names[job.pid] == before[job.pid]
        # perf's name for a 32-bit process's.
        walked = [(each.start, each.size, each.offset, each.protection,
                   each.path.replace("[vdso32]", "[vdso]"))
                  for each in maps if each.pid == job.pid and each.path != "[vsyscall]"]
        expected = executable_maps(guest, job.pid)
        # The host may rename generated code, to give it symbols.
        width = 2 if "jit" in job.command else 5
        assert sorted(each[:width] for each in walked) == sorted(each[:width] for each in expected)


@pytest.mark.all_kernels
@pytest.mark.mini
def test_a_process_whose_leader_has_exited(guest, host, record):
    job = guest.start_ready("exec headless")
    wait_until(lambda: "zombie" in guest.read(f"/proc/{job.pid}/status"), "the leader's exit")
    with record("-F", "199"):
        guest.run("spin 500")
    assert hottest_user(host.data().samples("headless", job.pid)) == \
        ("headless_loop", "/guest/bin/headless")


@pytest.mark.all_kernels
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.mini
def test_names_are_right_while_tasks_come_and_go(guest, host, record):
    guest.run("cp /guest/bin/churn /tmp/execed")
    guest.start_ready("exec churn /tmp/execed")
    seen = Counter()
    for _ in range(3):
        with record("-e", numbered.EVENT, "-m", "1024", "--no-delay") as receiver:
            wait_until(lambda: all(numbered.count_so_far(host.data(), stream) > 3
                                   for stream in range(4)), "events of each kind", interval=0.1)
        assert receiver.summary.lost == 0
        for event in numbered.events(host.data(), ",ip,dso"):
            seen[event.stream] += 1
            expected = ("execed", "(/tmp/execed)") if event.stream == STREAM_EXECED else \
                (f"t{event.number}", "(/guest/bin/churn)")
            assert (event.comm, event.rest.split()[-1]) == expected
    assert len(seen) == 4


@pytest.mark.kernels("6.12", "debug")
def test_a_stalled_walk_of_a_crowd_holds_no_lock(guest, host):
    # The debug kernel would take minutes to make the full crowd.
    thread_count, map_count = (50, 3000) if guest.kernel.name == "debug" else (2000, 30000)
    crowd = guest.start_ready(f"exec crowd {thread_count} {map_count}")
    # With -B no symbols come first, so only the crowd's maps can reach this many bytes.
    receiver = host.receive("-B", "-e", numbered.EVENT)
    relay = Relay(stall_after=map_count * 40)
    insmod = guest.start(guest.insmod_command(relay.dest))
    relay.wait_until_stalled()
    assert guest.status()["state"] != "recording"

    guest.run(f"kill -USR1 {crowd.pid}")
    crowd.wait_for_output("mapped")
    # umount waits for a grace period, which a stalled RCU reader would block.
    guest.mount("/tmp/m")
    guest.run("umount /tmp/m")
    relay.resume()
    insmod.wait()
    guest.wait_for_state("recording")
    guest.run("count 1")
    guest.rmmod()
    receiver.wait()

    data = host.data()
    data.loss_expected = True
    data.kernel_symbols_expected = False
    assert len({each.start for each in data.maps() if each.pid == crowd.pid}) > map_count
    tids = set(map(int, guest.run(f"ls /proc/{crowd.pid}/task").stdout.split()))
    assert len(tids) == thread_count + 1
    assert tids <= {tid for tid, name in data.names().items() if name == "crowd"}
