# SPDX-License-Identifier: GPL-2.0
"""USDT probes, found in the target's own files."""

import json

import pytest

from harness.live import interrupt
from harness.remote import Remote
from lab.programs import install_python

SALE = "sdt_shop:sale"
USDT = "/guest/bin/usdt"


def traced(tracer):
    """The events, without the command's own output."""
    return [json.loads(line) for line in tracer.stdout.splitlines() if line.startswith("{")]


@pytest.mark.kernels("6.12", "arm64")
@pytest.mark.all_kernels
def test_the_semaphore_is_raised_and_the_arguments_are_read(guest, remote):
    tracer = remote.run("trace", "--json", "-e", SALE, "usdt", "4")
    assert [(line["event"], *map(line["fields"].get, ("arg1", "arg2", "arg3")))
            for line in traced(tracer)] == [(SALE, -i, i << 40, i % 2) for i in range(4)]
    assert guest.run("usdt 4").stdout == "0\n"


def test_perf_reads_a_recording_and_stat_counts(host, remote):
    assert remote.run("record", "-g", "-e", "sdt_shop:*", "usdt", "3").stdout == "3\n"
    for data in host.data().by_each_perf():
        assert [(sample.event, sample.symbol) for sample in data.samples()] == \
            [(SALE, "main")] * 3 + [("sdt_shop:closed", "main")]
        assert "arg1=-2 " in data.script()
    assert remote.run("stat", "-x,", "-e", SALE, "usdt", "9").stderr.startswith(f"9,,{SALE},")


@pytest.mark.mini
def test_a_file_can_be_named_and_listed(guest, remote):
    assert SALE in remote.run("list", f"sdt@{USDT}").stdout
    tracer = remote.begin("trace", "--json", "-e", f"{SALE}@{USDT}")
    assert guest.run("usdt 2").stdout == "2\n"
    assert len(traced(interrupt(tracer))) == 2


def test_a_probe_of_debians_python_is_found_in_a_running_process(guest, remote):
    guest.run("mkfifo /tmp/go")
    python = guest.start_ready(f"""exec {install_python(guest)} -c 'import gc; gc.disable()
print("ready", flush=True); open("/tmp/go").read(); gc.collect(1); gc.collect(0)'""")
    tracer = remote.begin("trace", "--json", "-e", "sdt_python:gc__start", "-p", str(python.pid))
    guest.run("echo > /tmp/go")
    assert [line["fields"]["arg1"] for line in traced(tracer.wait())][:2] == [1, 0]


@pytest.mark.parametrize("event, words", [
    ("sdt_shop:sales", f"did you mean {SALE}?"),
    (f"{SALE}@/guest/bin/spin", "there is no USDT probe"),
    (f"{SALE}@/absent", "cannot read the target's /absent"),
])
def test_a_probe_that_is_not_there_is_named(remote, event, words):
    done = remote.run("record", "-e", event, "usdt", status=None)
    assert done.popen.returncode and words in done.stderr and not done.stdout


def test_a_module_that_runs_no_commands_serves_them_too(guest, host):
    tracer = Remote(guest, host, "").begin("trace", "--json", "-e", f"sdt_shop:closed@{USDT}")
    guest.run("usdt")
    assert len(traced(interrupt(tracer))) == 1
