# SPDX-License-Identifier: GPL-2.0
"""Each fuzzer replays its seeds and some mutations of them. "make fuzz" is the long run."""

import re

import pytest

from fuzz.run import run
from fuzz.seeds import SEEDS
from vm import build
from vm.paths import SOURCE

# How many inputs, and the functions that show that the seeds still lead somewhere.
PLANS = {
    "target_core": (3000, "perfnet_serve_resume perfnet_session_stalled perfnet_ring_ack "
                          "perfnet_events_set_wakeups perfnet_hotplug_reopen "
                          "perfnet_ring_capture perfnet_os_open_cgroup perfnet_os_meta_append "
                          "perfnet_find_jitdump perfnet_check_debug_file "
                          "perfnet_compact_fits pause_compact_ring perfnet_blocked_put_group"),
    "target_elf": (10000, "perfnet_elf_build_id check_id perfnet_is_jitdump"),
    "target_stepper": (10000, "perfnet_stepper_by_cfa perfnet_stepper_by_frame "
                              "perfnet_stepper_by_signal"),
    "host_link": (1000, "inbox_acks take_round"),
    "host_recording": (300, "jit_parse_map jit_cache_function elf_set_id elf_write_image "
                            "jitdump_cache output_rewrite ksymbols_take request_contents "
                            "file_add_debug describe_marker describe_tracepoint switch_files "
                            "live_snapshot reverser_add expand_sample expand_lost "
                            "take_frames dump_from_module dump_from_perf take_wanted send_pieces "
                            "tally_add describe_chain jit_names_update emit_part find_address"),
    "host_options": (2000, "options_merge_target plan_stat events_list make_probe"),
    "host_repair": (5000, "append_build_id append_string"),
    "host_export": (1000, "write_box pack_mapping fold_name take_ksymbol elf_add_plt_symbols"),
    "host_table": (2000, "read_kept take_plt add_idiom is_arm64_leaf go_add "
                         "follow_path exidx_rule_at"),
}


def test_every_fuzzer_has_seeds_and_is_replayed():
    sources = {path.stem.removeprefix("fuzz_") for path in SOURCE.glob("tests/fuzz/fuzz_*.c")}
    assert sources == set(SEEDS) == set(PLANS)


@pytest.mark.parametrize("name", PLANS)
def test_a_short_run_finds_nothing(name, tmp_path, capfd):
    runs, functions = PLANS[name]
    # The first makes the objects that they share, under the lock that other tests take too.
    build.make_target("sanitized")
    build.make_target("fuzzers")
    status = run(name, tmp_path / "corpus", "-seed=1", f"-runs={runs}", "-print_funcs=0",
                 "-print_coverage=1")
    report = capfd.readouterr().err
    assert status == 0, report.partition("\nCOVERAGE:")[0]
    reached = set(re.findall(r"^COVERED_FUNC: \S+ \d+ \S+ \S+ (\w+)", report, re.M))
    missed = set(functions.split()) - reached
    assert not missed
