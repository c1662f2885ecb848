# SPDX-License-Identifier: GPL-2.0
"""Inputs to start from. Each fuzzer's first comment gives its format."""

from typing import Callable, Iterator

from . import host_seeds, module_seeds, recording_seeds

SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "module_requests": module_seeds.requests,
    "target_elf": module_seeds.notes,
    "host_link": host_seeds.link,
    "host_recording": recording_seeds.recordings,
    "host_options": host_seeds.options,
    "host_repair": host_seeds.repair,
}
