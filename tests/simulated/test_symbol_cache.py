# SPDX-License-Identifier: GPL-2.0
"""Where a fetched file goes, and which copy of a file wins."""

import functools
import http.server
import threading

import pytest

from harness.names import link
from lab.elf import build_id, cache_entry, objcopy, unique_copy, workload
from lab.perf import hottest
from peers.machine import Program


@pytest.fixture
def whole(host):
    return unique_copy(host, "spin")


@pytest.fixture
def profile(host, record, whole):
    """Records a program, and gives the name of its hottest function. It is `whole`, stripped."""
    def run(*options, path="/opt/app", change=("--strip-all",)):
        content = objcopy(whole, host.folder / "the target's", *change).read_bytes()
        record(*options, program=Program(path=path, content=content))
        # perf must find the names in the cache.
        data = host.data()
        data.env.pop("DEBUGINFOD_URLS", None)
        return hottest(data.samples())[0]

    return run


@pytest.fixture
def debuginfod(host):
    """A server on loopback: gives the folder that it serves, and its URL."""
    folder = host.folder / "served"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_cache_has_perfs_layout(host, record):
    record()
    identity = build_id(workload("spin"))
    entry = cache_entry(host.home, identity)
    assert entry.read_bytes() == workload("spin").read_bytes()
    assert entry.resolve() == host.home / ".debug/opt/simulated/app" / identity / "elf"
    # perf's own tool finds the entry by the link, and takes it away whole.
    host.spawn("perf", "buildid-cache", "--remove", workload("spin")).wait()
    assert not list(host.home.rglob(f"*{identity[2:]}"))


def test_symfs_finds_a_file_by_its_id(host, whole, profile):
    objcopy(whole, host.folder / "tree/out/deep/another-name")
    # The target's path in the tree holds some other build.
    objcopy(workload("spin_other"), host.folder / "tree/opt/app")
    assert profile("--symfs", "tree") == "spin_loop"


def test_a_cached_stripped_file_does_not_hide_one_in_symfs(host, whole, profile):
    assert profile() == "[unknown]"
    objcopy(whole, host.folder / "tree/app")
    assert profile("--symfs", "tree") == "spin_loop"


def test_a_cached_stripped_file_does_not_hide_debuginfods(host, whole, profile, debuginfod):
    folder, url = debuginfod
    objcopy(whole, folder / "buildid" / build_id(whole) / "debuginfo", "--only-keep-debug")
    assert profile() == "[unknown]"
    host.env["DEBUGINFOD_URLS"] = url
    assert profile() == "spin_loop"


def test_a_fetched_file_and_the_hosts_own_with_its_id_keep_their_names(host, whole, profile):
    assert profile(path=str(whole), change=("--redefine-sym", "spin_loop=other")) == "other"
    assert not cache_entry(host.home, build_id(whole)).exists()


def test_of_two_programs_with_one_id_in_symfs_the_right_one_is_taken(host, record):
    wrong, right = (link(host, name, "-Wl,--build-id=0x" + "11" * 20, level)
                    for name, level in (("wrong", "-O0"), ("right", "-O1")))
    for name, program in (("a", wrong), ("b", right), ("c", wrong)):
        objcopy(program, host.folder / "tree" / name)
    record("--symfs", "tree", program=Program(
        content=objcopy(right, host.folder / "stripped", "--strip-all").read_bytes()))
    assert cache_entry(host.home, "11" * 20).read_bytes() == (host.folder / "tree/b").read_bytes()
