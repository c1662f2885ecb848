# SPDX-License-Identifier: GPL-2.0
"""Probes that the target makes for one recording."""

import re
import signal
import socket
import subprocess

import pytest

from lab.elf import objcopy, unique_copy, workload
from harness.live import interrupt, lines, objects
from harness.names import link
from vm.initramfs import LIB, with_libraries
from vm.network import GUEST
from vm.paths import SOURCE
from vm.wait import wait_until

TRACING = "/sys/kernel/tracing"
CALLS = "/guest/bin/calls"
LIBC = "/lib64/libc.so.6"
BOTH_KINDS = ("-e", f"kprobe:icmp_rcv,uprobe:{CALLS}:triple")

HANDLER = """
def trace_unhandled(name, context, fields, sample):
    print(sample["ev_name"], "length", fields["length"], flush=True)
"""


def ping(size=8):
    """One echo request to the guest, with that many bytes after its header."""
    with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP) as raw:
        raw.sendto(b"\x08\x00\xf7\xff" + bytes(4 + size), (GUEST, 0))


def probes(guest):
    return guest.run(f"cat {TRACING}/kprobe_events {TRACING}/uprobe_events").stdout.splitlines()


def wait_for_probes(guest, left):
    """The target clears up after it has let the host go."""
    wait_until(lambda: probes(guest) == left, "the probes to go", interval=0.1)


def fields(tracer, *names):
    return [tuple(line["fields"].get(name) for name in names) for line in objects(tracer)]


def definition(host, *arguments):
    """What the host's perf makes of a source line."""
    return subprocess.run(["perf", "probe", *arguments], env=host.env, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


@pytest.mark.all_kernels
@pytest.mark.quick
@pytest.mark.boards(compat=True)
def test_each_ping_prints_one_line(guest, remote):
    tracer = remote.begin("trace", "-e", "kprobe:icmp_rcv")
    for count in range(1, 6):
        ping()
        assert len(lines(tracer, count)) == count
    assert len(lines(interrupt(tracer), 5, ": kprobe:icmp_rcv: (")) == 5
    wait_for_probes(guest, [])


def test_each_ping_reaches_a_python_handler(host, remote):
    (host.folder / "handler.py").write_text(HANDLER)
    # 112 is the offset of sk_buff's len.
    recorder, reader = remote.pipe("perf script -i - -s handler.py", "record", "--no-buffering",
                                   "-o", "-", "-e", "kprobe:icmp_rcv length=+112(%di):u32")
    for count in range(1, 6):
        ping(10 * count)
        assert lines(reader, count)[count - 1:] == [f"kprobe:icmp_rcv length {8 + 10 * count}"]
    interrupt(recorder)
    assert len(reader.wait().stdout.splitlines()) == 5 and not reader.stderr


def test_kernel_arguments_and_return_values(remote):
    done = remote.run("trace", "--json", "-e", "kprobe:do_sys_openat2 path=+0($arg2):ustring",
                      "-e", "kretprobe:do_sys_openat2 result=$retval:s32", "cat", "/none", status=1)
    assert fields(done, "path", "result")[-2:] == [("/none", None), (None, -2)]


@pytest.mark.all_kernels
def test_user_arguments_and_return_values(remote):
    done = remote.run("trace", "--json", "-e", f"uprobe:{CALLS}:triple number=%di:s64",
                      "-e", f"uretprobe:{CALLS}:triple result=$retval:s64", "calls", "3")
    assert fields(done, "number", "result") == \
        [(0, None), (None, 0), (1, None), (None, 3), (2, None), (None, 6)]


def test_a_function_of_a_library_by_a_path_with_a_link(host, remote):
    remote.run("record", "-e", f"uprobe:{LIBC}:qsort", "sorter", "300")
    assert {sample.symbol for sample in host.data().samples()} == {"qsort"}


def test_of_a_functions_versions_the_present_one_is_probed(guest, remote):
    libc = with_libraries(workload("sorter"))[f"{LIB}/libc.so.6"]
    symbols = subprocess.check_output(["nm", "-D", libc], text=True)
    address = re.search(r"^(\w+) \w sched_setaffinity@@", symbols, re.M)[1]
    tracer = remote.begin("trace", "-e", f"uprobe:{LIBC}:sched_setaffinity")
    assert probes(guest)[0].endswith(f":0x{address}")
    interrupt(tracer)


def test_a_stripped_program_needs_symfs(guest, host, remote):
    whole = unique_copy(host, "calls")
    guest.put("/tmp/calls", objcopy(whole, host.folder / "stripped", "--strip-all"))
    objcopy(whole, host.folder / "symfs/tmp/calls")
    work = ("-e", "uprobe:/tmp/calls:triple", "/tmp/calls", "4")
    assert "--symfs" in remote.run("trace", *work, status=2).stderr
    assert len(lines(remote.run("trace", "--symfs", "symfs", *work), 4)) == 4


def test_a_source_line_of_a_program(host, remote):
    source = (SOURCE / "scripts/workloads/calls.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "the probed line" in text)
    probe = definition(host, "-x", workload("calls"), "-D", f"calls.c:{line} twice")
    done = remote.run("trace", "--json", "--probe", probe.replace(str(workload("calls")), CALLS),
                      "calls", "3")
    assert fields(done, "twice") == [(0,), (2,), (4,)]
    assert objects(done)[0]["event"].startswith("probe_calls:triple")


def test_a_source_line_of_the_kernels(guest, host, remote):
    module = guest.kernel.build_modules(SOURCE / "tests/burner", "first") / "burner.ko"
    guest.put("/tmp/burner.ko", module)
    guest.run("insmod /tmp/burner.ko")
    guest.defer("rmmod burner")
    probe = definition(host, "-m", module, "-D", "set_ticks:0 text:string mode=param->perm:u16")
    done = remote.run("trace", "--json", "--probe", probe, "sh", "-c",
                      "printf 1 > /sys/module/burner/parameters/ticks")
    assert fields(done, "text_string", "mode") == [("1", 0o200)]


def test_a_place_as_perf_gives_it_for_vmlinux(guest, remote):
    text, function = (int(guest.run(f"grep -m1 ' {name}$' /proc/kallsyms").stdout.split()[0], 16)
                      for name in ("_text", "icmp_rcv"))
    tracer = remote.begin("trace", "--probe", f"p:probe/icmp_rcv_L0 _text+{function - text}")
    ping()
    assert "probe:icmp_rcv_L0: " in lines(tracer, 1)[0]
    interrupt(tracer)


def test_a_probe_that_exists_is_used_by_name_and_left_there(guest, remote):
    guest.run(f"echo p:mine/ping icmp_rcv > {TRACING}/kprobe_events")
    guest.defer(f": > {TRACING}/kprobe_events")
    tracer = remote.begin("trace", "-e", "mine:ping,kprobe:icmp_rcv")
    ping()
    assert sorted(re.findall(r": (\w+:\w+): ", "\n".join(lines(tracer, 2)))) == \
        ["kprobe:icmp_rcv", "mine:ping"]
    interrupt(tracer)
    wait_for_probes(guest, ["p:mine/ping icmp_rcv"])


@pytest.mark.mini
def test_two_hosts_probe_one_place_with_no_tracefs_mounted(guest, remote):
    guest.run(f"umount {TRACING}")
    guest.defer(f"mount -t tracefs tracefs {TRACING}")
    first, second = (remote.begin("trace", "-e", "kprobe:icmp_rcv") for _ in range(2))
    ping()
    lines(first, 1)
    interrupt(first)
    ping()
    lines(second, 2)
    interrupt(second)


def test_probes_go_when_the_host_vanishes_and_at_rmmod(guest, remote):
    tracer = remote.begin("trace", "--resume-timeout", "0.1", *BOTH_KINDS)
    assert len(probes(guest)) == 2
    tracer.signal(signal.SIGKILL)
    wait_for_probes(guest, [])

    tracer = remote.begin("trace", *BOTH_KINDS)
    guest.rmmod()
    assert not probes(guest)
    tracer.wait()


def test_a_wrong_probe_is_explained_and_the_others_go(guest, remote):
    for wrong, words in (("kprobe:no_such_function", "no such function"),
                         ("kprobe:icmp_rcv x=%nonesuch", "Invalid register name"),
                         (f"uprobe:{CALLS}:nonesuch", "no function 'nonesuch'"),
                         (f"uprobe:{CALLS}:+4", "no function ''"),
                         (f"uprobe:{LIBC}:memcpy", "only chooses among versions"),
                         ("uprobe:/none:main", "cannot probe /none: "),
                         ("uprobe:/init:main", "cannot probe /init: ")):
        done = remote.run("trace", *BOTH_KINDS, "-e", wrong, "true", status=None)
        assert done.popen.returncode and words in done.stderr and done.stderr.count("\n") == 1
    wait_for_probes(guest, [])


@pytest.mark.mini(slow=True)
def test_cxx_names_in_a_file_with_no_build_id(guest, host, remote):
    subprocess.run(["g++", "-static", "-Wl,--build-id=none", "-o", host.folder / "till",
                    SOURCE / "tests/programs/till.cc"], check=True)
    guest.put("/tmp/till", host.folder / "till")
    calls = {"main": 1, "shop::Till::ring": 8, "shop::Till::ring(long, int)": 5,
             "shop::Till::operator+=": 2, "shop::count": 2, "shop::count<char>": 1,
             "_ZN4shop4Till4ringEi": 3}
    counter = remote.start("stat", "-x;", "-e",
                           ",".join(f"uprobe:/tmp/till:{name}" for name in calls))
    guest.wait_for_state("recording")
    guest.run("/tmp/till")
    assert list(map(int, re.findall(r"^(\d+);", interrupt(counter).stderr, re.M))) == \
        list(calls.values())
    wait_for_probes(guest, [])


def test_a_probe_goes_by_the_file_itself_and_not_by_another_with_its_build_id(guest, host, remote):
    for name, level in (("first", "-O1"), ("second", "-O0")):
        guest.put("/tmp/app", link(host, name, "-Wl,--build-id=0x" + "7e" * 20, level))
        assert len(lines(remote.run("trace", "-e", "uprobe:/tmp/app:main", "/tmp/app", "1"), 1,
                         "uprobe")) == 1
        assert remote.run("trace", "-e", f"uprobe:/tmp/app:{name}_loop", "true")
