# SPDX-License-Identifier: GPL-2.0
"""An option that names one thing is never silently replaced by a second."""

import pytest

from harness.plan_dump import Target

REPLACEABLE = [
    *[("--remote u@h {} a record {} {}", option)
      for option in ("--ssh", "--module", "--mini", "--keyfile")],
    *[("receive {} a {} {}", option) for option in ("--listen", "--serve", "--symfs", "--keyfile")],
]


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    return Target.saved(tmp_path_factory.mktemp("target"), "server")


@pytest.mark.parametrize("line", ["--remote a --remote {} status", "--remote a status --remote={}"])
def test_only_the_same_target_may_come_again(target, line):
    assert not target.run(line.format("a")).stderr
    assert target.run(line.format("b"), status=2).stderr == (
        "perfnet: --remote is given twice, as 'a' and 'b'; remove one\n")


@pytest.mark.parametrize("line, option", REPLACEABLE)
def test_a_later_file_or_address_replaces_an_earlier_with_a_warning(target, line, option):
    """An alias or the service's unit gives the first, and its user the second."""
    assert not target.run(line.format(option, option, "a")).stderr
    assert target.run(line.format(option, option, "b")).stderr == (
        f"perfnet: {option} is given twice; 'b' replaces 'a'\n")


def test_the_last_value_holds_where_it_does_in_perf(target):
    dump = target.run("receive -F 9 -o a -F 99 --output b")
    assert (dump.options["output"], dump.attrs[0]["period"]) == ("b", 99)
    assert dump.stderr == "perfnet: --output is given twice; 'b' replaces 'a'\n"
