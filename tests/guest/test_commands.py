# SPDX-License-Identifier: GPL-2.0
"""perf's commands do on a recording what they do on a file of perf record."""

import re
import struct

import pytest

from lab.perf import PERFS

# Bits of the header. BPF's two hold programs to annotate, which are not fetched.
BPF_FEATURES = {25, 26}
# perf writes this list even where it is empty, as it is in a guest with no PMU.
PMU_CAPS = 31
CLOCK_DATA = 29

COMMANDS = [
    "script -F +symoff", "script -F +srcline", "script -F +srccode", "script -F +period",
    "script -F comm,tid,time,ip,sym", "script --time 10%/1", "script --header",
    "report --stdio --time 10%/1", "report --stdio --sort socket", "report --stdio --sort cpu",
    "report --stdio --header -I", "report --stdio --tasks", "buildid-list", "evlist -v",
    "data convert --force --to-json /dev/null", "inject -b -o /dev/null",
]


def features(path):
    bits = struct.unpack_from("<Q", path.read_bytes(), 72)[0]
    return {bit for bit in range(64) if bits >> bit & 1}


def record_both(guest, host, remote, *options):
    remote.run("record", "-a", *options, "sh", "-c", "spin 100; count -g 1000 5")
    guest.run(f"perf record -a -N --no-bpf-event -o /tmp/stock.data {' '.join(options)} spin 100")
    (host.folder / "stock.data").write_bytes(guest.get("/tmp/stock.data"))
    return host.data(), host.data("stock.data")


def status_of(host, perf, command, name):
    return host.spawn(perf, *command.split(), "-i", name).wait(None).popen.returncode


def topology(header):
    """perf's header, less what differs from one recording to the next."""
    wanted = re.compile(r"# (sibling|CPU \d|CPU cache| *L\d|node\d|memory nodes| +\d+ \[|.*pmu )")
    return sorted(re.sub(r"free = \d+", "", " ".join(sorted(re.split(r": |, ", line))))
                  for line in header.splitlines() if wanted.match(line))


@pytest.mark.all_kernels("6.1", "6.12")
def test_the_header_has_perfs_features(guest, host, remote):
    ours, stock = record_both(guest, host, remote, "-e", "cpu-clock", "-F", "199")
    assert features(stock.path) - BPF_FEATURES - {PMU_CAPS} == \
        features(ours.path) - {CLOCK_DATA, PMU_CAPS}
    times = [sample.time for sample in ours.samples()]
    for data in ours.by_each_perf():
        header = data.header()
        assert topology(header) == topology(stock.header()) and len(topology(header)) > 8
        assert [float(time) for time in re.findall(r"time of \w+ sample : ([\d.]+)", header)] == \
            pytest.approx([min(times), max(times)], abs=2e-6)
        assert re.findall(r"% +(\S+)$", data.report("--sort", "socket"), re.M) == ["000"]


@pytest.mark.parametrize("perf", PERFS)
def test_each_command_works_where_no_marker_occurred(guest, host, remote, perf):
    remote.run("record", "-a", "-e", "cpu-clock", "-F", "49", "spin", "100")
    data = host.data().by(perf)
    assert "marker" not in data.perf("evlist")
    for command in COMMANDS:
        assert status_of(host, data.program, command, "perf.data") == 0, command

    injected = host.spawn("sh", "-c", '"$0" inject -b -i perf.data | "$0" script -F tid -i -',
                          data.program).wait().stdout
    assert len(injected.split()) == len(data.samples()) > 0


@pytest.mark.parametrize("perf", PERFS)
@pytest.mark.parametrize("events", ["cpu-clock", "sched:sched_switch"])
def test_a_pipe_is_valid_with_a_marker_and_without(host, remote, perf, events):
    data = host.data().by(perf)
    for marker, command in ((False, "true"), (True, "echo hello > /dev/perfnet")):
        recorder, reader = remote.pipe("cat > perf.data", "record", "-o", "-", "-e", events, "sh",
                                       "-c", f"count -g 1000 3; {command}; count -g 1000 3")
        count = recorder.wait().summary.samples
        reader.wait()
        for _ in ("as it came", "repaired"):
            text = data.script()
            assert len(text.splitlines()) == count and ("type=1 hello" in text) == marker
            assert ("perfnet:marker" in data.report()) == marker
            host.run("repair", "perf.data")
        assert ("perfnet:marker" in data.perf("evlist")) == marker


def test_timehist_shows_call_chains(host, remote):
    remote.run("record", "-a", "-g", "-e", "sched:sched_switch,sched:sched_wakeup", "count", "-g",
               "1000", "5")
    for data in host.data().by_each_perf():
        assert re.search(r"count\[\d+\].* do_nanosleep <- ", data.perf("sched", "timehist"))
