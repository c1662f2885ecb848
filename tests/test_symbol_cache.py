# SPDX-License-Identifier: GPL-2.0
"""What is fetched and when, where it goes, and which copy of a file wins."""

import functools
import http.server
import signal
import threading

import pytest

from harness.elf import build_id, cache_entry, objcopy, unique_copy, workload
from harness.perf import hottest
from vm.network import DEST

RATE = ("-e", "cpu-clock", "-F", "499")


@pytest.fixture
def stripped(guest, host):
    """Puts a stripped /tmp/app on the target, and gives the host's unstripped file."""
    full = unique_copy(host, "spin")
    guest.put("/tmp/app", objcopy(full, host.folder / "stripped", "--strip-all"))
    return full


@pytest.fixture
def debuginfod(host):
    """A server on loopback: gives the folder that it serves, and its URL."""
    folder = host.folder / "served"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def profile(guest, host, record):
    """Records a program, and gives the name of its hottest function."""
    def run(*options, path="/tmp/app"):
        with record(*RATE, *options):
            job = guest.start(f"exec {path} 300")
            job.wait()
        # perf must find the names in the cache.
        data = host.data()
        data.env.pop("DEBUGINFOD_URLS", None)
        return hottest([sample for sample in data.samples(pid=job.pid) if sample.dso == path])[0]

    return run


def test_only_what_is_touched_and_missing_is_fetched(guest, host, record):
    host.use_empty_home()
    idle = guest.start_ready("exec spin_other")
    idle.signal("STOP")
    with record(*RATE, "-v") as first:
        guest.run("spin 300")
        assert "[kernel.kallsyms]" in first.fetched
        assert "/guest/bin/spin" not in first.fetched, "fetched while sampling"
    assert first.fetched.count("/guest/bin/spin") == 1
    assert "/guest/bin/spin_other" not in first.fetched

    with record(*RATE, "-v") as second:
        guest.run("spin 300")
    assert not set(first.fetched) & set(second.fetched)
    assert hottest(host.data().samples("spin"))[0] == "spin_loop"


def test_the_cache_has_perfs_layout(guest, host, record):
    host.use_empty_home()
    with record(*RATE):
        guest.run("spin 300")
    identity = build_id(workload("spin"))
    entry = cache_entry(host.home, identity)
    assert entry.read_bytes() == workload("spin").read_bytes()
    assert entry.resolve() == host.home / ".debug/guest/bin/spin" / identity / "elf"
    # perf's own tool finds the entry by the link, and takes it away whole.
    host.spawn("perf", "buildid-cache", "--remove", workload("spin")).wait()
    assert not list(host.home.rglob(f"*{identity[2:]}"))


def test_held_files_are_released_at_the_end(guest, host):
    guest.mount("/tmp/m")
    guest.put("/tmp/m/app", unique_copy(host, "spin"))
    receiver = host.receive(*RATE)
    guest.insmod(DEST)
    guest.run("/tmp/m/app 1500")
    receiver.signal(signal.SIGINT)
    receiver.wait()
    assert hottest(host.data().samples("app"))[0] == "spin_loop"
    guest.wait_for_state("calling")
    guest.run("umount /tmp/m")


@pytest.mark.parametrize("option", ["-B", "-N"])
def test_the_work_can_be_switched_off(guest, host, record, option):
    host.use_empty_home()
    with record(*RATE, "-v", option) as receiver:
        guest.run("spin 300")
    assert receiver.fetched == []
    assert not [path for path in host.home.rglob("*") if path.is_file()]

    data = host.data()
    data.kernel_symbols_expected = False
    assert hottest(data.samples("spin")) == ("[unknown]", "/guest/bin/spin")
    # A missing name is acceptable; one lent by the host's kernel is not.
    assert {sample.symbol for sample in data.samples() if sample.ip >> 63} == {"[unknown]"}
    if option == "-N":
        assert ("/guest/bin/spin", build_id(workload("spin"))) in data.build_ids()


def test_symfs_finds_a_file_by_its_id(host, stripped, profile):
    objcopy(stripped, host.folder / "tree/out/deep/another-name")
    # The target's path in the tree holds some other build.
    objcopy(workload("spin_other"), host.folder / "tree/tmp/app")
    assert profile("--symfs", "tree") == "spin_loop"


def test_a_cached_stripped_file_does_not_hide_one_in_symfs(host, stripped, profile):
    assert profile() == "[unknown]"
    objcopy(stripped, host.folder / "tree/app")
    assert profile("--symfs", "tree") == "spin_loop"


def test_a_cached_stripped_file_does_not_hide_debuginfods(host, stripped, profile, debuginfod):
    folder, url = debuginfod
    objcopy(stripped, folder / "buildid" / build_id(stripped) / "debuginfo", "--only-keep-debug")
    assert profile() == "[unknown]"
    host.env["DEBUGINFOD_URLS"] = url
    assert profile() == "spin_loop"


def test_an_entry_of_the_cache_is_never_replaced(guest, host, profile):
    honest = unique_copy(host, "spin")
    guest.put("/tmp/app", honest)
    assert profile() == "spin_loop"

    guest.put("/tmp/moved", objcopy(honest, host.folder / "forged",
                                    "--redefine-sym", "spin_loop=forged_name"))
    assert profile(path="/tmp/moved") == "spin_loop"
    assert cache_entry(host.home, build_id(honest)).read_bytes() == honest.read_bytes()


def test_a_fetched_file_never_shadows_the_hosts_own(guest, host, profile):
    own = unique_copy(host, "spin")
    guest.put(str(own), objcopy(own, host.folder / "forged",
                                "--redefine-sym", "spin_loop=forged_name"))
    assert profile(path=str(own)) == "spin_loop"
    entry = cache_entry(host.home, build_id(own))
    assert not entry.exists() or entry.read_bytes() == own.read_bytes()
