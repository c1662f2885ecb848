# SPDX-License-Identifier: GPL-2.0
"""Usage: run_tests.py [--quick] [PYTEST ARGUMENTS]

Runs the suite in shares, two pytest processes at a time, and sums them up.
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from vm.kernel import BOARDS
from vm.machine import SLOTS
from vm.paths import SOURCE

# The longest first, so that both processes end at about the same time.
FULL = (["--kernels=debug"], *(["--kernels=6.12", f"--part={part}/3"] for part in (1, 2, 3)),
        *([f"--kernels={name}"] for name in ("none", "6.1", *BOARDS)))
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
    quick = "--quick" in args
    args = [arg for arg in args if arg != "--quick"]
    with ThreadPoolExecutor(SLOTS) as pool:
        outcomes = list(pool.map(run_pytest, (["-m", "not two_guests", *share, *args]
                                              for share in (QUICK if quick else FULL))))
    if not quick:
        outcomes.append(run_pytest(["-m", "two_guests", *args]))
    for outcome in outcomes:
        if outcome.failed or any(arg.startswith("--durations") for arg in args):
            print(outcome.report)
    passed = sum(len(outcome.passed) for outcome in outcomes)
    failed = sum(len(outcome.failed) for outcome in outcomes)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
