# SPDX-License-Identifier: GPL-2.0
"""Event syntax and plans, where perfnet's design leaves perf no say."""

import errno

import pytest

from harness.plan_dump import MAX_RATE, PMUS, Target, tracepoint_files

TRAILER = {"TID", "TIME", "ID", "STREAM_ID", "CPU", "IDENTIFIER"}


@pytest.fixture
def target(tmp_path):
    return Target.saved(tmp_path, "server")


def refusals(*codes):
    return " ".join(map(str, codes))


def test_the_default_plan(target):
    dump = target.run("receive")
    cycles, marker, tracking = dump.attrs
    assert dump.names == ["cycles", "perfnet:marker", "dummy:u"]
    assert dump.events[0]["is_default"] and (cycles["freq"], cycles["period"]) == (1, 4000)
    assert (marker["type"], marker["config"], marker["period"]) == (1, 10, 1)
    assert {"RAW", "PERIOD", "IP"} <= marker["sample_type"]
    assert {"mmap", "mmap2", "comm", "comm_exec", "task", "ksymbol", "build_id"} <= tracking.keys()
    assert not {"mmap", "comm", "task"} & (cycles.keys() | marker.keys())
    assert "build_id" not in target.record("-B").attrs[-1]


@pytest.mark.parametrize("line, has_cpu", [
    ("record -e cs ls", False), ("record -e cs -p 1", False), ("record -e cs", True),
    ("record -e cs,sched:sched_switch ls", True), ("trace -e cs ls", True),
])
def test_all_events_have_one_trailer(target, line, has_cpu):
    expected = {"TID", "TIME", "IDENTIFIER"} | ({"CPU"} if has_cpu else set())
    for attr in target.run(f"--remote t {line}").attrs:
        assert attr["sample_id_all"] and attr["sample_type"] & TRAILER == expected


@pytest.mark.parametrize("line, size", [
    ("-g", 64), ("-e cs,mem:0x10", 72), ("-b", 80), ("-k mono", 96), ("--call-graph dwarf", 96),
    ("-e cs,cs/max-stack=3/", 112),
])
def test_attrs_share_the_smallest_size(target, line, size):
    assert {attr["size"] for attr in target.record(line).attrs} == {size}


@pytest.mark.parametrize("line, lacks, scope, inherit, on_exec", [
    ("", "", "system", "", ""),
    ("-C 0 ls", "", "system", "", ""),
    ("ls", "", "command", "ut", "ut"),
    ("-i -D 5 ls", "", "command", "", "t"),
    ("-p 1", "", "follow", "", ""),
    ("-p 1 ls", "follow", "threads", "ut", ""),
    ("-t 1", "follow", "threads", "", ""),
    *[(f"-p 1 -e {event}", "", "threads", "ut", "")
      for event in ("cycles:p", "cycles:P", "mem:0x10", "cs:S")],
])
def test_scope(target, line, lacks, scope, inherit, on_exec):
    """u is the user's event, m the marker and t tracking."""
    dump = target.record(line, lacks=lacks)
    attrs = dict(zip("umt", dump.attrs, strict=True))
    assert dump.scope == scope
    assert "".join(key for key in attrs if "inherit" in attrs[key]) == inherit
    assert "".join(key for key in attrs if "enable_on_exec" in attrs[key]) == on_exec
    assert all(attr["disabled"] for attr in dump.attrs)


def test_markers(target):
    assert target.run("--remote t trace").names == ["perfnet:marker", "dummy:u"]
    assert target.record("-e perfnet:marker").names == ["perfnet:marker", "dummy:u"]
    assert target.record("-e perfnet:marker,cs").names == ["cs", "perfnet:marker", "dummy:u"]
    assert target.record("--no-markers").names == ["cycles", "dummy:u"]
    assert target.record("", lacks="markers").names == ["cycles", "dummy:u"]
    assert "no markers" in target.run("--remote t trace", status=1, lacks="markers").stderr
    assert "--no-markers" in target.run("--remote t trace --no-markers", status=2).stderr

    marker = target.record("-F 99 --call-graph lbr").attrs[1]
    assert marker["period"] == 1 and "CALLCHAIN" in marker["sample_type"]
    assert "branch_sample_type" not in marker


@pytest.mark.parametrize("trigger, backward", [
    ("sched:sched_switch", {"cs": 1, "sched:sched_switch": 0, "perfnet:marker": 1, "dummy:u": 0}),
    ("perfnet:marker", {"cs": 1, "perfnet:marker": 0, "dummy:u": 0}),
])
def test_triggers_go_forward_and_fire_each_time(target, trigger, backward):
    dump = target.record(f"-e cs -F 99 --overwrite --switch-output-event {trigger}")
    assert [(name, attr.get("write_backward", 0))
            for name, attr in zip(dump.names, dump.attrs)] == list(backward.items())
    assert [event["name"] for event in dump.events if "is_trigger" in event] == [trigger]
    assert dump.attrs[1]["period"] == 1


def test_registers_are_the_targets(target):
    assert target.record("--call-graph dwarf", machine="aarch64").attrs[0]["sample_regs_user"] \
        == (1 << 33) - 1
    assert target.record("-g", machine="aarch64").attrs[0]["sample_regs_user"] == 1 << 30
    assert "use --call-graph fp" in target.record("--call-graph dwarf", status=2,
                                                  machine="vax").stderr


def test_unwind_has_a_depth_and_needs_neither_addresses_nor_a_precise_event(target):
    attr = target.record("--call-graph unwind").attrs[0]
    assert (attr["sample_max_stack"], attr["sample_stack_user"]) == (256, 16384)
    assert "precise_ip" not in attr
    attrs = target.record("--call-graph unwind,9 -e cs,faults/max-stack=70,stack-size=800/").attrs
    assert [(attr["sample_max_stack"], attr["sample_stack_user"]) for attr in attrs[:2]] == \
        [(9, 16384), (70, 800)]
    assert not any("mmap_data" in attr for attr in attrs)


@pytest.mark.parametrize("options, remedy", [
    ("-B", "remove -B and -N"), ("-N", "remove -B and -N"),
    ("-e cs/max-stack=2049/", "the limit of unwind is 2048 frames"),
])
def test_what_unwind_cannot_do_is_refused(target, options, remedy):
    assert remedy in target.record(f"--call-graph unwind {options}", status=2).stderr


def test_a_rate_above_the_targets_is_lowered_with_a_notice(target):
    target.write({MAX_RATE: "250\n"})
    dump = target.record("-e cs,faults")
    assert [attr["period"] for attr in dump.attrs[:2]] == [250, 250]
    assert dump.stderr.count("lowering 4000 Hz to 250") == 1


def test_filters_and_cgroups(target):
    dump = target.record("-e cs -e sched:sched_wak* --filter a --filter b --exclude-perf -G x,,y")
    assert [event.get("filter") for event in dump.events] == \
        [None, *["((a) && (b)) && (common_pid != 77)"] * 2, None, None]
    assert [event.get("cgroup") for event in dump.events] == ["x", None, "y", None, None]
    assert [event.get("cgroup") for event in target.record("-e cs,faults -G x").events] == \
        ["x", "x", None, None]

    assert "is for tracepoints" in target.record("-e cs --filter a", status=2).stderr
    assert "more cgroups" in target.record("-e cs -G x,y", status=2).stderr
    assert "add -a" in target.record("-e cs -G x ls", status=2).stderr


def test_spaces_change_nothing(target):
    assert target.record("-e ' cs , { faults, cpu/event=1/ } ,\txhci-hcd:*'").events == \
        target.record("-e cs,{faults,cpu/event=1/},xhci-hcd:*").events


def test_requests_are_few(target):
    assert target.record("-e sched:sched_switch").requests == \
        ["tracing/events/sched/sched_switch/format"]
    assert target.record("-e cpu-clock,cs").requests == [MAX_RATE]
    assert target.record("-e cycles,instructions -c 9").requests == [PMUS]
    many = target.record("-e cpu/event=1/,cpu/event=2/,cpu/event=3/").requests
    assert len(many) == len(set(many))


def test_uncore_events_go_to_each_pmu(target):
    for text in ("cas_count_read", "imc/cas_count_read/", "uncore_imc_*/cas_count_read/"):
        dump = target.stat(f"-a -e {text}")
        assert dump.names == [f"uncore_imc_{n}/cas_count_read/" for n in (0, 1)]
        assert [(attr["type"], attr["config"]) for attr in dump.attrs] == [(32, 0x304), (33, 0x304)]
        assert {event["cpus"] for event in dump.events} == {"0,1"}


def test_big_and_little_cores(tmp_path):
    target = Target.saved(tmp_path, "biglittle")
    dump = target.stat("-e {cycles:u,cs,inst_retired},inst_spec")
    assert [(event["name"], event["cpus"], event.get("leader")) for event in dump.events] == [
        ("armv8_cortex_a53/cycles/u", "0,1,2,3", None), ("cs", "0,1,2,3", "0"),
        ("armv8_cortex_a53/inst_retired/", "0,1,2,3", "0"),
        ("armv8_cortex_a72/cycles/u", "4,5", None), ("cs", "4,5", "3"),
        ("armv8_cortex_a72/inst_retired/", "4,5", "3"), ("inst_spec", "4,5", None)]
    assert [dump.attrs[index]["config"] for index in (0, 3)] == [8 << 32, 9 << 32]
    assert "config" not in target.record("-e cycles", refusals=refusals(errno.ENOENT)).attrs[0]


def test_probes(target):
    dump = target.record("""-e 'kprobe:icmp_rcv, kprobe:icmp_rcv a=%di s=\\"x,y"' \
        -e '{kretprobe:do_open.isra.0 $retval,uprobe:/my bin/x:ns::f+4}' --filter a \
        --probe 'p:probe/line _text+123 a=%di\nr:probe_sh/main__return /bin/sh:0x10\n'""")
    assert dump.names[:-2] == ["kprobe:icmp_rcv", "kprobe:icmp_rcv_1", "kretprobe:do_open.isra.0",
                               "uprobe:/my bin/x:ns::f+4", "probe:line", "probe_sh:main__return"]
    assert dump.lines("probe") == [
        {"name": "icmp_rcv", "place": "icmp_rcv", "arguments": ""},
        {"name": "icmp_rcv_1", "place": "icmp_rcv", "arguments": 'a=%di s=\\"x,y"'},
        {"on_return": "1", "name": "do_open_isra_0__return", "place": "do_open.isra.0",
         "arguments": "$retval"},
        {"user": "1", "name": "ns__f_4", "path": "/my bin/x", "place": "ns::f+4", "arguments": ""},
        {"name": "line", "place": "_text+123", "arguments": "a=%di"},
        {"user": "1", "on_return": "1", "name": "main__return", "path": "/bin/sh", "place": "0x10",
         "arguments": ""}]
    assert {(attr["type"], attr["config"]) for attr in dump.attrs[:-2]} == {(2, 2000)}
    assert dump.events[0]["system"] == "made"
    assert "perf probe -D" in target.record("--probe icmp_rcv:43", status=2).stderr


@pytest.mark.parametrize("marked, words", [
    ("cs,^cycels", "did you mean cycles?"),
    ("cs,^mem-lods", "did you mean mem-loads?"),
    ("^shed:sched_switch", "did you mean sched?"),
    ("sched:^sched_swich", "did you mean sched_switch?"),
    ("sched:^sched_wak", "sched_wakeup or sched_waking"),
    ("^x*:y*", "no tracepoint matches"),
    ("sched:^../../x", "expected a tracepoint's name"),
    ("^cpi/event=1/", "did you mean cpu?"),
    ("cpu/event=1,^umsk=2/", "did you mean umask?"),
    ("cpu/^umask=256/", "0 to 255"),
    ("cpu/^slow-loads/", "add ldlat=VALUE"),
    ("cpu/event=1^", "closing '/'"),
    ("cs/^event=1/", "unknown term 'event'"),
    ("cs/^period=0/", "bad value for 'period'"),
    ("cs/^nr=3/", "perf's term 'nr' is not supported"),
    ("sched:sched_switch/^config=1/", "name sets config"),
    ("cs:u^x", "unknown modifier 'x'"),
    ("cs:u^u", "given twice"),
    ("cycles:ppp^p", "ends at ppp"),
    ("{cs,faults}:^b", "perf's modifier 'b' is not supported"),
    ("{cs,faults^", "closing '}'"),
    ("{cs,^{faults}}", "expected an event"),
    ("{cs,^perfnet:marker}", "cannot be in a group"),
    ("cs,^", "expected an event"),
    ("cs ^faults", "expected ',' or the end"),
    ("mem:^zz", "expected a number"),
    ("mem:0x10:^wx", "use two events"),
    ("kprobe:^", "expected a symbol"),
    ("uprobe:^sh:main", "full path"),
    ("^L1-icache-stores:u", "unknown event"),
])
def test_a_wrong_string_gets_its_position(target, marked, words):
    text = marked.replace("^", "")
    sentence, quoted, mark = target.record(f"-e '{text}'", status=2).stderr.splitlines()
    assert words in sentence
    assert (quoted, mark) == (f"  {text}", " " * (2 + marked.index("^")) + "^")


def test_an_unknown_name_gets_one_sentence(target):
    assert target.record("-e nonesuch", status=2).stderr == \
        "perfnet: unknown event 'nonesuch'; 'perfnet list' shows what there is\n"


def test_a_targets_events_cannot_forge_a_line(target):
    dump = target.run("receive", status=2, target_events="kprobe:a\np:x/y z")
    assert r"kprobe:a\x0ap:x/y z" in dump.stderr and not dump.lines("probe")


@pytest.mark.parametrize("path, content", [
    ("cpu/type", "-1"), ("cpu/type", "2"), ("cpu/cpus", "0-4294967295"),
    ("cpu/format/umask", "config:60-64"), ("cpu/format/umask", "config:9-3"),
    ("cpu/format/umask", "sample_type:0-7"), ("cpu/format/umask", "config:"),
    ("cpu/events/mem-loads", "mem-loads"), ("cpu/events/mem-loads", "../type=1"),
    ("cpu/events/mem-loads.scale", "inf"), ("cpu/events/mem-loads.unit", "x" * 100),
])
def test_malformed_sysfs_is_refused(target, path, content):
    target.write({f"{PMUS}/{path}": content})
    message = target.record("-e cpu/mem-loads/", status=1).stderr
    assert f"target's {path.split('.')[0]}" in message and message.count("\n") == 1


def test_only_a_missing_file_is_forgiven(target):
    target.write({"tracing/events/sched/dir/format/x": "", "tracing/events/sched/bare/format": ""})
    assert "cannot read" in target.record("-e sched:dir", status=1).stderr
    assert "has no ID" in target.record("-e sched:bare", status=1).stderr


def test_limits(target):
    target.write(tracepoint_files({f"many:e{number}": number for number in range(4094)}))
    assert len(target.record("-e many:*").events) == 4096
    assert "limit of 4096 events" in target.record("-e many:*,cs", status=2).stderr

    probes = ",".join(["kprobe:f"] * 128)
    assert len({probe["name"] for probe in target.record(f"-e {probes}").lines("probe")}) == 128
    assert "limit of 128 probes" in target.record(f"-e {probes},kprobe:g", status=2).stderr


def test_only_the_default_falls_back_to_cpu_clock(target):
    dump = target.record("", refusals=refusals(errno.ENOENT))
    assert dump.names[0] == "cpu-clock" and "using cpu-clock" in dump.stderr
    assert dump.attrs[0] == target.record("-e cpu-clock").attrs[0]

    assert target.record("-e cycles", status=1, refusals=refusals(errno.ENOENT)).stderr == \
        "perfnet: cannot open cycles: the target has no PMU that counts it; try -e cpu-clock\n"
    assert "cannot open" in target.stat("-e cycles", status=1, refusals=refusals(2)).stderr


def test_only_what_was_not_asked_for_is_given_up(target):
    twice = refusals(errno.EOPNOTSUPP, errno.EINVAL)
    assert target.record("-e cycles:P", refusals=twice).attrs[0]["precise_ip"] == 1
    assert "not that precise" in target.record("-e cycles:pp", status=1, refusals=twice).stderr

    once = refusals(errno.EINVAL)
    assert "exclude_guest" not in target.stat("-e msr/tsc/", refusals=once).attrs[0]
    assert "modifiers" in target.stat("-e msr/tsc/H", status=1, refusals=once).stderr
    assert "cannot open" in target.record("", status=1, refusals=" ".join([once] * 9)).stderr


def test_stat_plans(target):
    dump = target.stat("ls")
    assert dump.names == ["task-clock", "context-switches", "cpu-migrations", "page-faults",
                          "cycles", "stalled-cycles-frontend", "instructions", "branches",
                          "branch-misses"]
    assert target.stat("-a").names[0] == "cpu-clock"
    assert target.stat("-p 1").scope == "threads"
    assert target.stat("-e sched:sched_switch ls").attrs == [{
        "type": 2, "size": 64, "config": 301, "disabled": 1, "inherit": 1, "enable_on_exec": 1,
        "exclude_guest": 1, "read_format": {"TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING"}}]
    assert "takes no samples" in target.stat("-e cs/freq=9/", status=2).stderr
    assert "cannot count" in target.stat("-e perfnet:marker", status=2).stderr


def listed(dump):
    return [line.split()[0] for line in dump.stdout.splitlines() if line.startswith("  ")]


def test_list(target):
    everything = target.run("--remote t list")
    assert {"cpu-cycles", "cpu-clock", "LLC-load-misses", "energy-pkg", "net:net_dev_xmit",
            "perfnet:marker"} <= set(listed(everything))
    assert "energy-pkg.unit" not in everything.stdout and "enable" not in listed(everything)

    some = target.run("--remote t list 'sched:*wak*'")
    assert listed(some) == ["sched:sched_wakeup", "sched:sched_waking"]
    assert some.requests == [PMUS, "tracing/events", "tracing/events/sched"]
    assert listed(target.run("--remote t list xmit 'msr/*'")) == ["smi", "tsc", "net:net_dev_xmit"]
    assert "[Hardware" not in target.run("--remote t list sw").stdout
    assert "no event matches" in target.run("--remote t list nonesuch", status=1).stderr


def test_all_that_list_shows_can_be_counted(target):
    names = listed(target.run("--remote t list hw sw cache pmu tracepoint"))
    usable = [name for name in names if name not in ("perfnet:marker", "slow-loads")]
    assert len(target.stat(f"-e {','.join(usable)}").events) >= len(usable) > 60


@pytest.mark.parametrize("machine, arguments, fetched", [
    ("x86_64", "-4@%eax 8@-8(%rbp) 1@%r9b 4@$5 8@(%rdi)",
     "arg1=%ax:s32 arg2=-8(%bp):u64 arg3=%r9:u8 arg4=\\5:u32 arg5=+0(%di):u64"),
    ("x86_64", "8@name(%rip) 8@(%rax,%rbx,8) -2@%si", "arg3=%si:s16"),
    ("aarch64", "-4@x1 8@[sp, 16] 4@7 8@[x29, -8] 8@x30",
     "arg1=%x1:s32 arg2=+16(%sp):u64 arg3=\\7:u32 arg4=-8(%x29):u64 arg5=%lr:u64"),
])
def test_usdt_arguments_become_the_kernels(target, machine, arguments, fetched):
    dump = target.record("-e sdt_a:name", machine=machine, sdt_arguments=arguments)
    assert dump.lines("probe")[0]["arguments"].strip() == fetched
    assert ("leaves out" in dump.stderr) == ("arg1" not in fetched)


def test_a_period_that_all_tasks_share_is_mentioned(target):
    assert "estimates" in target.record("--comm a -e faults").stderr
    assert "estimates" not in target.record("--comm a -e cpu-clock,faults/period=1/").stderr


def test_no_exec_enables_what_control_may_have_switched_off(target):
    assert "enable_on_exec" in target.stat("-e cs ls").attrs[0]
    assert "enable_on_exec" not in target.stat("-e cs --control fd:3 ls").attrs[0]
