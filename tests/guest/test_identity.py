# SPDX-License-Identifier: GPL-2.0
"""A file gets its own names, whatever its linker wrote to identify it, and wherever it lies."""

import re
import subprocess

import pytest

from harness.live import interrupt
from harness.names import UNKNOWN, USER_CLOCK, hot_names, link, split, unnamed, without_sections
from lab.elf import build_id, objcopy, workload
from lab.perf import hottest
from vm.network import DEST
from vm.wait import wait_until

SHARED_ID = "-Wl,--build-id=0x" + "5a" * 20

# The kernel, perf and elfutils each read a different part of these.
LINKERS_IDS = {
    "md5": "md5", "eight": "0x0123456789abcdef", "one": "0x42", "three": "0x010203",
    "long": "0x" + "c3" * 32, "zeros": "0x" + "00" * 20,
}


def run_all(guest, *paths):
    """They live on, since a file with no build-id can be held only through its process."""
    jobs = [guest.start_ready(f"exec {path}") for path in paths]
    guest.wait_for_cpu_time(*(job.pid for job in jobs), ms=40)


def with_note_section(host, name, note_from):
    """As Go's linker has it: the note is a section, and in no segment of notes."""
    note = host.folder / "note"
    objcopy(note_from, host.folder / "unused", f"--dump-section=.note.gnu.build-id={note}")
    program = link(host, name, "-Wl,--build-id=none")
    return objcopy(program, program, f"--add-section=.note.gnu.build-id={note}")


@pytest.mark.all_kernels
@pytest.mark.mini
def test_each_form_of_build_id(guest, host, record):
    programs = [link(host, name, f"-Wl,--build-id={style}") for name, style in LINKERS_IDS.items()]
    programs.append(with_note_section(host, "section", programs[0]))
    renamed = link(host, "renamed")
    programs.append(objcopy(renamed, renamed, "--rename-section=.note.gnu.build-id=.note.id"))
    for program in programs:
        guest.put(f"/tmp/{program.name}", program)

    with record(*USER_CLOCK) as receiver:
        run_all(guest, *(f"/tmp/{program.name}" for program in programs))
    names = hot_names(host.data())
    assert [names[each.name] for each in programs] == [f"{each.name}_loop" for each in programs]
    assert "no symbols for /tmp" not in receiver.stderr


@pytest.mark.mini
def test_programs_that_share_a_build_id(guest, host, record):
    """They differ in one name alone, and not in size."""
    host.use_empty_home()
    for name in ("first", "other", "third"):
        guest.put(f"/tmp/{name}", link(host, name, SHARED_ID))
    guest.run("cp /tmp/first /tmp/again; touch -d 2001-01-01 /tmp/*")
    with record(*USER_CLOCK, "-o", "1.data"):
        guest.run("cd /tmp; ./first 100; ./other 100; ./again 100")
    guest.run("cp -p /tmp/third /tmp/first")
    with record(*USER_CLOCK, "-o", "2.data"):
        guest.run("cd /tmp; ./first 100; ./other 100")

    first, second = hot_names(host.data("1.data")), hot_names(host.data("2.data"))
    assert (first["first"], first["other"], first["again"]) == \
        ("first_loop", "other_loop", "first_loop")
    assert (second["first"], second["other"]) == ("third_loop", "other_loop")


def test_one_that_overwrites_another_with_its_build_id(guest, host, record):
    host.use_empty_home()
    for name in ("first", "other"):
        guest.put(f"/tmp/{name}", link(host, name, SHARED_ID))
    with record(*USER_CLOCK, "--no-delay", "-v") as receiver:
        guest.run("cp /tmp/first /tmp/app")
        old = guest.start_ready("exec /tmp/app")
        guest.wait_for_cpu_time(old.pid, ms=100)
        wait_until(lambda: b"/tmp/app\0" in host.data().path.read_bytes(), "its map")
        old.kill()
        new = guest.start("cat /tmp/other > /tmp/app; exec /tmp/app 200")
        new.wait()

    data = host.data()
    assert hottest(data.samples("app", new.pid))[0] == "other_loop"
    assert {sample.symbol for sample in data.samples("app", old.pid)} == {UNKNOWN}
    assert "overwritten" in unnamed(receiver, "/tmp/app")[1]


def debug_path(place, program, debug):
    identity = build_id(program) if place == "id" else ""
    return {"beside": f"/tmp/bin/{debug.name}", "hidden": f"/tmp/bin/.debug/{debug.name}",
            "mirror": f"/usr/lib/debug/tmp/bin/{debug.name}",
            "id": f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"}[place]


@pytest.mark.all_kernels
@pytest.mark.mini
def test_debug_files_on_the_target(guest, host, record):
    guest.defer("rm -r /usr/lib/debug")
    cases = {"beside": ("beside", "sha1"), "hidden": ("hidden", "sha1"), "id": ("id", "uuid"),
             "mirror": ("mirror", "sha1"), "longid": ("id", LINKERS_IDS["long"]),
             "noid": ("hidden", "none")}
    for name, (place, style) in cases.items():
        # Its checksum takes the target several requests.
        (host.folder / "filling").write_bytes(bytes((3 << 20) * (style == "none") + 1))
        program = link(host, name, f"-Wl,--build-id={style}")
        objcopy(program, program, f"--add-section=.debug_filling={host.folder}/filling")
        stripped, debug = split(program, *["link"] * (place != "id"))
        guest.put(f"/tmp/bin/{name}", stripped)
        guest.put(debug_path(place, program, debug), debug)

    # One keeps a part of its table, and one has no section headers.
    partial, bare = (link(host, name, "-Wl,--build-id=uuid") for name in ("partial", "bare"))
    for program in (partial, bare):
        guest.put(debug_path("id", program, split(program)[1]), program.with_suffix(".debug"))
        cases[program.name] = None
    guest.put("/tmp/bin/partial", objcopy(partial, partial, "--strip-all", "--keep-symbol=main"))
    guest.put("/tmp/bin/bare", without_sections(bare, bare))

    with record("-e", "cpu-clock:u", "-F", "99") as receiver:
        run_all(guest, *(f"/tmp/bin/{name}" for name in cases))
    names = hot_names(host.data())
    assert [names[name] for name in cases] == [f"{name}_loop" for name in cases]
    assert "no symbols for /tmp" not in receiver.stderr


@pytest.mark.mini(slow=True)
def test_the_remedy_of_a_debug_file_works_and_anothers_is_not_taken(guest, host, record):
    host.use_empty_home()
    stripped, debug = split(link(host, "app", SHARED_ID), "link")
    guest.put("/tmp/app", stripped)
    guest.put("/tmp/app.debug", split(link(host, "another", SHARED_ID, "-O0"))[1])
    with record(*USER_CLOCK, "-o", "1.data") as receiver:
        guest.run("/tmp/app 100")
    assert hot_names(host.data("1.data"))["app"] == UNKNOWN
    assert "install its debug file on the target" in unnamed(receiver, "/tmp/app")[1]

    guest.put("/tmp/app.debug", debug)
    with record(*USER_CLOCK):
        guest.run("/tmp/app 100")
    assert hot_names(host.data())["app"] == hot_names(host.data("1.data"))["app"] == "app_loop"


@pytest.mark.mini
def test_a_debug_file_in_a_root_whose_processes_have_ended(guest, host, record):
    stripped, debug = split(link(host, "app"), "link")
    guest.put("/tmp/root/app", stripped)
    guest.put("/tmp/root/.debug/app.debug", debug)
    with record(*USER_CLOCK, "--no-delay"):
        job = guest.start_ready("exec chroot /tmp/root /app")
        guest.wait_for_cpu_time(job.pid, ms=100)
        wait_until(lambda: b"/app\0" in host.data().path.read_bytes(), "its map")
        job.kill()
    assert hot_names(host.data())["app"] == "app_loop"


@pytest.mark.all_kernels
@pytest.mark.mini
def test_code_from_a_memfd(guest, host, record):
    symbols = subprocess.check_output(["nm", workload("spin")], text=True)
    offset = int(re.search(r"^(\w+) . spin_loop$", symbols, re.M)[1], 16) - 0x400000
    guest.run("mkfifo /tmp/go")
    job = guest.start_ready(f"exec plugin /guest/bin/spin {offset} <> /tmp/go")
    host.use_empty_home()
    with record(*USER_CLOCK):
        guest.run("echo > /tmp/go")
        wait_until(lambda: b"/memfd:plugin" in host.data().path.read_bytes(), "its map")
        guest.wait_for_cpu_time(job.pid, ms=50)
        job.kill()
    assert hot_names(host.data())["plugin"] == "spin_loop"


@pytest.mark.all_kernels("6.1", "6.12")
def test_a_32_bit_loader_lends_nobody_its_vdso(guest, host):
    host.use_empty_home()
    receiver = host.receive(*USER_CLOCK)
    guest.run(f"load_32 {guest.install_recorder()} '{DEST} patience_ms=60000'")
    guest.run("clocks 200 > /tmp/vdso; clocks_32 200 > /tmp/vdso32")
    guest.rmmod()
    receiver.wait()

    for data in host.data().by_each_perf():
        for comm, name in (("clocks", "vdso"), ("clocks_32", "vdso32")):
            image = host.folder / name
            image.write_bytes(guest.get(f"/tmp/{name}"))
            assert (f"[{name}]", build_id(image)) in data.build_ids()
            names = {sample.symbol for sample in data.samples(comm) if sample.dso == f"[{name}]"}
            # The second is in the 32-bit vDSO alone.
            assert names & {"time", "__vdso_time", "__vdso_clock_gettime64"}
            assert "__vdso_clock_gettime64" not in names or comm == "clocks_32"


@pytest.mark.all_kernels("6.1", "6.12")
@pytest.mark.mini
def test_a_bpf_program_from_before_the_recording(guest, host, remote):
    early = guest.start_ready("exec filter early")
    recorder = remote.begin("record", "-a", "-g", "-F", "199", "-e", "cpu-clock", "--no-delay")
    wait_until(lambda: b"_early\0" in host.data().path.read_bytes(), "its name")
    guest.run("spin 200")
    early.kill()
    interrupt(recorder)
    assert re.fullmatch(r"bpf_prog_\w{16}_early", hot_names(host.data())["filter"])
    assert "the kernel has generated" not in recorder.stderr


def test_generated_code_that_the_kernel_does_not_list_is_in_the_summary(guest, host, record):
    job = guest.start_ready("exec filter seccomp")
    with record("-e", "cpu-clock", "-F", "199") as receiver:
        guest.wait_for_cpu_time(job.pid, ms=200)
        job.kill()

    samples = host.data().samples()
    share, remedy = unnamed(receiver, "code that the kernel has generated")
    assert share == pytest.approx(
        100 * sum(sample.dso == UNKNOWN for sample in samples) / len(samples), abs=0.11)
    assert share > 0 and "seccomp" in remedy


@pytest.mark.mini
def test_programs_with_one_path_and_one_build_id_in_two_roots(guest, host, record):
    host.use_empty_home()
    jobs = {}
    for name in ("first", "other"):
        guest.put(f"/tmp/{name}/app", link(host, name, SHARED_ID))
        jobs[name] = guest.start_ready(f"exec chroot /tmp/{name} /app")
    with record(*USER_CLOCK):
        guest.wait_for_cpu_time(*(job.pid for job in jobs.values()), ms=50)
    for data in host.data().by_each_perf():
        for name, job in jobs.items():
            assert hottest(data.samples(pid=job.pid))[0] == f"{name}_loop"
