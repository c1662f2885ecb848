# SPDX-License-Identifier: GPL-2.0
"""What is fetched from a target, and when."""

import signal

import pytest

from lab.elf import build_id, unique_copy, workload
from lab.perf import hottest
from vm.network import DEST

RATE = ("-e", "cpu-clock", "-F", "499")


def test_only_what_is_touched_and_missing_is_fetched(guest, host, record):
    host.use_empty_home()
    idle = guest.start_ready("exec spin_other")
    idle.signal("STOP")
    with record(*RATE, "-v") as first:
        guest.run("spin 300")
        assert "[kernel.kallsyms]" in first.fetched
        assert "/guest/bin/spin" not in first.fetched, "fetched while sampling"
    assert first.fetched.count("/guest/bin/spin") == 1
    assert "/guest/bin/spin_other" not in first.fetched

    with record(*RATE, "-v") as second:
        guest.run("spin 300")
    assert not set(first.fetched) & set(second.fetched)
    assert hottest(host.data().samples("spin"))[0] == "spin_loop"


def test_held_files_are_released_at_the_end(guest, host):
    guest.mount("/tmp/m")
    guest.put("/tmp/m/app", unique_copy(host, "spin"))
    receiver = host.receive(*RATE)
    guest.insmod(DEST)
    guest.run("/tmp/m/app 500")
    receiver.signal(signal.SIGINT)
    receiver.wait()
    assert hottest(host.data().samples("app"))[0] == "spin_loop"
    guest.wait_for_state("calling")
    guest.run("umount /tmp/m")


@pytest.mark.parametrize("option", ["-B", "-N"])
@pytest.mark.mini(slow=True)
def test_the_work_can_be_switched_off(guest, host, record, option):
    host.use_empty_home()
    with record(*RATE, "-v", option) as receiver:
        guest.run("spin 300")
    assert receiver.fetched == []
    assert not [path for path in host.home.rglob("*") if path.is_file()]

    data = host.data()
    data.kernel_symbols_expected = False
    assert hottest(data.samples("spin")) == ("[unknown]", "/guest/bin/spin")
    # A missing name is acceptable; one lent by the host's kernel is not.
    for reader in data.by_each_perf():
        assert {sample.symbol for sample in reader.samples() if sample.ip >> 63} == {"[unknown]"}
    if option == "-N":
        assert ("/guest/bin/spin", build_id(workload("spin"))) in data.build_ids()
