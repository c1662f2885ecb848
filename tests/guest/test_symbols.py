# SPDX-License-Identifier: GPL-2.0
"""User code gets its own names, from files that only the target has."""

import fcntl
import re
from pathlib import Path

import pytest

from harness import numbered
from lab.elf import build_id, cache_entry, unique_copy, workload
from lab.perf import hottest, hottest_user
from vm.paths import CACHE
from vm.wait import wait_until

# An emulated debug kernel can spend nearly all its time taking samples at a few hundred a second.
RATE = ("-e", "cpu-clock", "-F", "99")


@pytest.fixture
def hosts_tmp(guest):
    """Guests give out the same pids, and so would put their decoys at the same path."""
    with open(CACHE / "decoy.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def symbols(data, pid):
    return {sample.symbol for sample in data.samples(pid=pid)}


@pytest.mark.quick
@pytest.mark.parametrize("started", ["before", "during"])
@pytest.mark.mini(slow=True)
def test_a_plain_report_is_topped_by_the_hot_function(guest, host, record, started):
    host.use_empty_home()
    spin = guest.start_ready("exec spin") if started == "before" else None
    with record():
        guest.wait_for_cpu_time((spin or guest.start_ready("exec spin")).pid, ms=500)
    # How long the other CPU idles depends on the host.
    rows = [line for line in host.data().report().splitlines()
            if line and line[0] != "#" and " swapper " not in line]
    assert rows[0].split()[1:] == ["spin", "spin", "[.]", "spin_loop"]


@pytest.mark.all_kernels
@pytest.mark.mini
def test_every_map_of_a_file_carries_its_build_id(guest, host, record):
    walked = guest.start_ready("exec spin")
    with record(*RATE):
        live = guest.start("exec sorter 300")
        live.wait()

    data = host.data()
    maps = [each for each in data.maps() if each.path.startswith("/guest/")]
    assert {1, walked.pid, live.pid} <= {each.pid for each in maps}
    for path in {each.path for each in maps}:
        (host.folder / "file").write_bytes(guest.get(path))
        assert {each.identity for each in maps if each.path == path} == \
            {build_id(host.folder / "file")}, path
    assert ("/guest/bin/spin", build_id(workload("spin"))) in data.build_ids()


@pytest.mark.all_kernels
@pytest.mark.parametrize("replaced", ["before", "during"])
@pytest.mark.mini
def test_a_file_replaced_while_it_runs(guest, host, record, replaced):
    old_file, new_file = unique_copy(host, "spin"), unique_copy(host, "spin_other")
    guest.put("/tmp/app", old_file)
    old = guest.start_ready("exec /tmp/app")
    if replaced == "before":
        guest.put("/tmp/app", new_file)
    with record(*RATE):
        if replaced == "during":
            guest.put("/tmp/app", new_file)
        new = guest.start("exec /tmp/app 500")
        new.wait()

    data = host.data()
    assert hottest_user(data.samples(pid=old.pid))[0] == "spin_loop"
    assert hottest_user(data.samples(pid=new.pid))[0] == "other_loop"
    assert "other_loop" not in symbols(data, old.pid)
    assert "spin_loop" not in symbols(data, new.pid)
    assert {each.identity for each in data.maps() if each.path.startswith("/tmp/app")} == \
        {build_id(old_file), build_id(new_file)}


@pytest.mark.mini(slow=True)
def test_a_file_replaced_between_two_recordings(guest, host, record):
    for name in ("spin", "spin_other"):
        guest.put("/tmp/app", unique_copy(host, name))
        with record(*RATE, "-o", name + ".data"):
            guest.run("/tmp/app 300")
    for name, function in (("spin", "spin_loop"), ("spin_other", "other_loop")):
        assert hottest(host.data(name + ".data").samples("app"))[0] == function


@pytest.mark.all_kernels
@pytest.mark.mini
def test_two_mount_namespaces_with_one_path(guest, host, record):
    def in_namespace(name):
        guest.put(f"/tmp/{name}", unique_copy(host, name))
        return guest.start_ready(f"""exec unshare -m sh -c '
            mount -t tmpfs m /tmp/ns && mv /tmp/{name} /tmp/ns/app && exec /tmp/ns/app'""")

    guest.run("mkdir /tmp/ns")
    first = in_namespace("spin")
    with record(*RATE):
        second = in_namespace("spin_other")
        guest.run("spin_32 500")
    data = host.data()
    assert hottest_user(data.samples("app", first.pid)) == ("spin_loop", "/tmp/ns/app")
    assert hottest_user(data.samples("app", second.pid)) == ("other_loop", "/tmp/ns/app")


@pytest.mark.all_kernels
@pytest.mark.mini
def test_processes_that_have_ended(guest, host, record):
    guest.put("/tmp/brief", unique_copy(host, "spin"))
    guest.put("/tmp/gone", unique_copy(host, "spin_other"))
    with record(*RATE, "-e", f"{numbered.EVENT}/period=1/"):
        guest.run("/tmp/brief 200")
        gone = guest.start_ready("exec /tmp/gone")
        guest.run("rm /tmp/gone")
        guest.wait_for_cpu_time(gone.pid, ms=200)
        # Each comes in a later pass, and the host has a file held within two of its map.
        for number in range(1, 5):
            guest.run(f"count -f {number} 1")
            wait_until(lambda: numbered.has_arrived(host.data(), number), "a pass")
        gone.kill()
    data = host.data()
    assert "spin_loop" in {sample.symbol for sample in data.samples("brief")}
    assert hottest_user(data.samples("gone"))[0] == "other_loop"


@pytest.mark.mini
def test_a_program_on_an_overlay(guest, host, record):
    guest.put("/tmp/lower/app", unique_copy(host, "spin"))
    guest.put("/tmp/lower/late", unique_copy(host, "spin_other"))
    guest.mount_overlay("/tmp/lower", "/tmp/merged")
    guest.start_ready("exec /tmp/merged/app")
    with record(*RATE):
        guest.run("/tmp/merged/late 500")
    data = host.data()
    assert hottest(data.samples("app"))[0] == "spin_loop"
    assert hottest(data.samples("late"))[0] == "other_loop"


@pytest.mark.all_kernels
@pytest.mark.mini
def test_the_vdso_is_the_targets(guest, host, record):
    with record("-e", "cpu-clock", "-F", "499"):
        guest.run("clocks 700 > /tmp/vdso")
    vdso = host.folder / "vdso"
    vdso.write_bytes(guest.get("/tmp/vdso"))

    data = host.data()
    assert ("[vdso]", build_id(vdso)) in data.build_ids()
    cached = cache_entry(host.home, build_id(vdso), "vdso")
    assert cached.read_bytes().startswith(vdso.read_bytes())
    named = {sample.symbol for sample in data.samples("clocks") if sample.dso == "[vdso]"}
    assert named & {"time", "__vdso_time"}


@pytest.mark.all_kernels
@pytest.mark.mini
@pytest.mark.usefixtures("hosts_tmp")
def test_generated_code_in_a_pid_namespace(guest, host, record):
    def stamp(path):
        return path.stat().st_mtime_ns if path.exists() else None

    guest.start_ready("exec unshare -pf jit 'Walked::method(int) const'")
    pid = int(guest.run("pidof jit").stdout)
    decoy, inner = Path(f"/tmp/perf-{pid}.map"), Path("/tmp/perf-1.map")
    decoy_text = "0 7fffffffffff name_from_the_host\n"
    inner_before = stamp(inner)
    with open(decoy, "x") as file:
        file.write(decoy_text)
    try:
        with record(*RATE):
            live = guest.start_ready("exec jit live_method")
            guest.run("spin 500")
        data = host.data()
        assert hottest_user(data.samples("jit", pid))[0].startswith("Walked::method")
        assert hottest_user(data.samples("jit", live.pid))[0] == "live_method"
        assert decoy.read_text() == decoy_text
        assert stamp(inner) == inner_before
    finally:
        decoy.unlink()


@pytest.mark.all_kernels
@pytest.mark.mini
def test_unusual_files_resolve(guest, host, record):
    guest.put("/tmp/with some/spaces in it", unique_copy(host, "spin"))
    with record(*RATE) as receiver:
        # Without a build-id, a file can be held only while its process lives.
        guest.start_ready("exec spin_no_id")
        guest.run("spin_32 400; '/tmp/with some/spaces in it' 400")
    data = host.data()
    assert hottest_user(data.samples("spin_32")) == ("loop_32", "/guest/bin/spin_32")
    assert hottest_user(data.samples("spin_no_id")) == ("no_id_loop", "/guest/bin/spin_no_id")
    assert hottest_user(data.samples("spaces in it")) == \
        ("spin_loop", "/tmp/with some/spaces in it")
    assert not re.search("no symbols for .*(spin_32|spin_no_id|spaces)", receiver.stderr)


@pytest.mark.mini(slow=True)
def test_the_summary_lists_a_stripped_file_with_its_share(guest, host, record):
    with record(*RATE) as receiver:
        guest.run("spin_stripped 500; spin 200")
    samples = host.data().samples()
    stripped = [sample for sample in samples if sample.dso == "/guest/bin/spin_stripped"]
    assert {sample.symbol for sample in stripped} == {"[unknown]"}

    line = re.search(r"^perfnet: no symbols for /guest/bin/spin_stripped \(([\d.]+)% of samples\): "
                     r".+; .*--symfs", receiver.stderr, re.M)
    assert line, receiver.stderr
    assert float(line[1]) == pytest.approx(100 * len(stripped) / len(samples), abs=0.11)
    assert "no symbols for /guest/bin/spin " not in receiver.stderr
