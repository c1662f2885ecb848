# SPDX-License-Identifier: GPL-2.0
"""--no-buffering, and the log that perfnet trace prints."""

import errno
import re
import signal

import pytest

from harness import numbered
from harness.live import interrupt, lines, objects, tally
from vm.network import DEST, HOST
from vm.wait import wait_until

NUMBERED = ("-e", numbered.EVENT)
READERS = {
    "trace": ("exec cat", "trace"),
    "perf-script": ("stdbuf -oL perf script -i - | cat", "record", "--no-buffering", "-o", "-"),
}

# docs/output.md promises these.
PASSES_PER_SECOND = 50
BURST = 32
PACKETS_PER_PASS = 2


class Traffic:
    """The packets that the guest has sent since this was made."""

    def __init__(self, guest):
        self._guest = guest
        self._start = self._read()

    def _read(self):
        words = self._guest.run("cat /sys/class/net/eth0/statistics/tx_packets /proc/uptime").stdout
        return [float(word) for word in words.split()[:2]]

    def assert_bounded(self):
        """Over twice a burst, which traffic that fed on itself would use up in no time."""
        wait_until(lambda: self._read()[0] > self._start[0] + 2 * PACKETS_PER_PASS * BURST,
                   "packets", interval=0.1)
        packets, seconds = (now - then for now, then in zip(self._read(), self._start))
        assert packets <= PACKETS_PER_PASS * (BURST + PASSES_PER_SECOND * seconds)


@pytest.mark.parametrize("route", READERS)
def test_a_lone_event_is_sent_before_its_task_goes_on(guest, remote, route):
    """The sender is real-time, and is kept to the shell's CPU. A wake-up lets it cut in."""
    recorder, reader = remote.pipe(*READERS[route], "-e", "syscalls:sys_enter_chdir")
    sent = guest.run("""for thread in $(pidof perfnet) $$; do taskset -p 1 $thread >&2; done
        show() { while read -r name value; do [ "$name" != sent: ] || echo $value; done; }
        for turn in 1 2 3 4 5 6 7 8 9; do show < /proc/perfnet; cd /; show < /proc/perfnet; done
        """).stdout.split()
    # While it serves a request, the sender has the normal priority.
    assert sum(before != after for before, after in zip(sent[::2], sent[1::2])) > 4, sent
    assert len(lines(reader, 9)) == 9
    interrupt(recorder)


def test_a_line_has_task_cpu_time_event_and_fields(guest, remote):
    done = remote.run("trace", "-e", "sched:sched_process_exec,kmem:kfree", "taskset", "2",
                      "count", "0")
    assert re.search(r"^ +count +(\d+) \[001\] +\d+\.\d{6}: sched:sched_process_exec: "
                     r"filename=\S+ pid=\1 old_pid=\1$", done.stdout, re.M)
    assert re.search(r"kmem:kfree: call_site=[a-z_]\w+\+0x", done.stdout)


def test_fields_read_as_in_perf_script(guest, host, remote):
    events = ("-a", "-e", "sched:sched_switch", "--filter", 'prev_comm == "count"',
              "-e", "syscalls:sys_e*_readahead")
    recorders = [remote.begin(command, *events) for command in ("record", "trace")]
    guest.run("count -g 30000 3")
    ours = interrupt(recorders[1]).stdout
    interrupt(recorders[0])
    theirs = host.data().script()
    for event in ("syscalls:sys_enter_readahead", "syscalls:sys_exit_readahead"):
        assert re.findall(f"{event}: (.*)", ours) == re.findall(f"{event}: (.*)", theirs) != []
    assert re.search(r"sched:sched_switch: prev_comm=count .* prev_state=S ==> next_comm=", ours)


def test_json_lines_are_in_time_order_across_cpus(remote):
    done = remote.run("trace", "--json", *NUMBERED, "-e", "syscalls:sys_enter_exit_group",
                      "count", "-m", "500")
    *events, last = objects(done)
    assert [(event["fields"]["offset"], event["cpu"]) for event in events] == \
        [(number, number % 2) for number in range(500)]
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    assert list(last) == ["time", "cpu", "pid", "tid", "comm", "event", "fields"]
    assert (last["comm"], last["event"]) == ("count", "syscalls:sys_enter_exit_group")
    assert last["fields"] == {"__syscall_nr": 231, "error_code": 0}
    # count's own output would spoil the JSON.
    assert re.search(r"^\d+$", done.stderr, re.M) and tally(done) == (501, 0)


def test_json_has_strings_signed_numbers_and_arrays(remote):
    done = remote.run("trace", "--json", "-e", "sched:sched_process_exec,raw_syscalls:sys_enter",
                      "-e", "syscalls:sys_exit_readahead", "count", "1")
    found = {line["event"]: line["fields"] for line in objects(done)}
    assert found["sched:sched_process_exec"]["filename"] == "/usr/local/bin/count"
    assert found["syscalls:sys_exit_readahead"]["ret"] == -errno.EBADF
    assert re.fullmatch("[0-9a-f]{96}", found["raw_syscalls:sys_enter"]["args"])


def test_samples_without_fields_show_their_address(remote):
    done = remote.run("trace", "-e", "cpu-clock:u", "-c", "10000000", "spin", "100")
    assert re.search(r"spin +\d+ .* cpu-clock:u: ip=0x4\w+ period=10000000$", done.stdout, re.M)


def test_a_call_chain_stays_on_its_line(remote):
    work = ("-g", "-e", "raw_syscalls:sys_exit", "count", "1")
    assert re.search(r"= -9( <- \S+)* <- do_syscall_64 <- entry_\w+ <- syscall( <- \S+)*\n",
                     remote.run("trace", *work).stdout)
    chain = objects(remote.run("trace", "--json", *work))[-1]["callchain"]
    assert chain[chain.index("do_syscall_64") + 2] == "__libc_write"


def test_what_the_log_cannot_show_is_refused(remote):
    for option in ("--call-graph=dwarf", "-b", "--switch-events"):
        assert "the live log has no" in remote.run("trace", "-e", "cs", option, status=2).stderr


def test_each_loss_is_shown_where_it_happened(guest, remote):
    tracer = remote.begin("trace", "--json", *NUMBERED, "-m", "4")
    tracer.pause()
    guest.run("taskset 1 count 1000")
    tracer.resume()
    lines(tracer, 1)
    guest.wait_until_drained(0)
    guest.run("taskset 1 count -f 1000 1")
    lines(tracer, 1, '"offset":1000')
    tracer.pause()
    guest.run("taskset 1 count -f 1001 1000")
    tracer.resume()

    # A ring's figure includes task records, so it may be a little above the gap.
    following, gaps = 0, 0
    for line in objects(interrupt(tracer)) + [{"fields": {"offset": 2001}}]:
        if "lost" in line:
            gaps += line["lost"]
        else:
            gap = line["fields"]["offset"] - following
            assert gap <= gaps <= gap + 50
            following, gaps = following + gap + 1, 0
    assert tally(tracer)[1] > 1000 and sum(tally(tracer)) == 2001


def test_a_loss_in_the_plain_log(guest, remote):
    tracer = remote.begin("trace", *NUMBERED, "-m", "1")
    tracer.pause()
    guest.run("taskset 2 count 1000")
    tracer.resume()
    assert re.search(r"\[001\] +\d+\.\d+: LOST \d+ events$", interrupt(tracer).stdout, re.M)


def test_the_log_goes_to_a_file(host, remote):
    for text in ("first", "second"):
        done = remote.run("trace", "--json", "-o", "log", "sh", "-c",
                          f"echo {text} | tee /dev/perfnet")
        assert done.stdout == f"{text}\n"
    assert '"text":"first"' in (host.folder / "log.old").read_text()
    assert '"text":"second"' in (host.folder / "log").read_text()
    assert "cannot write" in remote.run("trace", "-o", "no/log", "true", status=1).stderr
    assert "No space" in remote.run("trace", *NUMBERED, "-o", "/dev/full", "count", "1",
                                    status=1).stderr


def test_a_reader_that_quits_ends_the_log(guest, remote):
    tracer, reader = remote.pipe("head -1", "trace")
    guest.run("echo only > /dev/perfnet")
    assert reader.wait().stdout.endswith("perfnet:marker: only\n")
    tracer.wait()


def test_receive_traces_a_dest_target(guest, host):
    tracer = host.receive("--trace")
    guest.insmod(f"{DEST} events={numbered.EVENT}")
    guest.run("count 1; echo hello > /dev/perfnet")
    event, marker = lines(tracer, 2)
    assert numbered.EVENT in event and marker.endswith("perfnet:marker: hello")
    guest.rmmod()
    assert tally(tracer.wait()) == (2, 0) and not host.data().path.exists()


def test_a_flood_is_batched(guest, host, remote):
    total = 50_000
    recorder = remote.begin("record", "--no-delay", *NUMBERED, "-a", "-m", "8M")
    packets = int(guest.read("/sys/class/net/eth0/statistics/tx_packets"))
    guest.run(f"count {total}")
    assert interrupt(recorder).summary.samples == total
    assert int(guest.read("/sys/class/net/eth0/statistics/tx_packets")) - packets < total / 20


@pytest.mark.parametrize("route", READERS)
def test_tracing_the_network_does_not_feed_on_itself(guest, remote, route):
    recorder, reader = remote.pipe(*READERS[route], "-a", "-e",
                                   "net:net_dev_xmit,net:netif_receive_skb,sched:sched_wakeup")
    # 777 bytes and the headers: odd, as none of perfnet's own packets is.
    guest.run(f"ping -c 10 -i 0.1 -s 777 {HOST}")
    assert len(lines(reader, 10, "len=819")) == len(lines(reader, 10, "len=805")) == 10
    Traffic(guest).assert_bounded()
    interrupt(recorder)


def test_exclude_perf_leaves_out_perfnets_thread(guest, remote):
    def tasks(*options):
        tracer = remote.begin("trace", "--json", "-e", "net:net_dev_queue", *options)
        guest.run(f"ping -c 3 -i 0.1 {HOST}")
        tracer.signal(signal.SIGINT)
        return {line["comm"] for line in objects(tracer.wait())}

    own = {name for name in tasks() if name.startswith("perfnet")}
    others = tasks("--exclude-perf")
    assert own and "ping" in others and not own & others
