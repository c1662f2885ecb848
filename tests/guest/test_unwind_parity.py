# SPDX-License-Identifier: GPL-2.0
"""A child is stepped through calls of every kind, and is sampled at each of its instructions."""

from itertools import pairwise

import pytest

from harness.live import interrupt
from harness.stacks import chains, dumps, has_sent
from vm.wait import wait_until

TRAP = "signal:signal_generate"
# QEMU's usual core cannot sign a pointer.
SIGNING = pytest.mark.machine(qemu_args=("-cpu", "max,pauth-impdef=on,sve=off"))
STEPPED = {"make_calls", "aligns_its_stack", "saves_registers", "leaf", "on_step_signal"}


def record_steps(guest, remote, program, tables, *options):
    """Runs the program until the module has those tables, and returns the recorder."""
    # A guest's own clock can stand still, and perf's writer then takes the samples.
    recorder = remote.begin("-v", "record", "-m", "32M", "-k", "mono", *options)
    wait_until(lambda: guest.run(f"{program} steps") and has_sent(recorder, *tables), "the tables")
    guest.run(f"{program} steps")
    assert interrupt(recorder).summary.lost == 0
    return recorder


def at_each_trap(mode):
    return "-e", f"{TRAP}/call-graph={mode},name={mode}/", "--filter", "sig == 5"


def last_run(found):
    return [chain for chain in found if chain.tid == found[-1].tid]


def assert_each_step_is_a_call_a_return_or_neither(steps):
    """An instruction changes one frame at the most, so this needs no second unwinder."""
    assert {chain.names[-1] for chain in steps} == {"_start"}
    assert STEPPED <= {chain.names[0].split(".")[0] for chain in steps}
    assert any(chain.frames[0].file.startswith("[vdso") for chain in steps)

    odd = []
    for before, after in pairwise(chain.frames for chain in steps):
        if after[1:] not in (before[1:], before[2:]) and after[2:] != before[1:]:
            odd.append((before, after))
    # The kernel enters a handler under the trampoline, which is two frames at once.
    assert [after[0].symbol for _, after in odd] == ["on_step_signal"], odd
    assert odd[0][1][3:] == odd[0][0][1:]


@pytest.mark.mini
@pytest.mark.all_kernels
def test_no_frame_differs_from_what_perf_makes_of_a_dump(guest, host, remote, request):
    by_module = not request.node.callspec.params["guest"].mini
    tables = ("/stacks", "libc.so.6", "x86-64.so.2", "[vdso]") * by_module
    recorder = record_steps(guest, remote, "stacks", tables, *at_each_trap("unwind"),
                            *at_each_trap("dwarf"))
    # perf 6.1 reads no CFI for another machine's vDSO, and makes up frames there.
    found = chains(host.data().by("perf-newest"), "stacks")
    ours, perfs = (last_run([chain for chain in found if chain.event == mode])
                   for mode in ("unwind", "dwarf"))

    assert_each_step_is_a_call_a_return_or_neither(ours)
    assert any("@plt" in chain.names[0] for chain in ours)
    assert any(chain.names[0].startswith("_dl_runtime_resolve") for chain in ours)
    assert len(ours) == len(perfs)
    # perf gives up where an epilogue has popped a register that a caller's CFA counts from.
    pairs = [(mine.frames, theirs.frames) for mine, theirs in zip(ours, perfs)]
    differing = [(mine, theirs) for mine, theirs in pairs if mine[:len(theirs)] != theirs]
    assert not differing
    assert sum(mine == theirs for mine, theirs in pairs) > 0.9 * len(pairs)
    if by_module:
        assert dumps(recorder) < len(found) / 2 - len(ours) / 2


@pytest.mark.parametrize("writer", ["module", "kernel"])
def test_each_step_of_a_32_bit_process(guest, host, remote, writer):
    record_steps(guest, remote, "stacks_32", ("/stacks_32", "[vdso]") * (writer == "module"),
                 f"--writer={writer}", *at_each_trap("unwind"))
    assert_each_step_is_a_call_a_return_or_neither(last_run(chains(host.data(), "stacks_32")))


@pytest.mark.kernels("arm64")
@pytest.mark.all_kernels("arm64-16k", "arm64-newest")
@SIGNING
@pytest.mark.parametrize("writer", ["module", "kernel"])
def test_each_step_on_arm64_with_signed_return_addresses(guest, host, remote, writer):
    assert " paca " in guest.read("/proc/cpuinfo")
    record_steps(guest, remote, "stacks", ("/stacks", "[vdso]") * (writer == "module"),
                 f"--writer={writer}", *at_each_trap("unwind"))
    assert_each_step_is_a_call_a_return_or_neither(last_run(chains(host.data(), "stacks")))
