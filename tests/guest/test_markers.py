# SPDX-License-Identifier: GPL-2.0
"""/dev/perfnet and perf_printf.h."""

import itertools
import re
from datetime import datetime, timezone

import pytest

from harness.live import interrupt, lines, objects
from lab.perf import hottest
from vm.channel import quote
from vm.network import DEST
from vm.wait import wait_until

MARKER = "perfnet:marker"
CLOCK = ("-e", "cpu-clock:u", "-F", "199")
QUIET = ("-e", "dummy")
FORGERY = "a\n sh 1 [000] 1.0: forged\r\x1b[2J\x7f\x9b\tz"
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def texts(data):
    """The text markers, as stock perf script prints them."""
    return re.findall(rf"{MARKER}: type=1 (.*)", data.script("-G"))


@pytest.mark.all_kernels
@pytest.mark.quick
@pytest.mark.boards(compat=True)
def test_perf_script_prints_a_marker_in_order_among_the_samples(guest, host, remote):
    stacks = "unwind" if guest.kernel.userland == "arm" else "fp"
    remote.run("record", *CLOCK, "--call-graph", stacks, "marks", "between")
    data = host.data()
    assert texts(data) == ["halfway, 50%"]
    samples = data.samples("marks")
    order = [MARKER if sample.event == MARKER else sample.symbol for sample in samples]
    order = [name for name in order if name == MARKER or name.endswith("_loop")]
    assert [name for name, _ in itertools.groupby(order)] == ["before_loop", MARKER, "after_loop"]
    assert len({sample.pid for sample in samples}) == 1
    assert any(re.match(r"(__libc_do_syscall )?\w*ioctl.* say_halfway", " ".join(stack))
               for stack in data.stacks("marks"))


def test_echo_makes_one_and_rmmod_works_in_mid_recording(guest, host):
    ticker = guest.start_ready("exec marks tick")
    receiver = host.receive(*QUIET, "--no-delay")
    guest.insmod(DEST)
    guest.run("echo two words > /dev/perfnet")
    wait_until(lambda: host.data().path.read_bytes().count(b"beat ") > 2, "some ticks")
    # rmmod fails in the instant that a call has the device open.
    guest.run("until rmmod perfnet; do sleep 0.01; done")
    receiver.wait()
    found = texts(host.data())
    assert "two words" in found and ticker.running()
    ticks = [int(text.split()[1]) for text in found if text != "two words"]
    assert ticks == list(range(ticks[0], ticks[-1] + 1))


def test_a_kept_device_pins_the_module_until_it_is_closed(guest, host):
    receiver = host.receive(*QUIET)
    guest.insmod(DEST)
    keeper = guest.start_ready("exec marks keep")
    assert guest.run("rmmod perfnet", check=False).status
    guest.set_parameter("dest", "")
    receiver.wait()
    keeper.signal("USR1")
    keeper.wait_for_output("closed")
    guest.rmmod()
    assert keeper.running()


def test_no_markers(host, remote):
    done = remote.run("record", *QUIET, "--no-markers", "marks", "between")
    assert done.summary.samples == 0 and MARKER not in host.data().perf("evlist")


def test_a_commands_recording_has_only_its_own_markers(guest, remote):
    guest.run("mkfifo /tmp/go")
    tracer = remote.begin("trace", "--json", "sh", "-c",
                          "read go < /tmp/go; (marks as child ours; :)")
    guest.run("exec > /tmp/go; echo theirs > /dev/perfnet; echo")
    assert [(line["comm"], line["fields"]["text"]) for line in objects(tracer.wait())] == \
        [("child", "ours")]


def test_each_type_is_decoded(host, remote):
    text, clock, *rest = objects(remote.run("trace", "--json", "-k", "monotonic", "marks", "types"))
    assert text["fields"] == {"type": "text", "text": "plain text"}
    assert (clock["fields"]["type"], clock["fields"]["clock"]) == ("clock", 7)
    assert text["time"] <= clock["fields"]["time"] <= clock["time"]
    assert [line["fields"] for line in rest] == [
        {"type": "jit", "address": 0x10000, "size": 32, "name": "Some::method()"},
        {"type": 0x80000005, "data": "0001feff"},
        {"type": 99, "data": "6e6577"},
        {"type": 2, "data": "637574"}]

    plain = re.findall(rf"{MARKER}: (.*)", remote.run("trace", "marks", "types").stdout)
    assert re.fullmatch(r"type=clock clock=7 time=\d+", plain.pop(1))
    assert plain == ["plain text", "type=jit address=0x10000 size=32 name=Some::method()",
                     "type=0x80000005 data=0001feff", "type=0x63 data=6e6577",
                     "type=0x2 data=637574"]

    remote.run("record", *QUIET, "marks", "types")
    assert "type=2147483653 00 01 fe ff\n" in host.data().script()


def test_a_jit_marker_names_code_from_then_on(host, remote):
    work = (*CLOCK, "marks", "jit", "First::method()", "second_method")
    remote.run("record", *work)
    data = host.data()
    samples = data.samples()
    second = [index for index, sample in enumerate(samples) if sample.event == MARKER][1]
    assert hottest(samples[:second])[0].startswith("First::method")
    assert hottest(samples[second:])[0] == "second_method"
    assert "[.] First::method" in data.report() and "[.] second_method" in data.report()

    host.use_empty_home()
    recorder, reader = remote.pipe("perf report -i - --stdio", "record", "-o", "-", *work)
    recorder.wait()
    assert "[.] First::method" in reader.wait().stdout and "[.] second_method" in reader.stdout


def test_limits_and_errno(guest, remote):
    done = remote.run("trace", "--json", "marks", "limits")
    assert dict(re.findall(r"^([a-z-]+) ([A-Z]+)$", done.stderr, re.M)) == {
        "largest": "OK", "oversized": "EMSGSIZE", "unmapped": "EFAULT", "read-only": "EBADF",
        "other-ioctl": "ENOTTY", "long-text": "EMSGSIZE", "long-format": "OK",
        "not-private": "EINVAL", "all-escapes": "OK"}
    assert [line["fields"]["text"] for line in objects(done)] == \
        ["x" * 4096, "y" + "x" * 4095, r"\x0a" * 4095 + r"\x09"]
    assert "too long" in guest.run("dd if=/dev/zero of=/dev/perfnet bs=4097 count=1",
                                   check=False).stderr


def test_only_root_may_write_unless_the_mode_is_changed(guest, remote):
    guest.put("/etc/passwd", "user:x:1000:1000::/:/bin/sh\n")
    guest.defer("rm /etc/passwd")
    tracer = remote.begin("trace")
    assert "denied" in guest.run("su user -c 'echo no > /dev/perfnet'", check=False).stderr
    guest.run("chmod 622 /dev/perfnet; su user -c 'echo yes > /dev/perfnet'")
    assert [line.split()[-1] for line in lines(interrupt(tracer), 1)] == ["yes"]


@pytest.mark.parametrize("ring, total", [("16M", 40_000), ("16K", 16_000)])
@pytest.mark.all_kernels("rt")
def test_eight_threads_lose_none_uncounted_and_tear_none(guest, host, remote, ring, total):
    recorder = remote.begin("record", *QUIET, "-a", "-m", ring)
    if ring == "16K":
        recorder.pause()
    flood = guest.start(f"exec marks flood {total}")
    wait_until(lambda: not flood.running() or guest.status()["lost"] != "0", "a loss", interval=0.1)
    recorder.resume()
    flood.wait()
    summary = interrupt(recorder).summary
    data = host.data()
    data.loss_expected = summary.lost
    found = texts(data)
    assert len(found) == summary.samples == total - summary.lost
    assert bool(summary.lost) == (ring == "16K")
    if summary.lost:
        assert data.lost_samples(MARKER) == summary.lost

    last = [-1] * 8
    for text in found:
        writer, number = map(int, text.split()[:2])
        assert text == f"{writer} {number} {chr(ord('a') + writer) * (number % 200)}."
        assert last[writer] < number
        last[writer] = number


def test_control_characters_forge_no_line_and_reach_no_terminal(guest, host, remote):
    name = "x\n\x1b[2J\x9b\ry"
    recorders = [remote.begin(*line.split()) for line in (
        "trace -e task:task_rename", "trace -e task:task_rename --json", "record -e dummy")]
    guest.run(f"marks as {quote(name)} {quote(FORGERY)}")
    plain, as_json, _ = map(interrupt, recorders)

    escaped = r"a\x0a sh 1 [000] 1.0: forged\x0d\x1b[2J\x7f\xc2\x9b\x09z"
    script = host.data().script()
    assert texts(host.data()) == [escaped] and script.count("\n") == 1
    assert script.split()[0] == "x??[2J???y"
    assert len(plain.stdout.splitlines()) == len(objects(as_json))
    assert lines(plain, 1, MARKER)[0].endswith(escaped)
    assert objects(as_json)[-1]["comm"] == r"x\x0a\x1b[2J\xc2\x9b\x0dy"
    for output in (plain.stdout, as_json.stdout, script, host.data().report()):
        assert not CONTROL.search(output)


@pytest.mark.parametrize("clock", [[], ["-k", "monotonic"]], ids=["default", "monotonic"])
def test_perf_script_shows_the_targets_time_of_day(guest, host, remote, clock):
    guest.run("date -s '2031-05-06 07:08:09'")
    guest.defer(f"date -s @{datetime.now().timestamp():.0f}")
    done = remote.run("record", *QUIET, *clock, "sh", "-c",
                      "date +%s; echo now > /dev/perfnet; date +%s")
    host.env["TZ"] = "UTC"
    shown = datetime.fromisoformat(host.data().script("-F", "tod").strip())
    before, after = map(int, done.stdout.split())
    assert before - 0.1 <= shown.replace(tzinfo=timezone.utc).timestamp() <= after + 1.1
