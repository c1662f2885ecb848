# SPDX-License-Identifier: GPL-2.0
"""What perfnet says when it fails."""

import re

from lab.host import Process


def assert_one_sentence(process: Process, word: str) -> None:
    """Indented lines after it may mark a position."""
    messages = re.split(r"\n(?!  )", process.stderr.rstrip("\n"))
    assert [text for text in messages if word in text] == messages[-1:], process.stderr
    assert messages[-1].startswith("perfnet: ")


def sentence(process: Process) -> str:
    """All that it printed, which must be one line."""
    assert process.stderr.count("\n") == 1 and not process.stdout, process.stderr
    return process.stderr
