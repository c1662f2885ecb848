# SPDX-License-Identifier: GPL-2.0
"""Kernel and module samples get the target's names, and never a wrong one."""

import pytest

from harness.burner import assert_burned_in, burn, load_burner
from harness.kallsyms import KERNEL_WORK, Kallsyms
from lab.recorders import MiniRecorder
from vm.wait import wait_until

RATE = ("-e", "cpu-clock", "-F", "499")
KPTR_RESTRICT = "/proc/sys/kernel/kptr_restrict"


def check_names_under(kptr_restrict, guest, host, record):
    host.use_empty_home()
    kallsyms = Kallsyms(guest)
    guest.run(f"echo {kptr_restrict} > {KPTR_RESTRICT}")
    guest.defer(f"echo 0 > {KPTR_RESTRICT}")
    with record(*RATE):
        guest.run(KERNEL_WORK)
    kallsyms.check(host.data())


@pytest.mark.all_kernels
@pytest.mark.boards(compat=True)
def test_kernel_names_with_addresses_hidden(guest, host, record):
    check_names_under(2, guest, host, record)


@pytest.mark.parametrize("kptr_restrict", [pytest.param(0, marks=pytest.mark.slow), 1])
@pytest.mark.mini
def test_kernel_names_with_addresses_shown(guest, host, record, kptr_restrict):
    check_names_under(kptr_restrict, guest, host, record)


@pytest.mark.mini(slow=True)
@pytest.mark.slow
def test_both_files_are_right_after_a_reboot(guest, host, record):
    boots = {}
    # Randomisation picks the same place once in several hundred boots.
    while len(boots) < 2:
        if boots:
            guest.reboot()
        load_burner(guest, "first")
        kallsyms = Kallsyms(guest)
        with record(*RATE, "-o", f"{kallsyms.text:x}.data"):
            guest.run(KERNEL_WORK)
            boots[kallsyms.text] = kallsyms, burn(guest)

    for text, (kallsyms, pid) in boots.items():
        data = host.data(f"{text:x}.data")
        kallsyms.check(data)
        assert_burned_in(data, pid, "first")


@pytest.mark.all_kernels
@pytest.mark.kernels("6.12", "debug")
@pytest.mark.mini
@pytest.mark.boards
def test_a_module_swapped_during_a_recording(guest, host, record):
    load_burner(guest, "first")
    with record(*RATE, "-v") as receiver:
        first = burn(guest)
        guest.run("rmmod burner")
        fetches = receiver.fetched.count("[burner]")
        load_burner(guest, "second")
        second = burn(guest)
        # Only the module keeps the symbols of one that has gone.
        if isinstance(guest.recorder, MiniRecorder):
            wait_until(lambda: receiver.fetched.count("[burner]") > fetches, "its symbols")
        guest.run("rmmod burner")
    assert_burned_in(host.data(), first, "first")
    assert_burned_in(host.data(), second, "second")


@pytest.mark.mini(slow=True)
def test_a_module_swapped_between_recordings(guest, host, record):
    host.use_empty_home()
    pids, fetched = [], []
    variants = ("first", "second", "first")
    for index, variant in enumerate(variants):
        load_burner(guest, variant)
        with record(*RATE, "-v", "-o", f"{index}.data") as receiver:
            pids.append(burn(guest))
        guest.run("rmmod burner")
        fetched.append({"[kernel.kallsyms]", "[burner]"} & set(receiver.fetched))

    for index, variant in enumerate(variants):
        assert_burned_in(host.data(f"{index}.data"), pids[index], variant)
    assert fetched == [{"[kernel.kallsyms]", "[burner]"}, {"[burner]"}, set()]


def test_a_module_that_is_loaded_again_and_again(guest, host, record):
    pids = []
    with record(*RATE):
        for _ in range(3):
            load_burner(guest, "first")
            pids.append(burn(guest))
            guest.run("rmmod burner")
    for pid in pids:
        assert_burned_in(host.data(), pid, "first")
