# SPDX-License-Identifier: GPL-2.0
"""perfnet's attrs against those that `perf record -vv` prints in the same guest."""

import re
from operator import itemgetter

import pytest

from harness.plan_dump import MASKS, MAX_RATE, PMUS, Target, saved_tree

# Each runs the command "true". The guest has no PMU: perf prints a hardware event's attr, is
# refused, and goes no further.
GUEST_CASES = """
    -a
    -F 999
    -e cycles
    -e instructions:u
    -e cycles:k
    -e branch-misses:uh
    -e cycles:pp
    -e cycles:P
    -e cache-misses:GI
    -e ref-cycles:He
    -e idle-cycles-backend:D
    -e L1-dcache-load-misses
    -e LLC-stores:u
    -e dTLB-prefetch-misses
    -e branch-load-misses
    -e l1i-speculative-read
    -e r1a8
    -e r00c0:kp -c 100003
    -e cycles -b
    -e cycles -j any_call,u,save_type
    -e cycles --call-graph lbr
    -e cycles/branch_type=any_ret/
    -e cpu-clock
    -e task-clock,faults,cs,migrations,minor-faults,major-faults
    -e alignment-faults -e emulation-faults -e cgroup-switches
    -e cpu-clock -c 250000
    -e cpu-clock -F max
    -e cpu-clock -F 10000000
    -e cpu-clock -g
    -e cpu-clock --call-graph fp,16
    -e cpu-clock --call-graph dwarf
    -e cpu-clock --call-graph dwarf,1001
    -e page-faults -d
    -e cpu-clock -i
    -e cpu-clock -C 1
    -e cpu-clock -p 1
    -e cpu-clock -t 1
    -e cpu-clock -D 10
    -e cpu-clock -k mono
    -e cpu-clock -k CLOCK_BOOTTIME
    -e cpu-clock --sample-cpu --switch-events
    -e cpu-clock --no-period --no-buffering
    -e cpu-clock --overwrite
    -e cpu-clock/period=12345/u -F 99
    -e cpu-clock/freq=77,name=slow/,cs -c 5
    -e cpu-clock/call-graph=no/,cs -g
    -e cpu-clock/call-graph=dwarf,stack-size=512/
    -e cpu-clock/max-stack=4/
    -e cpu-clock/no-inherit/,cs
    -e software/config=2/k
    -e sched:sched_switch
    -e sched:sched_switch -c 10 --no-period
    -e sched:sched_wakeup -F 100 -a -g
    -e sched:sched_wak*
    -e sch?d:sched_process_e[x]*:k
    -e sched:sched_switch/call-graph=fp/
    -e cs -e sched:sched_switch --filter prev_pid==1 -a
    -e sched:sched_switch --filter prev_pid==1 --exclude-perf
    -e {cpu-clock,faults}
    -e {cpu-clock:k,faults}:u,cs
    -e pair{cpu-clock,faults}:D
    -e {cpu-clock,faults,cs/period=7/}:S
    -e cpu-clock:S -i
    -e mem:0x1000
    -e mem:0x1000:w -p 1
    -e mem:4096/8:rw:u
    -e mem:0x401000:x
    -e cpu-clock -T --sample-identifier
    -e cpu-clock -P -c 100000
    -e cs -R
    -e faults -W
    -e faults --phys-data --data-page-size --code-page-size
    -e cpu-clock -I
    -e cpu-clock --intr-regs=ax,r15 --user-regs=sp,ip
    -e cpu-clock --user-regs --call-graph dwarf
    -e {cpu-clock,cs}:S --running-time
    -e cpu-clock -s
    -e cpu-clock -n
    -e cpu-clock,cs --group
    -e cpu-clock --all-user
    -e cpu-clock:u,cs --all-kernel
    -e cpu-clock -g --kernel-callchains
    -e cpu-clock -g --user-callchains
    -e cpu-clock -a --all-cgroups --namespaces
    -e {cpu-clock,cs}:W
"""

SERVER_CASES = """
    -e cpu/event=0x3c/
    -e cpu/event=0x1c2,umask=0x80,inv,cmask=2,edge/upp
    -e cpu/config=0x1234,config1=5,config2=6,name=custom/
    -e cpu/event=0xb7,offcore_rsp=0x8000000000000001,period=1000/
    -e cpu/r1a8/
    -e cpu/mem-loads/P -d
    -e cpu/mem-loads,ldlat=30/
    -e cpu/event=mem-stores/
    -e cpu/slow-loads,ldlat=64/
    -e cpu/retired-slots/
    -e cpu/retired-slots/ -c 1000
    -e mem-stores:p
    -e msr/smi/
    -e power/energy-pkg/ -a
    -e uncore_imc_1/event=1,match=0xbeef/ -a
"""

HYBRID_CASES = """
    -e cycles
    -e branch-misses:u
    -e r1a8
    -e cpu_atom/event=0xc0/
    -e cpu_atom/instructions/
    -e cpu_core/slots/
"""

ALIASES = {"{ sample_period, sample_freq }": "period", "{ bp_addr, config1 }": "config1",
           "{ bp_len, config2 }": "config2", "{ wakeup_events, wakeup_watermark }": "wakeup"}
TRACKING = {"mmap", "mmap2", "comm", "comm_exec", "task", "ksymbol", "mmap_data", "context_switch",
            "cgroup", "namespaces"}


def parse_attr(text):
    attr = {}
    for name, value in re.findall(r"^  (\{.*\}|\w+) +(\S+)$", text, re.M):
        attr[ALIASES.get(name, name)] = set(value.split("|")) if name in MASKS else int(value, 0)
    return attr


def perfs_attrs(log):
    """The attrs up to the first that the kernel refused, and whether there was one."""
    opened, refused, _ = log.partition("sys_perf_event_open failed")
    blocks = re.findall(r"^perf_event_attr:\n(.*?)^-----", opened, re.M | re.S)
    return [parse_attr(block) for block in blocks], bool(refused)


def is_dummy(attr):
    return (attr.get("type"), attr.get("config")) == (1, 9)


def comparable(attr, cpu_wide, shared_cpu):
    """Without the differences that docs/events.md lists."""
    attr = {name: value for name, value in attr.items()
            if name not in TRACKING | {"size", "wakeup"}}
    fields = attr["sample_type"] = attr["sample_type"] - {"ID", "IDENTIFIER"} | shared_cpu
    attr["read_format"] = attr.get("read_format", set()) - {"LOST"}
    if "READ" not in fields:
        attr["read_format"] -= {"ID"}
    if cpu_wide:
        attr.pop("inherit", None)
    return attr


def compare(dump, log):
    theirs, refused = perfs_attrs(log)
    *ours, tracking = dump.attrs
    assert theirs, log

    their_bits = {name for attr in theirs for name in attr} & TRACKING
    if "is_default" in dump.events[0]:
        # perf drops this from its default event on AMD processors, which the guest may emulate.
        theirs[0]["exclude_guest"] = 1

    cpu_wide = dump.scope in ("system", "follow")
    shared_cpu = {"CPU"} & set().union(*(attr["sample_type"] for attr in theirs))
    theirs = [comparable(attr, cpu_wide, shared_cpu) for attr in theirs if not is_dummy(attr)]
    ours = [comparable(attr, False, set()) for attr in ours]

    # perf expands a glob, or a name that several PMUs have, in the directory's order.
    if refused:
        assert theirs and all(attr in ours for attr in theirs), f"ours: {ours}"
        return
    if all("system" in event for event in dump.events[:-1]):
        ours, theirs = (sorted(attrs, key=itemgetter("config")) for attrs in (ours, theirs))
    assert ours == theirs
    assert tracking.keys() & TRACKING == their_bits


def run_perf(guest, cases, environment):
    """Two at a time, and without kallsyms, whose parsing would take most of the time."""
    lanes = ["".join(f"{environment} perf record -vv --no-bpf-event --synth=no -B -N "
                     f"-o /tmp/{lane}.data {case} true > /tmp/{number}.log 2>&1\n"
                     for number, case in list(enumerate(cases))[lane::2]) for lane in (0, 1)]
    guest.put("/tmp/cases", "set -f\n" + "".join(f"(\n{lane}) &\n" for lane in lanes) + "wait\n")
    guest.run("unshare -m sh -c 'mount --bind /dev/null /proc/kallsyms && sh /tmp/cases'",
              timeout=600)
    logs = guest.run(f"for n in $(seq 0 {len(cases) - 1}); do cat /tmp/$n.log; echo =====; done")
    return logs.stdout.split("=====\n")


def guest_files(guest):
    """The guest's own PMUs and scheduler tracepoints."""
    text = guest.run(f"""cd /
        grep -H '' {MAX_RATE} {PMUS}/*/type
        cd sys/kernel; grep -HE '^(name|ID):' tracing/events/sched/*/format""").stdout
    files = {}
    for line in text.splitlines():
        path, content = line.split(":", 1)
        files[path] = files.get(path, "") + content + "\n"
    return files


def install_tree(guest, files):
    """perf takes it for sysfs when SYSFS_PATH names it."""
    folders = " ".join({f"/tmp/{path.rsplit('/', 1)[0]}" for path in files})
    writes = "".join(f"echo '{text.strip()}' > /tmp/{path}\n" for path, text in files.items())
    guest.put("/tmp/install", f"""set -e; mkdir -p {folders} /tmp/sys/devices\n{writes}
        ln -s /sys/devices/system /tmp/{PMUS}/* /tmp/sys/devices/""")
    guest.run("sh /tmp/install")
    return "SYSFS_PATH=/tmp/sys"


@pytest.mark.parametrize("tree, table", [(None, GUEST_CASES), ("server", SERVER_CASES),
                                         ("hybrid", HYBRID_CASES)],
                         ids=["guest", "server", "hybrid"])
def test_attrs_are_those_of_perf_record(guest, tmp_path, tree, table):
    cases = [line.strip() for line in table.strip().splitlines()]
    files = saved_tree(tree) if tree else guest_files(guest)
    logs = run_perf(guest, cases, install_tree(guest, files) if tree else "")
    target = Target(tmp_path, files)

    failures = []
    for case, log in zip(cases, logs):
        try:
            compare(target.record(f"--no-markers {case} true"), log)
        except AssertionError as error:
            failures.append(f"{case}\n{error}\n{log}")
    assert len(logs) > len(cases)
    assert not failures, "\n\n".join(failures)
