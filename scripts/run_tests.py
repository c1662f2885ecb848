# SPDX-License-Identifier: GPL-2.0
"""Usage: run_tests.py [--quick] [PYTEST ARGUMENTS]

Runs the suite in two pytest processes, each with its own kernels, and sums them up.
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from vm.paths import SOURCE

# About equal in time: the debug kernel has fewer tests, but is several times slower.
FULL = (["--kernels=none,6.12"], ["--kernels=debug,6.1"])
QUICK = (["--kernels=none"], ["--kernels=6.12", "-m", "quick"])

VERDICT = re.compile(r"(\S+::.*) (PASSED|FAILED|ERROR)$")


@dataclass
class Outcome:
    passed: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    report: str = ""


def run_pytest(args: list[str]) -> Outcome:
    """Verdicts are shown at once. The rest is held back, so that two reports do not mix."""
    outcome = Outcome()
    command = [sys.executable, "-m", "pytest", "-v", "-o", "console_output_style=classic", *args]
    with subprocess.Popen(command, cwd=SOURCE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace") as process:
        assert process.stdout
        for line in process.stdout:
            if verdict := VERDICT.match(line):
                print(line, end="", flush=True)
                (outcome.passed if verdict[2] == "PASSED" else outcome.failed).add(verdict[1])
            else:
                outcome.report += line
    # A test can pass and then fail in its teardown; pytest can fail outside any test.
    outcome.passed -= outcome.failed
    if process.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        outcome.failed = outcome.failed or {"pytest"}
    return outcome


def main(args: list[str]) -> int:
    shares = QUICK if "--quick" in args else FULL
    args = [arg for arg in args if arg != "--quick"]
    with ThreadPoolExecutor(len(shares)) as pool:
        outcomes = list(pool.map(run_pytest, (share + args for share in shares)))
    for outcome in outcomes:
        if outcome.failed:
            print(outcome.report)
    passed = sum(len(outcome.passed) for outcome in outcomes)
    failed = sum(len(outcome.failed) for outcome in outcomes)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
