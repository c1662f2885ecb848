# SPDX-License-Identifier: GPL-2.0
"""Usage: job.py ROUNDS. A fixed amount of work on a nested document, with deep C stacks."""

import json
import re
import sys


def document(height: int) -> object:
    if not height:
        return [1.25, "leaf"]
    return {side: {"height": height, "below": document(height - 1)} for side in ("left", "right")}


def leaves(part: object) -> int:
    return sum(map(leaves, part.values())) if isinstance(part, dict) else 1


for _ in range(int(sys.argv[1])):
    text = json.dumps(document(10))
    leaves(json.loads(text))
    sorted(re.split(r"\W+", text), key=str.upper)
