# SPDX-License-Identifier: GPL-2.0
"""perf's own shell tests, from the debug kernel's source, with perfnet for record and stat.

They take the machine that they run on for the target, so both halves run in one guest.
"""

import re
import secrets
import subprocess

import pytest

from harness.user_kernel import user_guest
from vm import build, tools
from vm.channel import quote
from vm.kernel import get_kernel
from vm.paths import SOURCE

SCRIPTS = """record.sh stat.sh stat+csv_output.sh stat+json_output.sh stat+std_output.sh
    pipe_test.sh record_sideband.sh record+zstd_comp_decomp.sh stat+csv_summary.sh
    stat+shadow_stat.sh""".split()
# Each of these is one check. The others call theirs one to a line, after the last function.
WHOLE = SCRIPTS[-4:]
CALL = re.compile(r"^[ \t]*((?:test|check)_(?!for_topology)\w+[^(\n]*)$", re.M)
ALONE = r"""set +e; (set -e; \1; exit ${err:-0}); printf '\\n=== %d %s\\n' $? '\1'"""
AT_LEAST = 55


def build_workloads(perf, output):
    names = ("brstack", "noploop", "thloop")
    subprocess.run(["cc", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-o", output,
                    "-D_GNU_SOURCE", f"-I{perf}/tests", f"-I{perf}", f"-I{perf}/../include",
                    SOURCE / "tests/programs/perf_workloads.c",
                    *(perf / f"tests/workloads/{name}.c" for name in names)], check=True)


def run_checks(guest, script):
    """Each check's name, its output, and its exit status."""
    text = script.read_text()
    if script.name not in WHOLE:
        functions, brace, calls = text.rpartition("\n}\n")
        text = functions + brace + CALL.sub(ALONE, calls)
    done = guest.run("cd /tmp; export HOME=/tmp PATH=/tmp/bin:/usr/bin:/usr/sbin; "
                     f"exec /bin/bash -c {quote(text)} {script} 2>&1", False, timeout=1800)
    if script.name in WHOLE:
        return [("", done.stdout, done.status)]
    checks = re.findall(r"(.*?)^=== (\d+) ([^\n]*)", done.stdout, re.M | re.S)
    return [(name, output, int(status)) for output, status, name in checks]


@pytest.mark.slow
def test_most_checks_of_perfs_shell_tests_pass(tmp_path, guest_pool):
    perf = get_kernel("debug").kdir / "source/tools/perf"
    build_workloads(perf, tmp_path / "perf")
    files = {"workloads/perf": tmp_path / "perf", "perfnet": build.host_program(),
             "bin/perf": SOURCE / "tests/harness/perf_stand_in.sh", "key": secrets.token_hex(32),
             "real-perf": str(tools.launcher("perf-newest", "perf")),
             "perfnet.ko": get_kernel("6.12").module}

    verdicts = []
    guest_pool.discard()
    with user_guest("6.12") as guest:
        guest.run("mount -t tmpfs tmp /tmp")
        for name, content in files.items():
            guest.put(f"/tmp/{name}", content)
        guest.run("chmod 600 /tmp/key; "
                  "insmod /tmp/perfnet.ko listen=127.0.0.1 keyfile=/tmp/key allow_exec=1")
        for script in SCRIPTS:
            for name, output, status in run_checks(guest, perf / "tests/shell" / script):
                verdicts.append("skip" if "[Skip" in output else "fail" if status else "pass")
                print(verdicts[-1], script, name, "" if verdicts[-1] == "pass" else output)

    print({verdict: verdicts.count(verdict) for verdict in set(verdicts)})
    assert verdicts.count("pass") >= AT_LEAST
