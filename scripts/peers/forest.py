# SPDX-License-Identifier: GPL-2.0
"""The costliest recording to export: a million samples of 30 frames, and hardly two alike."""

import random
import re
import struct
import subprocess
from typing import Iterator

from lab.elf import workload

from .target import Target

DEPTH = 30
SAMPLES = 1_000_000


def passes(target: Target) -> Iterator[bytes]:
    """For a receiver with `-g`."""
    symbols = subprocess.check_output(["nm", workload("spin")], text=True)
    places = [int(start, 16) + 1 for start in re.findall(r"^(\w+) T ", symbols, re.M)]
    chance = random.Random(1)
    heads = [target.sample(callers=chance.choices(places, k=DEPTH - 1))[:-16] for _ in range(1000)]
    for _ in range(SAMPLES // len(heads)):
        outermost = struct.pack("<QQ", *chance.sample(places, 2))
        yield outermost.join(heads) + outermost
