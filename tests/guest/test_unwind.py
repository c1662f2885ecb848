# SPDX-License-Identifier: GPL-2.0
"""--call-graph unwind in each way of recording, and on stacks that unwinders get wrong."""

import json
import re
import signal
import subprocess
from collections import Counter

import pytest

from harness.live import interrupt
from harness.names import link
from harness.stacks import (CLOCK, SORTER, UNWIND, assert_sorter_is_whole, chains, dumps,
                            wait_for_tables, whole_share)
from vm import tools
from vm.paths import SOURCE
from vm.wait import wait_until

FOR_EVER = 10_000_000


def burning(host, comm):
    found = [chain.names for chain in chains(host.data(), comm) if chain.names[0] == "burn"]
    assert len(found) > 20
    return found


def record_with_tables(guest, remote, shape, *options, tables=("/stacks", "libc.so.6")):
    """Of a running process, until well after the module has begun to step for itself."""
    job = guest.start_ready(f"exec stacks {shape} {FOR_EVER}")
    recorder = remote.begin("-v", "record", *CLOCK, *options, "-p", str(job.pid))
    wait_for_tables(recorder, *tables)
    guest.wait_for_cpu_time(job.pid, ms=200)
    return interrupt(recorder)


@pytest.mark.quick
@pytest.mark.mini
@pytest.mark.all_kernels
def test_one_parameter_gives_an_ordinary_call_chain_from_an_empty_cache(guest, host, record):
    host.use_empty_home()
    with record(parameters="callgraph=unwind freq=499") as receiver:
        guest.run("sorter 500")

    for data in host.data().by_each_perf():
        assert_sorter_is_whole(data)
    attr = host.data().attr()
    assert "CALLCHAIN" in attr["sample_type"] and "_USER" not in attr["sample_type"]
    assert "exclude_callchain_user" not in attr
    notices = receiver.stderr.count("from dumps of 16384 bytes, at a higher cost")
    assert notices == ("perfnet-mini" in guest.install_recorder())
    assert whole_share(receiver)[1] >= len(chains(host.data(), "sorter"))


def test_the_module_takes_over_and_has_tables_only_of_what_was_sampled(guest, host, remote):
    job = guest.start_ready(f"echo ready; exec sorter {FOR_EVER}")
    guest.wait_for_cpu_time(job.pid, ms=50)
    guest.start_ready("echo ready; exec perf stat -o /dev/null sleep 1000")
    recorder = remote.begin("-v", "record", *CLOCK, *UNWIND, "-p", str(job.pid))
    wait_for_tables(recorder, "/sorter", "libc.so.6")
    guest.wait_for_cpu_time(job.pid, ms=500)
    taken = int(guest.status()["for unwind tables"].split()[0]) << 10
    interrupt(recorder)

    assert_sorter_is_whole(host.data())
    assert dumps(recorder) < whole_share(recorder)[1] - 100
    sent = dict(re.findall(r"sent the unwind table of (.*) \((\d+) bytes\)", recorder.stderr))
    assert set(sent) <= {"/guest/bin/sorter", "/guest/lib/libc.so.6", "[vdso]"}
    assert 0 <= taken + 1024 - sum(map(int, sent.values())) < 8192
    # A recording is freed after the reply to its END.
    wait_until(lambda: guest.status()["for unwind tables"] == guest.status()["for unwinder"]
               == "0 KiB", "the memory to come back")


@pytest.mark.all_kernels
def test_a_tracepoint_has_its_fields_and_both_halves(guest, host, remote):
    remote.run("record", "-e", "syscalls:sys_enter_clock_gettime,page-faults/period=1/", *UNWIND,
               "sorter", "300")
    data = host.data()
    calls = [chain.names for chain in chains(data) if chain.event.startswith("syscalls")]
    assert calls and all(names[-1] == "_start" and "main" in names for names in calls)
    assert data.script("-G", "-F", "trace:trace").count("which_clock: 0x00000003") == len(calls)
    # Each of these is a first touch of a page, so they visit all the start-up code.
    faults = [chain.names[-1] for chain in chains(data) if chain.event.startswith("page-faults")]
    assert set(faults) <= {"_start", "_dl_start_user"}, Counter(faults)

    remote.run("record", "-e", "sched:sched_switch", *UNWIND, "stacks", "steps")
    assert any(re.search(r"schedule .*wait4 .*steps .*main .*_start$", " ".join(stack))
               for stack in data.stacks("stacks"))


def test_a_pipe_is_read_while_it_runs(guest, host, remote):
    host.use_empty_home()
    recorder, reader = remote.pipe("perf script -i - -F ip,sym", "record", "-o", "-", *CLOCK,
                                   *UNWIND)
    guest.start(f"exec sorter {FOR_EVER}")
    wait_until(lambda: reader.stdout.count(" weigh\n") > 200, "chains")
    interrupt(recorder)
    stacks = [" ".join(re.findall(r"^\s+\w+ (\S+)", block, re.M))
              for block in reader.wait().stdout.split("\n\n")]
    assert all(SORTER.fullmatch(stack) for stack in stacks if stack.startswith("weigh"))


@pytest.mark.mini(slow=True)
def test_the_flight_recorder_and_each_file_of_its_series(guest, host, remote, request):
    host.use_empty_home()
    job = guest.start_ready(f"echo ready; exec sorter {FOR_EVER}")
    recorder = remote.begin("-v", "record", "--overwrite", "--switch-output", *CLOCK, *UNWIND)
    if not request.node.callspec.params["guest"].mini:
        wait_for_tables(recorder, "/sorter", "libc.so.6")
    guest.wait_for_cpu_time(job.pid, ms=200)
    recorder.signal(signal.SIGUSR2)
    wait_until(lambda: recorder.written, "the snapshot")
    guest.wait_for_cpu_time(job.pid, ms=200)

    assert len(interrupt(recorder).written) == 2
    for name in recorder.written:
        data = host.data(name)
        # A ring takes no samples while its snapshot is being sent.
        data.loss_expected = True
        assert_sorter_is_whole(data)


def test_hotspot_finds_the_same_callers(guest, host, record):
    with record(*CLOCK, *UNWIND) as receiver:
        guest.run("sorter 300")
    parser = tools.launcher("hotspot", "hotspot-perfparser")
    stats = host.spawn(parser, "--input", "perf.data", "--print-stats").wait().stdout
    assert int(re.search(r"^samples: (\d+)", stats, re.M)[1]) == receiver.summary.samples
    host.spawn(parser, "--input", "perf.data", "--output", "parsed").wait()
    assert b"sort_all" in (host.folder / "parsed").read_bytes()


@pytest.mark.slow
def test_samply_finds_the_same_depths(guest, host, record):
    with record("-e", "cpu-clock:u", "-F", "499", *UNWIND):
        guest.run("sorter 300")
    host.spawn(tools.launcher("samply"), "import", "perf.data", "--save-only", "-o",
               "out.json").wait()
    profile = json.loads((host.folder / "out.json").read_text())
    thread = max(profile["threads"], key=lambda each: each["samples"]["length"])
    callers = thread.get("stackTable", profile.get("shared", {}).get("stackTable"))["prefix"]

    def depth(stack):
        return 0 if stack is None else 1 + depth(callers[stack])

    assert Counter(map(depth, thread["samples"]["stack"])) == \
        Counter(len(chain.frames) for chain in chains(host.data(), "sorter"))


def test_a_stack_deeper_than_any_dump_is_cut_at_the_depth_and_counted(guest, host, remote):
    recorder = record_with_tables(guest, remote, "deep", *UNWIND, tables=("/stacks",))
    assert {tuple(names) for names in burning(host, "stacks")} == \
        {("burn", "burn_to_the_end", *["descend"] * 254)}
    assert whole_share(recorder)[0] == 0
    assert "the limit of their depth; raise it with --call-graph unwind,DEPTH" in recorder.stderr

    record_with_tables(guest, remote, "deep", "--call-graph", "unwind,2048")
    names = burning(host, "stacks")[-1]
    assert names[2:1504] == ["descend"] * 1500 + ["deep", "main"] and names[-1] == "_start"


@pytest.mark.all_kernels("6.1", "arm64")
@pytest.mark.boards(compat=True)
def test_a_handler_on_a_stack_of_its_own(guest, host, remote):
    job = guest.start_ready(f"exec stacks handler {FOR_EVER}")
    recorder = remote.begin("-v", "record", *CLOCK, *UNWIND, "-p", str(job.pid))
    trampoline = {"x86_64": [".so.6"], "arm": []}.get(guest.kernel.userland, ["[vdso]"])
    wait_for_tables(recorder, "/stacks", *trampoline)
    guest.wait_for_cpu_time(job.pid, ms=200)
    interrupt(recorder)
    assert re.fullmatch(r"burn burn_to_the_end on_signal \S+ .*raise handler main .*_start",
                        " ".join(burning(host, "stacks")[-1]))


@pytest.mark.kernels("6.12", "arm64")
@pytest.mark.boards(compat=True)
def test_a_sample_in_sigreturn(guest, host, remote):
    """Its ip is past the trampoline's last instruction, and on arm64 past the vDSO's code."""
    remote.run("record", "-e", "raw_syscalls:sys_enter", *UNWIND, "stacks", "returns")
    stacks = [chain.names for chain in chains(host.data(), "stacks") if "returns" in chain.names]
    kill, sigreturn = stacks[-2:]
    assert re.search(r"raise returns main .*_start$", " ".join(kill))
    assert len(sigreturn) == len(kill) + 1 and sigreturn[2:] == kill[1:]


@pytest.mark.kernels("6.12", "arm64")
@pytest.mark.boards(compat=True)
def test_stacks_lead_out_of_the_vdso(guest, host, remote):
    remote.run("record", "-e", "cpu-clock:u", "-F", "999", *UNWIND, "stacks", "clocks", "500")
    inside = [chain for chain in chains(host.data(), "stacks")
              if chain.frames[0].file.startswith("[vdso")]
    assert len(inside) > 20
    for chain in inside:
        callers = [frame.symbol for frame in chain.frames if not frame.file.startswith("[vdso")]
        assert callers and "clock_gettime" in callers[0], chain


@pytest.mark.kernels("debug")
def test_a_page_that_is_not_in_memory_ends_the_stack_and_stays_out(guest, host, remote):
    recorder = record_with_tables(guest, remote, "absent", *UNWIND, tables=("/stacks",))
    assert {tuple(names) for names in burning(host, "stacks")} == \
        {("burn", "burn_to_the_end", "below_absent", "in_absent")}
    assert "end at a part of the stack that was not in memory" in recorder.stderr


def test_two_programs_at_one_address_exec_one_another(guest, host, remote):
    for name, flags in ("one", ()), ("two", ("-O0", "-fstack-protector-all")):
        guest.put(f"/tmp/{name}", link(host, name, *flags))
    recorder = remote.run("-v", "record", "-e", "cpu-clock:u", "-F", "999", "-k", "mono", *UNWIND,
                          "sh", "-c", "for i in $(seq 25); do /tmp/one 30; /tmp/two 30; done")
    for name in ("one", "two"):
        found = {tuple(chain.names) for chain in chains(host.data(), name)
                 if chain.names[0].endswith("_loop")}
        assert [(*names[:3], names[-1]) for names in found] == \
            [(f"{name}_loop", "spin_outer", "main", "_start")]
    assert dumps(recorder) < whole_share(recorder)[1]


def test_a_library_in_the_place_of_another_never_gets_its_table(guest, host, remote):
    for words in (2, 12):
        library = host.folder / f"lib{words}.so"
        subprocess.run(["gcc", "-O1", "-shared", "-fPIC", "-mno-red-zone", "-fno-stack-protector",
                        f"-DWORDS={words}", "-o", library, SOURCE / "tests/programs/swapped.c"],
                       check=True)
        guest.put(f"/tmp/{library.name}", library)
    job = guest.start_ready(f"exec stacks swap {FOR_EVER} /tmp/lib2.so /tmp/lib12.so")
    recorder = remote.begin("-v", "record", *CLOCK, *UNWIND, "-p", str(job.pid))
    wait_for_tables(recorder, "/lib2.so", "/lib12.so", "/stacks", "libc.so.6")
    guest.wait_for_cpu_time(job.pid, ms=1500)
    interrupt(recorder)

    found = [chain for chain in chains(host.data()) if chain.names[0] == "work"]
    assert len({each.start for each in host.data().maps()
                if each.path.startswith("/tmp/lib")}) == 1
    assert {tuple(chain.names[:3]) for chain in found} <= {("work",), ("work", "swap", "main")}
    assert {chain.frames[0].file for chain in found if chain.names[-1] == "_start"} == \
        {"/tmp/lib2.so", "/tmp/lib12.so"}
    cut = sum(chain.names == ["work"] for chain in found)
    counted = re.search(r"(\d+) stacks end at code that had just been mapped", recorder.stderr)
    assert cut <= (int(counted[1]) if counted else 0)


def test_frame_pointers_that_lead_nowhere_get_a_hint(guest, host, remote):
    guest.put("/tmp/bare", link(host, "bare", "-fomit-frame-pointer"))
    for program, hinted in ("/tmp/bare", True), ("spin", False):
        recorder = remote.run("record", *CLOCK, "-g", program, "600")
        assert ("use --call-graph unwind" in recorder.stderr) == hinted
