# SPDX-License-Identifier: GPL-2.0
"""Inputs to start from. Each fuzzer's first comment gives its format."""

from typing import Callable, Iterator

from . import export_seeds, host_seeds, recording_seeds, target_seeds, unwind_seeds

SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "target_core": target_seeds.scripts,
    "target_elf": target_seeds.notes,
    "target_stepper": unwind_seeds.walks,
    "host_link": host_seeds.link,
    "host_recording": recording_seeds.recordings,
    "host_options": host_seeds.options,
    "host_repair": host_seeds.repair,
    "host_export": export_seeds.files,
    "host_table": unwind_seeds.programs,
}
