# SPDX-License-Identifier: GPL-2.0
"""The module's tests, with the mini recorder as the target."""

import importlib

from harness.mini import reuse
from test_mini import guest, remote  # noqa: F401
from test_module_guards import shadow  # noqa: F401

# For each file, the tests that are taken, or after a "-" those that are left out. Those need what
# only the module has, or are slow and tell nothing about this target.
REUSED = {
    "stream": ("-", "the_receivers_memory_does_not_grow_with_the_file"),
    "symbols": ("-",),
    "kernel_symbols": ("-", "kernel_names_with_addresses_hidden"),
    "walk": ("-", "a_stalled_walk_of_a_crowd_holds_no_lock"),
    "module_guards": ("-", "a_peer_written_from_the_header_can_record",
                      "a_command_runs_with_the_key_and_allow_exec", "the_key_shows_nowhere"),
    "faults": ("a_cpu_that_comes_and_goes_is_recorded_under_listed_ids",
               "a_recording_outlives_a_suspend"),
    "resume": ("a_hundred_cuts_when_the_target_dials", "a_hundred_cuts_when_the_host_dials"),
    "attach": ("threads_by_their_ids", "a_task_that_does_not_exist"),
    "probes": ("two_hosts_probe_one_place_with_no_tracefs_mounted",),
    "switch": ("a_flight_recorder_sends_only_the_latest_events_when_asked",),
}


def chosen(file, names):
    tests = {name[5:]: test for name, test in vars(importlib.import_module(f"test_{file}")).items()
             if name.startswith("test_")}
    assert set(names) - {"-"} <= set(tests)
    return {f"test_{file}_{name}": reuse(test) for name, test in tests.items()
            if (name in names) != ("-" in names)}


for entry in REUSED.items():
    globals().update(chosen(*entry))
