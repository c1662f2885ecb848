# SPDX-License-Identifier: GPL-2.0
"""The command line, and what a target may add to it."""

import re

import pytest

from harness.plan_dump import Target, tracepoint_files
from vm.paths import SOURCE

COMMANDS = "receive record stat trace list status keygen repair sched lock kmem timechart compare"
COMMANDS = COMMANDS.split()


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    target = Target.saved(tmp_path_factory.mktemp("target"), "server")
    target.write(tracepoint_files({"lock:contention_begin": 1, "kmem:mm_page_alloc": 2}))
    return target


def test_version(target):
    assert target.run("--version").stdout == f"perfnet {(SOURCE / 'VERSION').read_text()}"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_a_screen_and_its_example_parses(target, command):
    text = target.run(f"{command} --help").stdout
    assert len(text.splitlines()) <= 50
    assert max(map(len, text.splitlines())) <= 80
    example = re.search(r"^Example: perfnet ([^#\n]*)", text, re.M)[1]
    assert command in example
    assert target.run(example).lines("options")


def test_help_says_how_many_options_it_leaves_out(target):
    common, every = (target.run(f"record {how}").stdout.splitlines()
                     for how in ("-h", "--help-all"))
    assert f"these and {len(set(every) - set(common))} more" in "".join(common)
    assert max(map(len, every)) <= 80


def test_the_manual_names_every_option(target):
    helps = "".join(target.run(f"{command} --help-all").stdout for command in ["", *COMMANDS])
    manual = (SOURCE / "docs/options.md").read_text().split("## Compared with perf")[0]
    assert set(re.findall(r"--[a-z-]+", helps)) <= set(re.findall(r"--[a-z-]+", manual))


@pytest.mark.parametrize("line, expected", [
    ("receive", {"resume_ms": "60000", "output": None, "verbosity": "0", "args": ""}),
    ("--duration 0.5 -q receive", {"duration_ms": "500", "verbosity": "-1"}),
    ("record --remote=h --keyfile k -vv", {"remote": "h", "keyfile": "k", "verbosity": "2"}),
    ("--remote h record -agofile ls -l", {"all_cpus": "1", "output": "file", "args": "ls|-l"}),
    ("--remote h record -- -a --", {"all_cpus": None, "args": "-a|--"}),
    ("--remote h record ls --help", {"args": "ls|--help"}),
    ("receive -o - --listen [::1]:9", {"output": "-", "listen": "[::1]:9"}),
    ("receive -C 5,0-2,1 -C8191", {"cpus": "0,1,2,5,8191"}),
    ("receive -p 9,3 -p 9", {"pids": "3,9", "no_inherit": None}),
    ("receive -t 4", {"tids": "4", "no_inherit": "1"}),
    ("--remote h stat -t 4", {"tids": "4", "no_inherit": None}),
    ("receive -a -C 1 -p 4", {"pids": "4", "all_cpus": None, "cpus": None}),
    ("receive -m 1", {"ring_pages": "1"}),
    ("receive -m 129", {"ring_pages": "256"}),
    ("receive -m 262144", {"ring_pages": "262144"}),
    ("receive -m 8 -m 1G", {"ring_bytes": str(1 << 30), "ring_pages": None}),
    ("receive --no-delay -N --symfs d", {"no_delay": "1", "no_buildid_cache": "1", "symfs": "d"}),
    ("receive --trace --json", {"trace": "1", "json": "1", "no_delay": "1"}),
    ("--remote h trace -D 20", {"trace": "1", "no_delay": "1", "delay_ms": "20"}),
    ("--remote h stat -j", {"json": "1"}),
    ("--remote h record --switch-output ls", {"switch_signal": "1", "args": "ls"}),
    ("receive --switch-output=2M", {"switch_bytes": str(2 << 20), "switch_signal": None}),
    ("receive --switch-output=2m --switch-max-files 3",
     {"switch_seconds": "120", "switch_max_files": "3"}),
    ("receive --switch-output-event cs", {"switch_signal": "1"}),
    ("receive --serve d --max-size 5K --resume-timeout 0",
     {"serve": "d", "max_size": "5120", "resume_ms": None}),
    ("keygen -- -k", {"args": "-k"}),
])
def test_accepted(target, line, expected):
    options = target.run(line).options
    assert {name: options.get(name) for name in expected} == expected


def test_the_key_file_comes_from_the_environment_unless_given(target):
    assert target.run("receive", perfnet_keyfile="a").options["keyfile"] == "a"
    assert target.run("receive --keyfile b", perfnet_keyfile="a").options["keyfile"] == "b"


@pytest.mark.parametrize("line, words", [
    ("", "no command"),
    ("recrod", "did you mean record?"),
    ("-g receive", "-g belongs to a command"),
    ("receive --call-grahp fp", "did you mean --call-graph?"),
    ("receive -Z", "unknown option -Z"),
    ("receive -gS", "perf's option -S is not supported; it is for AUX tracing"),
    ("receive --setup-filter=pin", "perf's option --setup-filter is not supported; it is for BPF"),
    ("--remote h stat --topdown", "perf's option --topdown is not supported; it needs a vendor's"),
    ("receive -z23", "from 0 to 22"),
    ("receive --all-user --all-kernel", "leave nothing to measure"),
    ("receive -p 1 --comm a", "each choose the tasks"),
    ("receive --comm " + ",".join("abcdefghijklmnopq"), "16"),
    ("receive --comm a -e {cs,faults}:S", "use -p"),
    ("receive -u 0 -s", "use -p"),
    ("--remote h trace -s -D 1-2,3-4", "part system calls from their results"),
    ("receive -D -1", "add --control"),
    ("receive -D 20-10", "bad -D"),
    ("--remote h stat --table ls", "add -r"),
    ("--remote h stat --interval-count 2", "add -I"),
    ("--remote h stat --per-core ls", "use -a"),
    ("--remote h stat --per-thread ls", "use -p"),
    ("--remote h stat -M IPC_", "unknown metric"),
    ("--remote h sched latency", "record"),
    ("compare a", "two files"),
    ("compare --threshold x a b", "bad --threshold"),
    ("--remote h stat -F 9", "-F does not go with stat"),
    ("--remote h record --listen x", "--listen does not go with record"),
    *[(command, "--remote HOST") for command in ("record", "stat", "trace", "list", "status")],
    ("--remote h receive", "remove --remote"),
    ("receive --remote h", "--remote does not go with receive"),
    ("receive sleep 1", "receive runs no command"),
    ("--remote h status x", "no arguments"),
    ("keygen", "one file"),
    ("repair a b", "one file"),
    ("receive -e", "-e needs a value"),
    ("receive --overwrite=1", "takes no value"),
    ("receive -o ''", "not empty"),
    ("receive -F 0", "bad -F '0'"),
    ("receive -c -1", "bad -c '-1'"),
    ("receive -c 99999999999999999999", "bad -c"),
    ("receive -F 9 -c 9", "-F and -c"),
    ("receive -m 262145", "limit for a ring is 1024M"),
    ("receive -m 1025M", "limit for a ring is 1024M"),
    ("receive -m 17179869184G", "bad -m"),
    ("receive -C 8192", "limit is 8192 CPUs"),
    ("receive -C 3-1", "such as 0,2-3"),
    ("receive -p 1,,2", "bad -p"),
    ("receive -p 1 -t 2", "-p and -t"),
    ("receive -p 1 -G a", "-G works on the whole system"),
    ("receive --call-graph dwarf,65529", "1 to 65528"),
    ("receive --call-graph unwind,2049", "1 to 2048"),
    ("receive --call-graph pf", "choose from fp"),
    ("receive --call-graph lbr -b", "remove -b"),
    ("receive -b -j any", "only one -b or -j"),
    ("receive -j sideways", "any_call"),
    ("receive -k sundial", "monotonic_raw"),
    ("receive --filter x", "after the -e"),
    ("receive --duration nan", "seconds above 0"),
    ("receive --resume-timeout 86401", "limit of 86400"),
    ("receive --switch-output=10", "a size such as 100M"),
    ("receive --switch-max-files 2", "add --switch-output"),
    ("receive --overwrite -o -", "give -o a name"),
    ("receive --serve d -o f", "remove -o"),
    ("receive --serve d --trace", "--serve writes files"),
    ("receive --trace --overwrite", "--trace writes no perf.data"),
    ("receive --json", "add --trace"),
    ("--remote h stat -j -x,", "-x and -j"),
    ("--remote h stat -r 3", "-r needs runs that end"),
    ("--remote h stat -A ls", "-A works on the whole system"),
])
def test_refused_in_one_line(target, line, words):
    message = target.run(line, status=2).stderr
    assert words in message
    assert message.count("\n") == 1


def test_a_target_chooses_events_and_sampling(target):
    dump = target.run("receive", target_events="cs, faults\n", target_freq="999\n",
                      target_callgraph="dwarf",
                      target_record="-p 42 -m 256 -e sched:sched_switch --filter 'a == \"$b *\"'")
    assert dump.names[:3] == ["cs", "faults", "sched:sched_switch"]
    assert dump.events[2]["filter"] == 'a == "$b *"'
    assert (dump.attrs[0]["period"], dump.attrs[0]["sample_stack_user"]) == (999, 8192)
    assert (dump.options["pids"], dump.options["ring_pages"]) == ("42", "256")


@pytest.mark.parametrize("text", [
    "-e cs", "-e sched:sched_switch --filter x --exclude-perf", "-C 1", "-p 4", "-t 4", "-G a",
    "-i", "-F 9", "-c 9", "-g", "--call-graph dwarf,64", "-b", "-j any_call", "-d", "--sample-cpu",
    "--no-period", "--switch-events", "--no-markers", "-k mono", "-D 5", "-m 8", "-m 1M",
    "--no-buffering", "--no-delay", "-a", "--comm a", "-u 0", "-W", "--all-cgroups", "--all-user",
])
def test_an_option_does_the_same_from_a_target(target, text):
    host = "receive -e cs -p 4 --no-markers" if text == "--sample-cpu" else "receive"
    from_target = target.run(host, target_record=text).stdout
    assert from_target == target.run(f"{host} {text}").stdout != target.run(host).stdout


def test_the_hosts_options_win(target):
    dump = target.run("receive -e cs -c 7 -g -C 1 -m 1M", target_events="faults,dummy",
                      target_freq="999", target_callgraph="dwarf",
                      target_record="-t 42 -m 256 -d")
    attr = dump.attrs[0]
    assert dump.names == ["cs", "perfnet:marker", "dummy:u"]
    assert attr["period"] == 7 and "freq" not in attr
    assert {"CALLCHAIN", "ADDR"} <= attr["sample_type"] and "sample_stack_user" not in attr
    assert dump.scope == "system" and not {"tids", "ring_pages"} & dump.options.keys()


@pytest.mark.parametrize("text, words", [
    ("-o FILE", "give -o on the host"),
    ("-goFILE", "give -o on the host"),
    *[(f"{option} x", f"give {option} on the host") for option in (
        "--output", "--symfs", "--keyfile", "--serve", "--listen", "--remote", "--switch-output",
        "--switch-output-event", "--overwrite", "--max-size", "--trace", "-N", "-q")],
    ("-a reboot", "may not name a command; remove 'reboot'"),
    ("-- -a", "may not name a command"),
    ("--help", "unknown option --help"),
    ("-e 'cs", "check its quotes"),
    ("-F 5 -c 5", "-F and -c"),
    ("-F '\x1b[2J\nperfnet: forged'", r"\x1b[2J\x0aperfnet: forged"),
])
def test_a_target_may_do_nothing_else(target, text, words):
    dump = target.run("receive", status=2, target_record=text)
    assert "in the target's options" in dump.stderr and words in dump.stderr
    assert dump.stderr.count("\n") == 1 and not dump.stdout


@pytest.mark.parametrize("ours, delay_ms", [("", "500"), ("-D 7", "7"), ("-D 0", None)])
def test_the_hosts_value_wins_even_if_it_is_the_default(target, ours, delay_ms):
    assert target.run(f"receive {ours}", target_record="-D 500").options.get("delay_ms") == delay_ms
