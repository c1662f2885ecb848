# SPDX-License-Identifier: GPL-2.0
"""perfnet-vm as it is installed, with the suite's kernels standing for a user's."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness.user_kernel import programs_for
from lab.host import Host
from lab.perf import hottest
from perfnet_vm.image import Image, find_modules
from vm import build
from vm.capacity import take_slot
from vm.kernel import get_kernel
from vm.paths import BUILD, SOURCE
from vm.wait import wait_until

WORK = 1000000
README = (SOURCE / "README.md").read_text()


@pytest.fixture
def host(tmp_path, guest_pool):
    """Its guests take the place of the worker's own."""
    guest_pool.discard()
    with closing(take_slot()), closing(Host(tmp_path, tmp_path)) as side:
        side.env["TMPDIR"] = os.environ.get("TMPDIR", "/tmp")
        yield side


@pytest.fixture
def vm(host, installed):
    """Starts perfnet-vm in a session of its own, which must be empty in the end."""
    def start(*args, kernel="6.12", image=None, module=True, **popen):
        kernel = get_kernel(kernel)
        qemu, busybox = programs_for(kernel.machine)
        started.append(host.spawn(installed / "bin/perfnet-vm", "--kernel", image or kernel.image,
                                  "--qemu", qemu, "--busybox", busybox,
                                  *["--module", kernel.module] * module, *args,
                                  start_new_session=True, **popen))
        return started[-1]

    started = []
    yield start
    for process in started:
        wait_until(lambda: not session_of(process), "its programs to end")


def session_of(process):
    return subprocess.run(["pgrep", "-r", "D,R,S,T", "-s", str(process.popen.pid)],
                          capture_output=True, text=True).stdout.split()


def compile_work(host, name, extra_percent):
    host.spawn("cc", "-O1", "-g", "-static", f"-DWORK={WORK}", f"-DEXTRA_PERCENT={extra_percent}",
               "-o", name, SOURCE / "tests/programs/work.c").wait()


def count(vm, name):
    vm("--icount", "stat", "-j", "-o", f"{name}.json", "-e", "task-clock", f"./{name}").wait()


def test_the_readmes_gate_fails_for_2_percent_more_work(host, vm):
    measure, compare = (re.search(rf"host\$ +{start} ([^#\n]*)", README)[1].split()
                        for start in ("perfnet-vm --kernel bzImage", "perfnet(?= compare)"))
    compile_work(host, "prog", 0)
    vm(*measure).wait()
    (host.folder / "new.json").rename(host.folder / "old.json")
    compile_work(host, "prog", 2)
    vm(*measure).wait()
    table = host.run(*compare, status=1).stdout
    assert float(re.search(r"\+([\d.]+)%  regression", table)[1]) == pytest.approx(2, abs=0.3)


@pytest.mark.slow
def test_perf_diff_finds_the_function(host, vm):
    for name, extra_percent in (("old", 0), ("new", 2)):
        compile_work(host, "work", extra_percent)
        vm("--icount", "record", "-o", f"{name}.data", "-e", "task-clock", "./work").wait()
    diff = host.spawn("perf", "diff", "--sort", "symbol", "old.data", "new.data").wait().stdout
    assert re.search(r"^ +\+[12]\.\d+% +\[\.\] extra_work", diff, re.M)


@pytest.mark.slow
def test_ten_of_ten_runs_get_the_right_verdict(host, vm):
    for name, extra_percent in (("first", 0), ("same", 0), ("more", 2)):
        compile_work(host, name, extra_percent)
    count(vm, "first")
    for _ in range(10):
        for name, status in (("same", 0), ("more", 1)):
            count(vm, name)
            print(host.run("compare", "first.json", f"{name}.json", status=status).stdout)


def test_with_no_module_the_hosts_files_are_there_and_cannot_be_changed(host, vm):
    (host.folder / "a file").write_text("text\n")
    host.env["GREETING"] = "it's $me"
    done = vm("stat", "-x,", "-e", "faults", "sh", "-c",
              'cat "a file" -; echo "$GREETING"; grep -c perfnet /proc/modules; rm a*; exit 7',
              module=False, stdin=subprocess.PIPE)
    with done.popen.stdin as stdin:
        stdin.write(b"input\n")
    assert done.wait(7).stdout == "text\ninput\nit's $me\n0\n"
    assert "Read-only file system" in done.stderr and (host.folder / "a file").exists()
    assert re.search(r"^\d+,,faults,", done.stderr, re.M)


@pytest.mark.parametrize("kernel", [pytest.param("6.1", marks=pytest.mark.slow), "arm64"])
def test_another_kernels_recording_has_its_names(host, vm, kernel):
    spin = build.workloads(get_kernel(kernel).machine) / "spin"
    vm("record", "-e", "cpu-clock", "-F", "499", spin, "300", kernel=kernel).wait()
    assert hottest(host.data().samples())[0] == "spin_loop"


@pytest.mark.slow
def test_it_needs_no_privilege_and_opens_no_port(host, vm):
    """A user with no capability, in a network that has not even loopback."""
    argv = vm("--version").wait().argv[:-1]
    done = host.spawn("unshare", "--net", "--map-user=65534", *argv, "stat", "-j", "true").wait()
    assert json.loads(done.stderr.splitlines()[0])["event"] == "task-clock"


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_leaves_nothing_running(vm, number, status):
    running = vm("stat", "-e", "cs", "sh", "-c", "echo begun; exec sleep 1000")
    wait_until(lambda: "begun" in running.stdout or not running.running(), "the command")
    running.signal(number)
    running.wait(status)
    assert number == signal.SIGKILL or " cs " in running.stderr


def fails(process, *words):
    last = process.wait(1).stderr.partition("perfnet-vm: ")[2]
    assert all(word in last for word in words), process.stderr


def test_a_panic_gets_the_end_of_the_console(vm):
    fails(vm("record", "sh", "-c", "echo c > /proc/sysrq-trigger"),
          "the kernel panicked: sysrq triggered crash", "Its console ends with:")


def test_a_driver_that_is_missing_is_named(host, vm):
    fails(vm("stat", "true", kernel="small"), "the kernel lacks CONFIG_9P_FS", "build it in")
    shutil.copy(get_kernel("6.12").image, host.folder / "alone")
    fails(vm("stat", "true", image="alone"), "the kernel lacks CONFIG_", "with --modules")


def test_a_kernel_that_does_not_boot_is_given_up(host, vm):
    image = get_kernel("6.12").image.read_bytes()
    (host.folder / "cut").write_bytes(image[:len(image) // 2])
    fails(vm("--boot-timeout", "3", "stat", "true", image="cut"), "the guest did not boot")
    fails(vm("--boot-timeout", "2", "--append", "rdinit=/absent root=/dev/absent rootwait",
             "stat", "true"), "it was not ready after 2 s")


def test_a_build_trees_modules_are_found_from_its_image(tmp_path):
    (tmp_path / "arch/x86/boot").mkdir(parents=True)
    for name in ("modules.order", "arch/x86/modules.order", "arch/x86/boot/bzImage"):
        (tmp_path / name).touch()
    assert find_modules(Image(tmp_path / "arch/x86/boot/bzImage", "x86_64", ""), None).folder == \
        tmp_path


@pytest.mark.parametrize("args, status, words", [
    (["--kernel", "absent", "stat", "true"], 1, "cannot read absent: No such file"),
    (["--kernel", SOURCE / "README.md", "stat", "true"], 1, "give a bzImage"),
    (["--kernel", ".", "stat", "true"], 1, "is not a file"),
    (["--modules", "absent", "stat", "true"], 1, "absent is not a folder"),
    (["--modules", Path("6.1"), "stat", "true"], 1, "are for Linux 6.1."),
    (["--qemu", "absent", "stat", "true"], 1, "install qemu-system-x86"),
    (["--cpus", "0", "stat", "true"], 2, "a whole number above 0"),
    (["compare", "a", "b"], 2, "run 'perfnet compare'"),
    (["stat", "--bogus"], 2, "unknown option --bogus"),
    ([], 2, "give a command"),
])
def test_a_mistake_is_named_before_any_boot(host, vm, args, status, words):
    (host.folder / "6.1").symlink_to(get_kernel("6.1").folder / "modules")
    assert words in vm(*args).wait(status).stderr


def test_it_runs_from_the_source_tree(host):
    build.make_target("userspace")
    assert "--icount" in host.spawn(BUILD / "perfnet-vm", "--help").wait().stdout
