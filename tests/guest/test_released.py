# SPDX-License-Identifier: GPL-2.0
"""The released module, host and cache with today's. They are built from the git history."""

import subprocess

import pytest

from harness.burner import assert_burned_in, burn, load_burner
from harness.names import UNKNOWN, USER_CLOCK, generated_names, hot_names, link, split, unnamed
from lab.recorders import KernelModule
from vm import build
from vm.network import DEST, PORT
from vm.paths import BUILD, SOURCE

pytestmark = pytest.mark.slow

# Version 1 of the wire protocol, the key file, the symbol cache and perf.data.
RELEASE = "6aa164f"


def released(*goal):
    folder = BUILD / "released" / RELEASE
    with build.locked("released"):
        folder.mkdir(parents=True, exist_ok=True)
        tree = subprocess.check_output(["git", "-C", SOURCE, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", folder], input=tree, check=True)
        build.make("-C", str(folder), "BUILD=build", *goal)
    return folder / "build"


class ReleasedModule(KernelModule):
    def install(self, guest):
        folder = released("module", f"KDIR={guest.kernel.kdir}")
        return guest.install("/guest/modules/released.ko", folder / "perfnet.ko")


def receive_with_released_host(host, *options):
    receiver = host.spawn(released("userspace") / "perfnet", "receive", *options)
    receiver.wait_until_listening(PORT)
    return receiver


def test_todays_host_serves_the_released_module(guest, host, record):
    guest.recorder = ReleasedModule()
    host.use_empty_home()
    stripped, debug = split(link(host, "app"), "link")
    guest.put("/tmp/app", stripped)
    guest.put("/tmp/app.debug", debug)
    with record(*USER_CLOCK, "-g") as receiver:
        guest.run("/tmp/app 100; spin 100; runtime as=mapped map=mapped run=100")
        guest.run("runtime dump as=dumped load=dumped run=100")

    names = hot_names(host.data())
    assert (names["app"], names["spin"]) == ("app_loop", "spin_loop")
    assert generated_names(host.data()) == {"mapped": {"mapped"}, "dumped": {UNKNOWN}}
    assert "too old to serve a jitdump" in unnamed(receiver, r"/perfnet/perf-\d+\.map")[1]


def test_the_released_host_serves_todays_module_and_its_cache_is_mended(guest, host, record):
    host.use_empty_home()
    receiver = receive_with_released_host(host, "-F", "499", "-o", "old.data")
    guest.insmod(DEST)
    pids = []
    for _ in range(2):
        load_burner(guest, "first")
        pids.append(burn(guest))
        guest.run("rmmod burner")
    guest.run("spin 100")
    guest.rmmod()
    receiver.wait()

    with record("-F", "499", "-v") as receiver:
        guest.run("spin 100")
    assert not {"[kernel.kallsyms]", "/guest/bin/spin"} & set(receiver.fetched)
    for name in ("old.data", "perf.data"):
        assert hot_names(host.data(name))["spin"] == "spin_loop"
    for pid in pids:
        assert_burned_in(host.data("old.data"), pid, "first")
