# SPDX-License-Identifier: GPL-2.0
"""perfnet export and record --export."""

import os
import re
import signal
import struct
import time
from collections import Counter
from pathlib import Path

import pytest

from harness.exports import (boxes, by_perf_report, by_pprof, by_self, export_folded, folded,
                             pprof)
from harness.messages import sentence
from harness.serve import serve, simulated, stop
from lab.elf import build_id, code_offsets, objcopy, section, workload
from peers import forest, records
from peers.machine import IN_KERNEL, MAP_START, PID, Program, address_of
from peers.target import Target
from vm import tools
from vm.paths import SOURCE
from vm.wait import wait_until

TEN = {("app", "spin_loop"): 10}
FORMATS = ("svg", "folded", "pb.gz")
STACKS = Counter({("app", "main", "spin_outer", "spin_loop"): 5, ("app", "main", "spin_outer"): 2,
                  ("app", "main", "spin_outer", "simulated_idle"): 3})


def sample_of(target, stack):
    ip, *callers = (IN_KERNEL if name == "simulated_idle" else address_of(name) + 1
                    for name in reversed(stack[1:]))
    return target.sample(ip=ip, callers=callers)


def record_these(host, make, *options, **traits):
    receiver = host.receive("-e", "cpu-clock", "-g", *options)
    target = Target(**traits).call().wait_until_running()
    for data in make(target):
        target.send_data(data)
    target.finish()
    return receiver.wait()


def record_stacks(host, **traits):
    record_these(host, lambda target: (sample_of(target, stack) for stack in STACKS.elements()),
                 **traits)


def test_every_format_has_the_counts_of_perf_report_and_needs_no_perf(host):
    record_stacks(host)
    expected = by_perf_report(host.data())
    path, host.env["PATH"] = host.env["PATH"], "/nowhere"
    for ending in FORMATS:
        assert sentence(host.run("export", "-o", f"out.{ending}")) == \
            f"perfnet: wrote out.{ending}: 10 samples of cpu-clock\n"
    host.env["PATH"] = path

    assert folded(host.folder / "out.folded") == by_pprof(host, "out.pb.gz") == STACKS
    assert by_self(STACKS) == expected
    assert [(box.name, box.kind, box.width) for box in boxes(host.folder / "out.svg")] == [
        ("all", "task", 100), ("app", "task", 100), ("main", "user", 100),
        ("spin_outer", "user", 100), ("simulated_idle", "kernel", 30), ("spin_loop", "user", 50)]
    assert not re.search(r"(href|src)=|url\(|@import", (host.folder / "out.svg").read_text())


@pytest.mark.parametrize("find, stubs", [
    (lambda: workload("spin"), ["strlen@plt"]),
    (lambda: workload("sorter"), [".plt", "qsort@plt", "__cxa_finalize@plt"]),
    (lambda: Path("/usr/lib/x86_64-linux-gnu/libc.so.6"), ["malloc@plt", "realloc@plt"]),
    (lambda: next(tools.root("python-aarch64").glob("**/libc.so.6")), [".plt", "malloc@plt"]),
    (lambda: next(tools.root("python-riscv64").glob("**/libc.so.6")), [".plt", "malloc@plt"]),
], ids=["static", "pie", "libc", "arm64", "riscv64"])
def test_all_the_code_of_a_file_has_perfs_names(host, find, stubs):
    """A real run has a sample in a stub or in start-up code only now and then."""
    path = find()
    ips = [MAP_START + offset for code in code_offsets(path)
           for offset in code[::4 if len(code) < 4096 else 64] if offset < 1 << 20]
    record_these(host, lambda target: (b"".join(target.sample(ip=ip) for ip in ips[at:at + 500])
                                       for at in range(0, len(ips), 500)),
                 program=Program(content=path.read_bytes()))
    found = by_self(export_folded(host))
    assert found == by_perf_report(host.data().by("perf-newest"))
    assert all(found["app", name] for name in stubs)


def test_stubs_that_begin_with_a_landing_pad_have_perfs_names(host):
    path = host.folder / "guarded"
    host.spawn("cc", "-D_GNU_SOURCE", "-fcf-protection", "-Wl,-z,ibtplt", "-o", path,
               SOURCE / "scripts/workloads/sorter.c").wait()
    ips = [ip for name in (".plt", ".plt.got", ".plt.sec") for ip in section(path, name)[::4]]
    record_these(host, lambda target: (target.sample(ip=MAP_START + ip) for ip in ips),
                 program=Program(content=path.read_bytes()))
    found = by_self(export_folded(host))
    assert found == by_perf_report(host.data().by("perf-newest"))
    assert found["app", "qsort@plt"] == found["app", "__cxa_finalize@plt"] == 4


def test_pprof_has_units_mappings_and_build_ids(host):
    record_stacks(host)
    host.run("export", "-o", "out.pb.gz")
    raw = pprof(host, "-raw", "out.pb.gz")
    assert "samples/count cpu/nanoseconds" in raw and "Period: 250000" in raw
    assert re.search(rf"^\d+: 0x40\w+/0x4\w+/0x\w+ /opt/simulated/app {build_id(workload('spin'))}",
                     raw, re.M)
    assert re.search(rf"{address_of('spin_loop') + 1:#x} M=\d+ spin_loop", raw)
    assert "of 2500us total" in pprof(host, "-top", "-unit=us", "out.pb.gz")


@pytest.mark.parametrize("name, shown, in_folded", [
    ("<script>alert(1)</script>", None, None), ("a;b", None, "a:b"), ("]]>&<\"'", None, None),
    ("f 12", None, "f_12"), ("a\x1b[2J\nb\uffff", r"a\x1b[2J\x0ab\xef\xbf\xbf", None),
    ("_ZN4shop4TillIiE3sumEv", "shop::Till<int>::sum", None),
    ("_RNvCs1234_7mycrate3foo", "mycrate::foo", None),
], ids=range(7))
def test_a_name_stays_text(host, name, shown, in_folded):
    renamed = objcopy(workload("spin"), host.folder / "app", f"--redefine-sym=spin_loop={name}")
    record_these(host, lambda target: [target.sample()], hostname="<b>&",
                 program=Program("<i>;", content=renamed.read_bytes()))
    shown = shown or name
    assert export_folded(host) == {("<i>:", in_folded or shown): 1}
    for ending in ("svg", "pb.gz"):
        host.run("export", "-o", f"out.{ending}")
    assert [box.name for box in boxes(host.folder / "out.svg")] == ["all", "<i>;", shown]
    assert (host.folder / "out.svg").read_text().count("<script>") == 1
    assert by_pprof(host, "out.pb.gz") == {("<i>;", shown): 1}


def test_each_sample_meets_the_maps_of_its_time_whatever_the_order_of_the_file(host):
    def make(target):
        now = time.monotonic_ns()
        yield target.sample(when=now + 30) + target.sample(when=now + 10)
        yield target.tracked(records.exec_of(PID, "other"), PID, now + 20)

    record_these(host, make)
    assert export_folded(host) == {("app", "spin_loop"): 1, ("other", "[unknown]"): 1}


def test_a_file_that_the_cache_lacks_gives_no_names_and_a_remedy(host):
    record_stacks(host)
    host.use_empty_home()
    assert "files that the cache lacks" in host.run("export", "-o", "out.folded").stderr
    assert {name for stack in folded(host.folder / "out.folded") for name in stack} == \
        {"app", "[app]", "[kernel]"}
    objcopy(workload("spin"), host.folder / "tree/opt/simulated/app")
    assert by_self(export_folded(host, "--symfs", "tree"))["app", "spin_loop"] == 5


def test_a_saved_pipe_is_read_too(host):
    with open(host.folder / "piped", "wb") as file:
        receiver = host.receive("-e", "cpu-clock", "-o", "-", stdout=file)
    Target().record()
    receiver.wait()
    assert export_folded(host, "-i", "piped") == TEN


def test_a_bad_file_gets_one_sentence_and_leaves_an_older_export_alone(host, record):
    record()
    whole = (host.folder / "perf.data").read_bytes()
    start = struct.unpack_from("<Q", whole, 40)[0]
    (host.folder / "out.svg").write_text("older")
    cases = [(b"", "not a perf.data"), (b"main;f 1\n" * 99, "not a perf.data"),
             *((whole[:size], "cut short") for size in (8, 50, 104, start + 4, len(whole) - 1)),
             (whole[:start] + bytes(8) + whole[start + 8:], "damaged"),
             (whole.replace(b"perfnet ", b"6.1.0-0 "), "read it with perf")]
    for content, cause in cases:
        (host.folder / "bad").write_bytes(content)
        said = sentence(host.run("export", "-i", "bad", "-o", "out.svg", status=1))
        assert said.startswith("perfnet: cannot export bad: ") and cause in said and "; " in said

    for options, status, cause in [
            (("-i", "absent"), 1, "No such file"), (("-i", "."), 1, "not a regular file"),
            (("-e", "cycles"), 1, "no event cycles; give -e one of cpu-clock"),
            (("-o", "out.png"), 2, ".svg, .folded or .pb.gz"), (("perf.data",), 2, "-i and -o"),
            (("-o", "no/out.svg"), 1, "no/out.svg")]:
        output = ("-o", "out.svg") * ("-o" not in options)
        assert cause in sentence(host.run("export", *output, *options, status=status))
    assert [path.read_text() for path in host.folder.glob("out*")] == ["older"]


def test_a_recording_is_not_replaced_by_its_export(host, record):
    record("-o", "same.svg")
    assert "would replace it" in sentence(host.run("export", "-i", "same.svg", "-o", "./same.svg",
                                                   status=2))


def test_a_running_or_killed_recording_is_refused(host):
    receiver = host.receive("-e", "cpu-clock")
    target = Target().call().wait_until_running()
    target.send_samples(10)
    target.wait_until_acked()
    assert "still being written" in sentence(host.run("export", "-o", "a.svg", status=1))
    receiver.signal(signal.SIGKILL)
    receiver.wait(None)
    os.truncate(host.folder / "perf.data", (host.folder / "perf.data").stat().st_size - 4)
    assert "perfnet repair" in sentence(host.run("export", "-o", "a.svg", status=1))


def test_a_recording_with_no_samples_gives_empty_exports(host):
    record_these(host, lambda _: [])
    assert not export_folded(host)
    host.run("export", "-o", "out.svg")
    assert [box.name for box in boxes(host.folder / "out.svg")] == ["all"]


def test_record_exports_its_file(host, record):
    recorder = record("--export", "it's $(here).folded")
    assert "wrote it's $(here).folded: 10 samples" in recorder.stderr
    assert folded(host.folder / "it's $(here).folded") == TEN


@pytest.mark.parametrize("options, cause", [
    ("--export a.txt", ".pb.gz"), ("--export a.svg -o -", "give -o a name"),
    ("--export no/a.svg", "no/a.svg"), ("--export a.svg --trace", "no perf.data")])
def test_an_export_that_cannot_be_made_is_refused_before_the_recording(host, options, cause):
    done = host.run("receive", *options.split(), status=None)
    assert done.popen.returncode and cause in sentence(done)


def test_each_file_of_a_series_gets_its_export(host):
    receiver = host.receive("-e", "cpu-clock", "--switch-output", "--switch-max-files", "1",
                            "--export", "cpu.folded")
    target = Target().call().wait_until_running()
    for count in (1, 2):
        target.send_samples(count)
        target.wait_until_acked()
        receiver.signal(signal.SIGUSR2)
        wait_until(lambda: len(receiver.written) == count, "the switch")
    target.send_samples(3)
    target.finish()
    stamps = [name.rpartition(".")[2] for name in receiver.wait().written]
    assert [folded(host.folder / f"cpu.{stamp}.folded").total() for stamp in stamps] == [1, 2, 3]


def test_each_served_target_gets_its_export(host):
    server = serve(host, "--export", ".pb.gz")
    for name in ("one", "two"):
        simulated(name).record()
    stop(server)
    recordings = list(host.folder.glob("served/*.data"))
    assert len(recordings) == 2
    for path in recordings:
        assert by_pprof(host, str(path.with_suffix(".pb.gz"))) == TEN


def test_a_failed_export_leaves_the_recording_and_fails_the_command(host):
    (host.folder / "gone").mkdir()
    receiver = host.receive("-e", "cpu-clock", "--export", "gone/a.svg")
    (host.folder / "gone").rmdir()
    Target().record()
    assert "the recording is whole" in receiver.wait(1).stderr
    assert len(host.data().samples()) == 10


def test_a_million_samples_fit_into_500_mb(host):
    host.sanitized = False
    record_these(host, forest.passes)
    for ending in FORMATS:
        exporter = host.start("export", "-o", f"out.{ending}")
        assert exporter.end_and_measure(lambda: None).peak_bytes < 500e6
        assert "1000000 samples" in exporter.stderr
    assert (host.folder / "out.svg").stat().st_size < 20e6
    for name in ("perf.data", "out.folded"):
        (host.folder / name).unlink()
