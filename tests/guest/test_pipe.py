# SPDX-License-Identifier: GPL-2.0
"""-o -: perf's pipe format, read as it is written."""

import re
import signal
import subprocess

import pytest

from harness import numbered
from lab.elf import build_id, section, unique_copy, workload
from harness.live import interrupt, lines
from lab.perf import hottest
from vm.network import DEST
from vm.wait import wait_until

NUMBERED = ("-e", numbered.EVENT)
PIPE = ("record", "-o", "-")
SCRIPT = "exec stdbuf -oL perf script -i -"


def uncached_spin(guest, host):
    program = unique_copy(host, "spin")
    guest.put("/tmp/fresh", program)
    return build_id(program)


def test_the_first_line_has_its_symbol_while_the_recording_runs(guest, host, remote):
    uncached_spin(guest, host)
    recorder, reader = remote.pipe(f"{SCRIPT} -F comm,ip,sym,dso", *PIPE, "-e", "cpu-clock:u",
                                   "-F", "199", "/tmp/fresh")
    found = lines(reader, 50, "(/tmp/fresh)")
    assert recorder.running() and sum("spin_loop" in line for line in found) > len(found) / 2
    # The stubs of a static program have no symbols.
    stubs = section(workload("spin"), ".plt")
    assert all(int(line.split()[1], 16) in stubs for line in found if "[unknown]" in line)
    interrupt(recorder, status=128 + signal.SIGINT)
    assert not reader.wait().stderr


def test_perf_report_reads_it_with_the_targets_header(guest, host, remote):
    uncached_spin(guest, host)
    recorder, reader = remote.pipe("perf report -i - --stdio --header --sort sym", *PIPE, "-a",
                                   "-F", "199", "/tmp/fresh", "300")
    recorder.wait()
    report = reader.wait().stdout
    assert "hostname : guest" in report and "[.] spin_loop" in report
    assert re.search(r"\[k\] [a-z_]+", report) and not reader.stderr


def test_perf_inject_reads_it(guest, host, remote):
    identity = uncached_spin(guest, host)
    recorder, reader = remote.pipe("perf inject -b -i - -o - > perf.data", *PIPE, "-F", "199",
                                   "/tmp/fresh", "300")
    recorder.wait()
    assert not reader.wait().stderr
    samples = host.data().samples()
    assert (len(samples), hottest(samples)[0]) == (recorder.summary.samples, "spin_loop")
    assert identity in {each.identity for each in host.data().maps()}


def test_markers_are_decoded_where_they_are_the_only_tracepoint(remote):
    recorder, reader = remote.pipe(SCRIPT, *PIPE, "-F", "199", "marks", "between")
    recorder.wait()
    assert "perfnet:marker: type=1 halfway, 50%\n" in reader.wait().stdout and not reader.stderr


@pytest.mark.parametrize("command, markers", [("marks between", 1), ("spin 300", 0)])
def test_a_saved_stream_is_repaired_whole(host, remote, command, markers):
    """The markers' format comes in mid-stream, or never."""
    recorder, reader = remote.pipe("cat > perf.data", *PIPE, "-F", "199", *command.split())
    count = recorder.wait().summary.samples
    reader.wait()
    data = host.data()
    header = data.path.read_bytes()[:104]
    host.run("repair", "perf.data")
    repaired = data.path.read_bytes()

    # As if it had been killed before its last write.
    data.path.write_bytes(header + repaired[104:])
    host.run("repair", "perf.data")
    assert data.path.read_bytes() == repaired
    assert len(data.samples()) == count
    assert data.script().count("perfnet:marker: type=1 halfway, 50%") == markers
    assert "_loop" in data.report()


def test_a_commands_output_stays_out_of_the_stream(host, remote):
    recorder, reader = remote.pipe("cat > perf.data", *PIPE, *NUMBERED, "sh", "-c",
                                   "count 500; seq 20000; count -f 500 500")
    assert "\n19999\n20000\n" in recorder.wait().stderr
    reader.wait()
    assert numbered.streams(host.data()) == {0: list(range(1000))}


def test_receive_writes_one_too(guest, host):
    receiver = host.receive("-o", "-", *NUMBERED, stdout=subprocess.PIPE)
    reader = host.spawn("sh", "-c", SCRIPT, stdin=receiver.popen.stdout)
    guest.insmod(DEST)
    guest.run("count 3")
    assert "count" in lines(reader, 3, "fd: 0x000003e8")[0]
    guest.rmmod()
    receiver.wait()
    assert not reader.wait().stderr


def test_a_reader_that_quits_ends_the_recording(guest, remote):
    recorder, reader = remote.pipe(f"{SCRIPT} | head -3", *PIPE, *NUMBERED, "count", "-g", "1000",
                                   "1000000000")
    assert len(reader.wait().stdout.splitlines()) == 3
    assert "cut short" not in recorder.wait().stderr
    wait_until(lambda: guest.run("pidof count", check=False).status, "the command's end")

    # With no event to write, too.
    recorder, reader = remote.pipe("exec cat", *PIPE, *NUMBERED)
    reader.signal(signal.SIGKILL)
    recorder.wait()
    wait_until(lambda: "link" not in guest.status(), "the link to close")


def test_a_slow_reader_causes_counted_loss_and_no_growth(guest, host, remote):
    total = 100_000
    recorder, reader = remote.pipe("exec cat > perf.data", *PIPE, *NUMBERED, "-a", "-m", "64")
    before = recorder.memory()
    reader.pause()
    guest.run(f"count {total}")
    assert 0 < recorder.memory() < before + (4 << 20)
    reader.resume()
    summary = interrupt(recorder).summary
    reader.wait()

    data = host.data()
    data.loss_expected = True
    assert summary.lost > total / 2 and summary.samples + summary.lost == total
    assert len(numbered.streams(data)[0]) == summary.samples
    assert sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)",
                                   data.script("--show-lost-events")))) >= summary.lost


def test_a_jit_map_is_read_when_first_needed(guest, remote):
    jit = guest.start_ready("exec jit first_name")
    recorder, reader = remote.pipe(f"{SCRIPT} -F ip,sym", *PIPE, "-e", "cpu-clock:u", "-F", "99",
                                   "-p", str(jit.pid))
    lines(reader, 1, "first_name")
    guest.run(f"sed -i s/first/later/ /tmp/perf-{jit.pid}.map")
    lines(reader, len(reader.stdout.splitlines()) + 200)
    interrupt(recorder)
    assert "later_name" not in reader.wait().stdout
