# SPDX-License-Identifier: GPL-2.0
"""What `perfnet receive` writes, as real perf reads it."""

import re

import pytest

from harness import numbered
from lab.perf import hottest_user
from vm.kernel import KERNELS
from vm.network import HOST, HOST6, PORT
from vm.wait import wait_until


@pytest.mark.quick
@pytest.mark.kernels(*KERNELS)
@pytest.mark.all_kernels("rt")
def test_samples_land_in_the_right_process_and_file(guest, host, record):
    before = guest.start_ready("exec spin")
    with record("-g", parameters="freq=199") as receiver:
        during = guest.start("exec spin_other 700")
        during.wait()
        before.kill()

    data = host.data()
    assert hottest_user(data.samples("spin", before.pid)) == ("spin_loop", "/guest/bin/spin")
    assert hottest_user(data.samples("spin_other", during.pid)) == \
        ("other_loop", "/guest/bin/spin_other")
    # The kernel gives tid -1 to a task that has been reaped and still runs.
    assert not [sample for sample in data.samples() if re.fullmatch(r":\d+", sample.comm)]
    assert "other_loop" in data.report()
    assert (receiver.summary.samples, receiver.summary.lost) == (data.records()["SAMPLE"], 0)


@pytest.mark.all_kernels
def test_records_agree_with_stock_perf(guest, host, record):
    old = guest.start("exec sorter 1000000")
    wait_until(lambda: "libc" in guest.read(f"/proc/{old.pid}/maps"), "sorter's libraries")
    old.signal("STOP")
    with record("-e", numbered.EVENT):
        # Under a shell, since perf's own child starts with perf's maps.
        guest.run("perf record -a -B -N --no-bpf-event --proc-map-timeout 60000 "
                  f"-e {numbered.EVENT} -o /tmp/stock.data sh -c 'count -m 200; true'")
    (host.folder / "stock.data").write_bytes(guest.get("/tmp/stock.data"))
    ours, stock = host.data(), host.data("stock.data")

    fields = "trace:comm,pid,tid,cpu,event,period,trace,ip,dso"
    lines = ours.script("-F", fields).splitlines()
    assert len(lines) == 200
    assert lines == stock.script("-F", fields).splitlines()

    def maps(data, pid):
        return {(each.start, each.size, each.offset, each.protection, each.path)
                for each in data.maps() if each.pid == pid and each.path != "[vsyscall]"}

    for pid in (old.pid, ours.samples()[0].pid):
        assert maps(ours, pid) == maps(stock, pid) != set()


@pytest.mark.all_kernels
def test_the_header_describes_the_target(guest, host, record):
    with record():
        guest.run("spin 50")

    data = host.data()
    header = dict(re.findall(r"^# (.*?) *: (.*)$", data.header(), re.M))
    assert header["hostname"] == "guest"
    assert header["os release"] == guest.read("/proc/sys/kernel/osrelease").strip()
    assert header["arch"] == "x86_64"
    assert header["nrcpus online"] == header["nrcpus avail"] == "2"
    assert header["cpudesc"] in guest.read("/proc/cpuinfo")
    assert header["total memory"].split()[0] == guest.read("/proc/meminfo").split()[1]
    assert {"[kernel.kallsyms]", "[vdso]"} <= dict(data.build_ids()).keys()
    # The size of the header tells the seekable format from the pipe's.
    assert data.path.read_bytes()[:16] == b"PERFILE2" + (104).to_bytes(8, "little")


@pytest.mark.all_kernels
def test_scheduler_events_decode_with_the_targets_formats(guest, host, record):
    with record("-e", "sched:sched_switch,sched:sched_wakeup,sched:sched_migrate_task"):
        job = guest.start("exec count -g 20000 10")
        job.wait()

    data = host.data()
    assert len(re.findall(rf"prev_comm=count prev_pid={job.pid} prev_prio=120 prev_state=S ==> ",
                          data.script())) >= 10
    assert data.perf("sched", "timehist", "--no-call-graph").count(f"count[{job.pid}]") >= 10


def test_the_default_event_falls_back_with_a_notice(guest, host, record):
    with record() as receiver:
        guest.run("spin 50")
    assert [name.split(":")[0] for name in host.data().events()] == ["cpu-clock"]
    assert re.search("cycles.*cpu-clock|cpu-clock.*cycles", receiver.stderr)


def test_modifiers_split_user_from_kernel(guest, host, record):
    with record("-e", "cpu-clock:u,task-clock:k", "-F", "499"):
        guest.run("spin 300; dd if=/dev/zero of=/dev/null bs=1M count=200")
    assert {(sample.event, sample.ip >> 63) for sample in host.data().samples()} == \
        {("cpu-clock:u", 0), ("task-clock:k", 1)}


def test_period_and_cpu_list(guest, host, record):
    with record("-a", "-e", "page-faults", "-c", "7", "-C", "1"):
        guest.run("taskset 1 spin 1; taskset 2 spin_other 1")
    data = host.data()
    assert data.attr()["{ sample_period, sample_freq }"] == "7"
    assert "freq" not in data.attr()
    assert set(data.script("-F", "cpu").split()) == {"[001]"}
    assert data.samples("spin_other") and not data.samples("spin")


def test_frame_pointer_call_chains(guest, host, record):
    with record("--call-graph", "fp", "-F", "499"):
        guest.run("spin 500")
    # A sample in the loop's first or last instruction has no frame of its own yet.
    stacks = [stack[:3] for stack in host.data().stacks("spin") if stack[:1] == ["spin_loop"]]
    assert stacks.count(["spin_loop", "spin_outer", "main"]) > 0.9 * len(stacks) > 0


def test_module_parameters_choose_the_recording(guest, host, record):
    with record(parameters="events=task-clock freq=123 callgraph=dwarf 'record=\"-C 1 -m 256\"'"):
        guest.run("taskset 2 spin 200")
    data = host.data()
    assert data.events() == ["task-clock"]
    assert data.attr()["{ sample_period, sample_freq }"] == "123"
    assert "STACK_USER" in data.attr()["sample_type"]
    assert set(data.script("-F", "cpu").split()) == {"[001]"}


def test_the_receivers_options_win(guest, host, record):
    with record("-e", "cpu-clock", "-F", "321", parameters="events=task-clock freq=9 callgraph=fp"):
        guest.run("spin 50")
    data = host.data()
    assert data.events() == ["cpu-clock"]
    assert data.attr()["{ sample_period, sample_freq }"] == "321"
    assert "CALLCHAIN" in data.attr()["sample_type"]


@pytest.mark.parametrize("listen, dest, port", [
    (None, f"[{HOST6}]", PORT),
    (None, HOST, PORT),
    (f"[{HOST6}]:9000", f"[{HOST6}]:9000", 9000),
    (f"{HOST}:9000", f"{HOST}:9000", 9000),
])
def test_addresses(guest, host, listen, dest, port):
    receiver = host.receive("-e", numbered.EVENT, *(["--listen", listen] if listen else []),
                            port=port)
    guest.insmod(f"'dest={dest}'")
    guest.run("count 1000")
    guest.rmmod()
    receiver.wait()
    assert numbered.streams(host.data()) == {0: list(range(1000))}
