# SPDX-License-Identifier: GPL-2.0
"""Command lines of perf record and its presets, typed as for perf, and read by perf."""

import os
import re

import pytest

from harness import numbered
from harness.exports import by_perf_report, by_self, export_folded
from harness.live import interrupt
from lab.perf import hottest
from vm.wait import wait_until

NUMBERED = ("-e", numbered.EVENT)
CGROUPS = "/sys/fs/cgroup"


@pytest.mark.mini
def test_one_liners_give_samples(guest, host, remote):
    pid = guest.start_ready("exec spin").pid
    guest.start("while sleep 0.01; do :; done")
    for line in ["-e context-switches -ag -T", "-e sched:sched_switch -aR", "-u root",
                 "-a -g --all-user", "-a --all-kernel -P --sample-identifier",
                 f"-p {pid} --per-thread -s", "-a --buildid-all --data-mmap --timestamp-boundary"]:
        recorder = remote.begin("record", *line.split())
        guest.wait_for_cpu_time(pid, ms=100)
        assert interrupt(recorder).summary.samples == host.data().records()["SAMPLE"] > 0, line


def test_every_sample_field_reaches_perf(host, remote):
    done = remote.run("record", *"""-e faults -c 1 -d -I --user-regs=sp,ip -W -P -R --phys-data
        --data-page-size --code-page-size --transaction --sample-mem-info --threads
        spin 1""".split())
    assert "--threads is ignored: it tunes perf's own reader" in done.stderr
    for data in host.data().by_each_perf():
        line = data.script("-F", "ip,iregs,uregs,phys_addr,code_page_size").splitlines()[-1]
        ip = line.split()[0]
        assert len(re.findall(rf"\bIP:0x{ip}\b", line)) == 2 and " R15:" in line
        assert re.search(r" (4K|N/A)$", line.rstrip())


@pytest.mark.parametrize("options", ["-z -g", "-z19 --call-graph dwarf"])
def test_a_compressed_file_has_every_sample(host, remote, options):
    done = remote.run("record", *options.split(), "-e", "cpu-clock", "-F", "999", "spin", "300")
    for data in host.data().by_each_perf():
        assert "# compressed : Zstd" in data.header()
        assert len(data.samples()) == done.summary.samples
        assert hottest(data.samples())[0] == "spin_loop"
    hot = ("spin", "spin_loop")
    assert by_self(export_folded(host))[hot] == by_perf_report(host.data())[hot]


def test_a_compressed_pipe_and_a_file_that_was_cut_short(guest, host, remote):
    recorder, reader = remote.pipe("perf script -i - -F event", "record", "-z", "-o-", *NUMBERED)
    guest.run("count 5000")
    interrupt(recorder)
    assert len(reader.wait().stdout.splitlines()) == 5000

    recorder = remote.begin("record", "-z", "-m", "1024", *NUMBERED)
    size = host.data().path.stat().st_size
    wait_until(lambda: guest.run("count 5000") and host.data().path.stat().st_size > size + 50000,
               "some data")
    recorder.popen.kill()
    recorder.wait(None)
    host.run("repair", "perf.data")
    assert len(list(numbered.events(host.data()))) > 1000


@pytest.fixture
def cgroups(guest):
    """Version 2 hands down perf_event only with a controller, and the debug kernel has none."""
    if guest.kernel.name == "debug":
        guest.mount(CGROUPS, "-t cgroup -o perf_event")
    else:
        guest.mount(CGROUPS, "-t cgroup2")
        guest.run(f"echo +pids > {CGROUPS}/cgroup.subtree_control")
        guest.defer(f"echo -pids > {CGROUPS}/cgroup.subtree_control")
    guest.defer(f"find {CGROUPS} -mindepth 1 -depth -type d -exec rmdir {{}} +")


@pytest.mark.mini
@pytest.mark.kernels("6.12", "debug")
def test_cgroups_and_namespaces_have_names_whenever_they_were_made(guest, host, remote, cgroups):
    guest.run(f"mkdir {CGROUPS}/old; mkfifo /tmp/go")
    old = guest.start_ready(f"""echo $$ > {CGROUPS}/old/cgroup.procs
        exec unshare -n sh -c 'echo ready; read go < /tmp/go; exec count 3'""")
    namespace = int(guest.run(f"stat -Lc %i /proc/{old.pid}/ns/net").stdout)

    recorder = remote.begin("record", "-a", "--all-cgroups", "--namespaces", *NUMBERED)
    guest.run(f"mkdir {CGROUPS}/new; echo $$ > {CGROUPS}/new/cgroup.procs; count 5; echo > /tmp/go")
    old.wait()
    interrupt(recorder)
    rows = re.findall(r"^ +(\d+) +(/\w*) *$", host.data().report("-F", "sample,cgroup"), re.M)
    assert rows == [("5", "/new"), ("3", "/old")]
    assert re.search(rf"NAMESPACES {old.pid}/{old.pid} .*\n.*0/net: \d+/{namespace:#x}",
                     host.data().script("--show-namespace-events"))


def test_cgroups_are_counted_one_by_one(guest, remote, cgroups):
    guest.run(f"cd {CGROUPS}; mkdir a1 a2 unified unified/a1")
    done = remote.run("stat", "-x,", "-a", *NUMBERED, "--for-each-cgroup", "^a.$", "sh", "-c",
                      f"for n in 1 2; do echo $$ > {CGROUPS}/a$n/cgroup.procs; count $n; done")
    assert [row.split(",")[:4:3] for row in done.stderr.splitlines()] == [["1", "a1"], ["2", "a2"]]


def control(remote, *options):
    """Starts perfnet with no event enabled. Returns it, and a function that gives it an order."""
    def order(text):
        orders.write(f"{text}\n".encode())
        assert acks.read(5) == b"ack\n\0"

    (theirs_in, ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
    orders, acks = open(ours_out, "wb", 0), open(ours_in, "rb", 0)
    perfnet = remote.start(*options, "-D", "-1", f"--control=fd:{theirs_in},{theirs_out}",
                           pass_fds=(theirs_in, theirs_out))
    os.close(theirs_in)
    os.close(theirs_out)
    return perfnet, order


@pytest.mark.mini
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.parametrize("command", ["record", "stat -x,"])
def test_control_switches_events_on_and_off(guest, host, remote, command):
    perfnet, order = control(remote, *command.split(), *NUMBERED, "-a")
    for stream, text in enumerate(["ping", "enable", "disable", "enable"]):
        order(text)
        guest.run(f"count -s {stream} {10 ** stream}")
    order("stop")
    if perfnet.wait().written:
        assert numbered.streams(host.data()) == {1: list(range(10)), 3: list(range(1000))}
    else:
        assert perfnet.stderr.startswith("1010,")


@pytest.mark.kernels("debug")
def test_threads_born_during_a_pauses_start_are_paused(guest, remote):
    swarm = guest.start_ready("exec swarm 20 20")
    counter, order = control(remote, "stat", "-x,", "-e", "syscalls:sys_enter_getppid",
                             "-p", str(swarm.pid))
    for text in ["enable", "disable"] * 10:
        order(text)
    swarm.signal("USR1")
    swarm.wait()
    assert counter.wait().stderr.startswith("0,")


def test_a_paused_member_stays_paused_on_a_cpu_that_comes_back(guest, remote):
    online = "/sys/devices/system/cpu/cpu1/online"
    guest.defer(f"echo 1 > {online}")
    counter, order = control(remote, "stat", "-x,", "-C", "1", "-e", f"{{cs,{numbered.EVENT}}}")
    order("enable")
    order(f"disable {numbered.EVENT}")
    guest.run(f"echo 0 > {online}; echo 1 > {online}")
    guest.let_time_pass()
    guest.run("taskset 2 count 5")
    order("stop")
    assert re.search(rf"^(0|<not counted>),,{numbered.EVENT},", counter.wait(None).stderr, re.M)


PRESETS = {
    "sched record": ("sched latency", r"waits:\S+ +\|"),
    "lock record": ("lock report", r"acquired +contended"),
    "kmem record": ("kmem stat", r"Total bytes requested: [1-9]"),
    "kmem --page record": ("kmem --page stat", r"Total allocation requests +: +[1-9]"),
    "timechart record": ("timechart", ""),
    "timechart record -I": ("timechart", ""),
}


@pytest.mark.all_kernels("6.1", "6.12")
@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_has_perfs_events_and_its_report_runs(guest, host, remote, preset):
    remote.run(*preset.split(), "waits", "1")
    report, expected = PRESETS[preset]
    done = host.spawn("perf", *report.split()).wait()
    assert re.search(expected, done.stdout + done.stderr)
    if report == "timechart":
        assert "waits" in (host.folder / "output.svg").read_text()

    theirs = guest.run(f"""cd /tmp; unshare -m sh -c 'mount --bind /dev/null /proc/kallsyms
        perf {preset} true' > /dev/null; perf evlist""", timeout=600).stdout
    assert set(host.data().events()) == set(re.findall(r"^(?!dummy)\w+:\w+", theirs, re.M))
