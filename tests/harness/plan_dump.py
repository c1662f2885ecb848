# SPDX-License-Identifier: GPL-2.0
"""Runs plan_dump against a folder that stands for a target, and decodes its attrs."""

import shlex
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lab.host import FINDING, SANITIZER_SETTINGS
from vm import build
from vm.paths import BUILD, SOURCE
from vm.wait import TIMEOUT

PMUS = "sys/bus/event_source/devices"
MAX_RATE = "proc/sys/kernel/perf_event_max_sample_rate"
SECOND = 1_000_000_000

# struct perf_event_attr up to PERF_ATTR_SIZE_VER5, and its bit fields from the lowest.
LAYOUT = struct.Struct("=IIQQQQQIIQQQQIiQIHH")
FIELDS = """type size config period sample_type read_format flags wakeup bp_type config1 config2
    branch_sample_type sample_regs_user sample_stack_user clockid sample_regs_intr aux_watermark
    sample_max_stack reserved""".split()
FLAGS = """disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle
    mmap comm freq inherit_stat enable_on_exec task watermark precise_ip precise_ip mmap_data
    sample_id_all exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2
    comm_exec use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output
    cgroup text_poke build_id inherit_thread""".split()
MASKS = {
    "sample_type": """IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK
        REGS_USER STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP
        DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT""".split(),
    "read_format": "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST".split(),
    "branch_sample_type": """USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX
        COND CALL_STACK IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE""".split(),
}

TRACEPOINTS = {
    "sched:sched_switch": 301, "sched:sched_wakeup": 302, "sched:sched_waking": 303,
    "net:net_dev_xmit": 401, "xhci-hcd:xhci_dbg_init": 501,
}


def program() -> Path:
    build.make_target("sanitized")
    return BUILD / "fuzz/plan_dump"


def decode(data: bytes) -> dict[str, Any]:
    """The fields of an attr that are not zero. Masks become sets of names."""
    attr = dict(zip(FIELDS, LAYOUT.unpack(data.ljust(LAYOUT.size, b"\0"))))
    flags = attr.pop("flags")
    assert flags >> len(FLAGS) == 0
    attr |= {name: flags >> bit & 1 for bit, name in enumerate(FLAGS)}
    attr["precise_ip"] = flags >> FLAGS.index("precise_ip") & 3
    for field, names in MASKS.items():
        assert attr[field] >> len(names) == 0
        attr[field] = {name for bit, name in enumerate(names) if attr[field] >> bit & 1}
    return {name: value for name, value in attr.items() if value}


def saved_tree(name: str) -> dict[str, str]:
    """The files of a tree in tests/data/sysfs, by their paths on a target."""
    lines = (SOURCE / "tests/data/sysfs" / f"{name}.txt").read_text().splitlines()
    pairs = (line.split(" ", 1) for line in lines if not line.startswith("#"))
    return {f"{PMUS}/{path}": content + "\n" for path, content in pairs}


def tracepoint_files(ids: dict[str, int]) -> dict[str, str]:
    files = {"tracing/events/enable": "0\n", "tracing/events/header_page": "\n"}
    for full, number in ids.items():
        system, name = full.split(":")
        files[f"tracing/events/{system}/enable"] = "0\n"
        files[f"tracing/events/{system}/{name}/format"] = f"name: {name}\nID: {number}\nformat:\n"
    return files


@dataclass
class Dump:
    stdout: str
    stderr: str

    def lines(self, kind: str) -> list[dict[str, str]]:
        rows = (line.split("\t") for line in self.stdout.splitlines())
        return [dict(field.split("=", 1) for field in row[1:]) for row in rows if row[0] == kind]

    @property
    def options(self) -> dict[str, str]:
        return self.lines("options")[0]

    @property
    def scope(self) -> str:
        return self.lines("plan")[0]["scope"]

    @property
    def requests(self) -> list[str]:
        return [line["path"] for line in self.lines("request")]

    @property
    def events(self) -> list[dict[str, str]]:
        return self.lines("event")

    @property
    def names(self) -> list[str]:
        return [event["name"] for event in self.events]

    @property
    def attrs(self) -> list[dict[str, Any]]:
        return [decode(bytes.fromhex(event["attr"])) for event in self.events]


class Target:
    def __init__(self, root: Path, files: dict[str, str]) -> None:
        self.root = root
        self.write(files)

    @classmethod
    def saved(cls, root: Path, name: str) -> Self:
        return cls(root, saved_tree(name) | tracepoint_files(TRACEPOINTS) | {MAX_RATE: "100000\n"})

    def write(self, files: dict[str, str]) -> None:
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(content)

    def run(self, line: str, status: int = 0, **settings: str) -> Dump:
        """Settings are those of plan_dump.c, in lower case."""
        env = {"ROOT": str(self.root), "MACHINE": "x86_64", **SANITIZER_SETTINGS}
        env |= {name.upper(): value for name, value in settings.items()}
        done = subprocess.run([program(), *shlex.split(line)], env=env, capture_output=True,
                              text=True, timeout=TIMEOUT)
        assert done.returncode == status and not FINDING.search(done.stderr), done.stderr
        return Dump(done.stdout, done.stderr)

    def record(self, line: str, **settings: Any) -> Dump:
        return self.run(f"--remote t record {line}", **settings)

    def stat(self, line: str, **settings: Any) -> Dump:
        return self.run(f"--remote t stat {line}", **settings)

    def report(self, line: str, *readings: str) -> str:
        """What `stat` prints for these readings."""
        return self.stat(line, readings="\n".join(readings)).stdout


def reading(index: int, value: int, cpu: int = -1, enabled: int = SECOND,
            running: int | None = None) -> str:
    return f"{index} {cpu} {value} {enabled} {enabled if running is None else running}"
