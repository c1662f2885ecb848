# SPDX-License-Identifier: GPL-2.0
"""Names that a file hides, that branches reach, and that older caches got wrong."""

import errno
import lzma
import re
import struct
import subprocess
import time

import pytest

from harness.messages import sentence
from harness.names import UNKNOWN, generated_names, hot_names, unnamed, without_sections
from lab.elf import build_id, cache_entry, objcopy, unique_copy
from peers import machine, records, wire
from peers.machine import Program
from peers.target import Target
from peers.wire import Refused, Type
from vm.paths import SOURCE

CLOCK = ("-e", "cpu-clock")
IN_KERNEL = machine.KERNEL_TEXT + 0x1010
MODULE_AT = 0xffffffffc0000000
JIT_AT = 0x7f0000000000


def kernel_sample(target, ip, when=0):
    sample = target.sample(ip=ip, when=when)
    return sample[:4] + struct.pack("<H", records.MISC_KERNEL) + sample[6:]


def record_these(host, make, *options, **traits):
    receiver = host.receive(*CLOCK, *options)
    target = Target(**traits).call().wait_until_running()
    target.send_data(make(target))
    target.finish()
    return receiver.wait()


def symbols_by_each_perf(data):
    first, *others = ([sample.symbol for sample in reader.samples()]
                      for reader in data.by_each_perf())
    assert all(other == first for other in others), (first, others)
    return first


def mini_debug_info(host, whole):
    """As Fedora's packages have it."""
    table = objcopy(whole, host.folder / "table", "--only-keep-debug")
    (host.folder / "table.xz").write_bytes(lzma.compress(
        objcopy(table, table, "--strip-debug").read_bytes()))
    return objcopy(whole, host.folder / "mini", "--strip-all",
                   f"--add-section=.gnu_debugdata={host.folder}/table.xz")


def compressed_table(host, whole):
    subprocess.run(["eu-elfcompress", "-q", "-n", ".s[yt][mr]tab", "-t", "zlib", whole], check=True)
    return whole


@pytest.mark.parametrize("pack", [mini_debug_info, compressed_table])
def test_a_packed_symbol_table(host, record, pack):
    receiver = record(program=Program(content=pack(host, unique_copy(host, "spin")).read_bytes()))
    assert hot_names(host.data()) == {"app": "spin_loop"} and "no symbols" not in receiver.stderr


def test_a_cached_stripped_file_does_not_hide_the_targets_whole_one(host, record):
    whole = unique_copy(host, "spin")
    stripped = objcopy(whole, host.folder / "stripped", "--strip-all")
    record("-o", "old.data", program=Program(content=stripped.read_bytes()))
    record(program=Program(content=whole.read_bytes()))
    for name in ("old.data", "perf.data"):
        assert hot_names(host.data(name)) == {"app": "spin_loop"}
        assert ("/opt/simulated/app", build_id(whole)) in host.data(name).build_ids()


def record_functions(host, whole, shipped, names, *options):
    """One sample in each of `whole`'s functions, from a target that has `shipped`."""
    table = subprocess.check_output(["nm", whole], text=True)
    addresses = [int(re.search(rf"^(\w+) . {name}$", table, re.M)[1], 16) + 1 | machine.MAP_START
                 for name in names]
    return record_these(host, lambda target: b"".join(target.sample(ip=ip) for ip in addresses),
                        *options, program=Program(content=shipped.read_bytes()))


@pytest.fixture
def mixed(host):
    """A program in which a static function follows an exported symbol that has no size."""
    (host.folder / "tree").mkdir()
    program = host.folder / "tree/mixed"
    subprocess.run(["gcc", "-O0", "-no-pie", "-rdynamic", "-o", program,
                    SOURCE / "tests/programs/mixed.c"], check=True)
    return program


@pytest.mark.parametrize("stripping", ["--strip-all", "--discard-all"])
def test_what_stripping_leaves_is_counted_and_lends_no_name(host, mixed, stripping):
    shipped = objcopy(mixed, host.folder / "shipped", stripping)
    functions = ["sizeless", "hidden", "main", "main"]
    receiver = record_functions(host, mixed, shipped, functions, "-o", "old.data")
    assert symbols_by_each_perf(host.data("old.data")) == ["sizeless", UNKNOWN, "main", "main"]
    share, remedy = unnamed(receiver, "some of /opt/simulated/app")
    assert share == 25 and "--symfs" in remedy

    receiver = record_functions(host, mixed, shipped, functions, "--symfs", "tree")
    assert symbols_by_each_perf(host.data()) == symbols_by_each_perf(host.data("old.data")) \
        == functions
    assert "no symbols" not in receiver.stderr


def test_a_stripped_file_whose_samples_all_have_names_is_not_in_the_summary(host, mixed):
    shipped = objcopy(mixed, host.folder / "shipped", "--strip-all")
    assert "no symbols" not in record_functions(host, mixed, shipped, ["main"]).stderr


def test_a_file_is_compared_with_the_cached_one_once_in_a_boot(host):
    def reads(boot):
        receiver = host.receive(*CLOCK, "-v")
        target = Target(boot_id=boot * 16).record()
        return receiver.wait().fetched.count(target.program.path), target.bytes_read

    assert reads(b"a")[0] == 1
    (_, same_boot), (fetched, new_boot), (_, again) = reads(b"a"), reads(b"b"), reads(b"b")
    assert not fetched and 0 == same_boot == again < new_boot


def test_a_file_that_is_gone_gets_no_names_of_a_file_with_another_name(host, record):
    def gone(_):
        raise Refused(errno.ESRCH)

    record()
    for path, name in (("/elsewhere/app", "spin_loop"), ("/opt/simulated/other", UNKNOWN)):
        receiver = record(program=Program(path=path), hooks={Type.HOLD: gone})
        assert hot_names(host.data()) == {"app": name}
    assert "told from others" in unnamed(receiver, path)[1]


@pytest.mark.parametrize("option", ["-b", "--call-graph=lbr"])
def test_a_file_that_only_branches_reach(host, option):
    def branch_sample(target):
        hot = machine.hot_address()
        lbr = option != "-b"
        words = [1, IN_KERNEL, machine.PID << 32 | machine.PID, 1, 0,
                 *[0] * lbr, 1, *[0] * lbr, hot, hot + 1, 0]
        return records.record(records.SAMPLE, struct.pack(f"<{len(words)}Q", *words),
                              records.MISC_KERNEL)

    record_these(host, branch_sample, option, "-c", "1000", "--no-period")
    assert cache_entry(host.home, Program().build_id.hex()).exists()
    for data in host.data().by_each_perf():
        assert ("Source Symbol" in data.report()) == (option == "-b")
        assert option != "-b" or "spin_loop" in data.report()


def test_every_perf_has_the_targets_kernel_names(host):
    record_these(host, lambda target: kernel_sample(target, IN_KERNEL))
    assert symbols_by_each_perf(host.data()) == ["simulated_idle"]


def test_no_perf_lends_the_hosts_when_the_target_has_none(host):
    def refuse(_):
        raise Refused(13, "they are hidden; show them")

    receiver = record_these(host, lambda target: b"".join(
        kernel_sample(target, machine.KERNEL_TEXT + 16 * step) for step in range(2000)),
        hooks={Type.KALLSYMS: refuse})
    data = host.data()
    data.kernel_symbols_expected = False
    assert set(symbols_by_each_perf(data)) == {UNKNOWN}
    assert unnamed(receiver, "the kernel") == (100, "they are hidden; show them")


def test_an_older_target_cannot_keep_them_out_of_a_file_without_symbols(record):
    assert "give perf --vmlinux" in record("-N").stderr


def loaded_twice():
    def listing(_):
        return b"".join(wire.MODULE.pack(serial, MODULE_AT, 4096, loaded, unloaded, b"digest",
                                         b"twice")
                        for serial, loaded, unloaded in ((1, 0, 20), (2, 30, 0)))

    return {Type.MODULES: listing, Type.MODULE_SYMBOLS: lambda _: b"0 40 cold\n40 40 hot\n"
            b"80 400 after\n"}


def test_entries_of_the_released_version_are_mended_by_any_recording(host, record):
    record_these(host, lambda target: kernel_sample(target, IN_KERNEL)
                 + kernel_sample(target, MODULE_AT + 0x48), "-o", "old.data", hooks=loaded_twice())
    cache = host.home / ".debug"
    kernel, = cache.glob("*kallsyms*/*/elf")
    module, = cache.glob("perfnet/twice.ko/*/elf")
    mended = kernel.read_bytes(), module.read_bytes()
    kernel.unlink()
    image = bytearray(mended[1])
    struct.pack_into("<Q", image, struct.unpack_from("<Q", image, 40)[0] + 64 + 24, 64)
    module.write_bytes(image)
    own = cache / "[kernel.kallsyms]" / ("ab" * 20)
    own.mkdir()
    (own / "kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000010 t perfs_own\n")
    cache_entry(host.home, own.name).parent.parent.mkdir(exist_ok=True)
    cache_entry(host.home, own.name).parent.symlink_to(own)

    record(metadata=machine.METADATA | {"sys/kernel/notes": machine.BUILD_ID_NOTE + bytes(20)})
    assert (kernel.read_bytes(), module.read_bytes()) == mended
    assert symbols_by_each_perf(host.data("old.data")) == ["simulated_idle", "hot"]
    assert [path.name for path in own.iterdir()] == ["kallsyms"]


def ksymbol(target, name, when, ends=False):
    body = struct.pack("<QIHH", MODULE_AT, 256, 1, ends) + records.padded(name)
    return target.tracked(records.record(records.KSYMBOL, body), machine.PID, when)


def test_kernel_code_whose_start_or_end_was_not_seen(host):
    def history(target):
        return (kernel_sample(target, MODULE_AT + 8, 10) + ksymbol(target, "bpf_old", 20, True)
                + ksymbol(target, "bpf_next", 30) + kernel_sample(target, MODULE_AT + 8, 40)
                + ksymbol(target, "bpf_last", 50) + kernel_sample(target, MODULE_AT + 8, 60))

    assert "no symbols" not in record_these(host, history).stderr
    assert symbols_by_each_perf(host.data()) == ["bpf_old", "bpf_next", "bpf_last"]


def test_samples_outside_any_map_are_in_the_summary(host):
    receiver = record_these(host, lambda target: target.sample() * 3 + target.sample(ip=JIT_AT))
    assert unnamed(receiver, "addresses outside any map")[0] == 25


@pytest.fixture
def jitted(host):
    """A recording of generated code with no map."""
    record_these(host, lambda target: target.tracked(
        records.mapping(machine.PID, JIT_AT, 4096, b"", "//anon"), machine.PID, 1)
        + target.sample(ip=JIT_AT + 8) + target.sample(ip=JIT_AT + 0x18))
    assert generated_names(host.data()) == {"app": {UNKNOWN}}


LINES = f"{JIT_AT:x} 10 one\n0x{JIT_AT + 16:016x} 0x10 int two(é)\n"


@pytest.mark.usefixtures("jitted")
@pytest.mark.parametrize("text", [
    LINES, LINES.replace("\n", "\r\n"), "\ufeff" + LINES, LINES.rstrip(), f"\n{LINES}\n\n",
], ids=["clean", "crlf", "bom", "no-last-newline", "blank-lines"])
def test_addmap_takes_a_map_as_people_save_it(host, text):
    (host.folder / "perf-100.map").write_text(f"{JIT_AT:x} 100 replaced\n")
    host.run("addmap", "perf.data", "perf-100.map")
    (host.folder / "perf-100.map").write_bytes(text.encode())
    assert "added 2 names" in host.run("addmap", "perf.data", "perf-100.map").stderr
    assert generated_names(host.data()) == {"app": {"one", "int two(é)"}}


@pytest.mark.usefixtures("jitted")
def test_addmap_says_what_is_wrong(host):
    (host.folder / "perf-1.map").write_text(LINES)
    (host.folder / "wide").write_text(LINES, encoding="utf-16")
    (host.folder / "elsewhere").write_text("1000 10 name\n")
    for arguments, status, words in (
            ("perf.data perf-1.map", 2, "add -p 100"), ("perf.data wide", 1, "UTF-8"),
            ("-p 100 perf.data elsewhere", 1, "no process in perf.data has code"),
            ("perf-1.map perf-1.map", 1, "not a perf.data"), ("perf.data none", 1, "No such file"),
            ("perf.data", 2, "takes a recording and")):
        assert words in sentence(host.run("addmap", *arguments.split(), status=status))
    assert generated_names(host.data()) == {"app": {UNKNOWN}}
    host.run("addmap", "-p", "100", "perf.data", "perf-1.map")
    assert "one" in generated_names(host.data())["app"]


def test_a_map_that_waits_for_its_id_is_not_later_than_a_walk_allows(host):
    """The walk's time counts for a reader's rounds, though it is in no ring."""
    def walk(payload):
        reply = bytearray(target.reply(Type.WALK, payload))
        struct.pack_into("<Q", reply, wire.CURSOR.size + 24, 1000)
        return bytes(reply)

    receiver = host.receive(*CLOCK)
    target = Target(hooks={Type.WALK: walk})
    target.call().wait_until_running()
    target.send_data(target.sample(when=10))
    # Rounds that are closer than 50 ms count as one.
    time.sleep(0.06)
    target.send_data(target.tracked(records.mapping(
        machine.PID, JIT_AT, 4096, target.program.build_id, "/opt/late"), machine.PID, 500))
    target.finish()
    receiver.wait()
    assert "/opt/late" in [each.path for each in host.data().maps()]


def test_the_header_has_each_pmus_capabilities(host, record):
    pmus = "sys/bus/event_source/devices"
    record(metadata=machine.METADATA | {
        f"{pmus}/cpu/type": b"4\n", f"{pmus}/cpu/caps/branches": b"32\n",
        f"{pmus}/ibs_op/type": b"11\n", f"{pmus}/ibs_op/caps/zen4_ibs_extensions": b"1\n"})
    for data in host.data().by_each_perf():
        assert "cpu pmu capabilities: branches=32" in data.header()
        assert "ibs_op pmu capabilities: zen4_ibs_extensions=1" in data.header()


def test_the_debug_file_of_a_program_with_no_sections_crashes_no_perf(host, mixed):
    subprocess.run(["gcc", "-pie", "-fpie", "-o", mixed, SOURCE / "tests/programs/mixed.c"],
                   check=True)
    shipped = without_sections(mixed, host.folder / "shipped")
    objcopy(mixed, mixed, "--only-keep-debug")
    record_functions(host, mixed, shipped, ["hidden"], "--symfs", "tree")
    assert symbols_by_each_perf(host.data()) == ["hidden"]


def test_records_of_one_tick_keep_their_order_while_a_map_waits_for_its_id(host):
    def tick(target):
        maps = [target.tracked(records.mapping(machine.PID, machine.MAP_START, 1 << 20,
                                               target.program.build_id, path), machine.PID, 100)
                for path in ("/opt/second", "/opt/third")]
        sample = target.sample(when=100)
        return (sample + maps[0] + sample + maps[1]
                + target.tracked(records.exec_of(machine.PID, "later"), machine.PID, 100) + sample)

    record_these(host, tick)
    text = host.data().script("--show-mmap-events", "--show-task-events", "-F", "ip")
    ticks = re.findall(r"/opt/second|/opt/third|later|^ +[0-9a-f]+$", text, re.M)
    assert [each if each[0] != " " else "sample" for each in ticks] == \
        ["sample", "/opt/second", "sample", "/opt/third", "later", "sample"]
