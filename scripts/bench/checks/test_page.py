# SPDX-License-Identifier: GPL-2.0
"""The benchmark and docs/performance.md agree on which tables the page has."""

import re

import pytest

from bench.__main__ import parse_arguments
from bench.report import PAGE


def parse(monkeypatch, *words):
    monkeypatch.setattr("sys.argv", ["bench", *words])
    return parse_arguments()


def test_a_full_run_writes_exactly_the_tables_of_the_page(monkeypatch):
    tables = re.findall(r"<!-- bench (\w+) -->", PAGE.read_text())
    assert sorted(parse(monkeypatch, "--write").sections) == sorted(tables)


def test_a_section_with_no_table_can_be_run_but_not_written(monkeypatch, capsys):
    assert parse(monkeypatch, "clock").sections == ["clock"]
    with pytest.raises(SystemExit):
        parse(monkeypatch, "--write", "cost", "clock")
    assert "no table for clock" in capsys.readouterr().err
