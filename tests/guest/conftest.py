# SPDX-License-Identifier: GPL-2.0
"""The fixtures that need a guest, and the choice of kernels. docs/testing.md describes them."""

import re
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Callable, ContextManager, Iterator, NamedTuple

import pytest

from harness.boards import FEATURE_BOARDS, MINI_BOARDS
from harness.remote import Remote
from lab.guest import Guest, GuestPool
from lab.host import Host, Process
from lab.recorders import MiniRecorder
from peers.host import Module
from vm.kernel import DEFAULT_KERNEL, KERNELS, SLOW_BOARDS, SLOW_KERNELS
from vm.machine import Config
from vm.network import DEST

LAST_IN_GUEST = pytest.StashKey[bool]()


class Setting(NamedTuple):
    kernel: str
    mini: bool = False


def settings_of(test: pytest.Item) -> dict[Setting, bool]:
    """Where a test runs, and for each place whether that is left to `make test-all`."""
    marker = test.get_closest_marker("kernels")
    usual = marker.args if marker else (DEFAULT_KERNEL,)
    settings = {}
    if more := test.get_closest_marker("all_kernels"):
        settings = {Setting(kernel): True for kernel in more.args or KERNELS + SLOW_KERNELS}
    if boards := test.get_closest_marker("boards"):
        kernels = FEATURE_BOARDS + ["arm64-compat"] * boards.kwargs.get("compat", False)
        settings |= {Setting(kernel): True for kernel in kernels}
        if test.get_closest_marker("mini"):
            settings |= {Setting(kernel, True): True for kernel in kernels if kernel in MINI_BOARDS}
    settings |= {Setting(kernel): kernel in SLOW_KERNELS + SLOW_BOARDS for kernel in usual}
    if mini := test.get_closest_marker("mini"):
        if mini.kwargs.get("only"):
            return {Setting(kernel, True): slow for (kernel, _), slow in settings.items()}
        # The debug kernel's checks say nothing about a program.
        for kernel in mini.args or [DEFAULT_KERNEL]:
            settings[Setting(kernel, True)] = mini.kwargs.get("slow", False) or \
                (bool(mini.args) and settings.get(Setting(kernel), True))
    return settings


def shape_of(test: pytest.Item) -> dict[str, Any]:
    marker = test.get_closest_marker("machine")
    return dict(marker.kwargs) if marker else {}


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "guest" not in metafunc.fixturenames:
        return
    shape, cases = shape_of(metafunc.definition), []
    for setting, slow in settings_of(metafunc.definition).items():
        marks = [pytest.mark.guest(setting.kernel)] + [pytest.mark.slow] * slow
        # Every worker boots the usual guest. Any other boots once, for all of its tests.
        if shape or setting.kernel != DEFAULT_KERNEL:
            name = re.sub(r"[^\w.]+", "-", f"{setting.kernel} {shape or ''}").strip("-")
            marks.append(pytest.mark.xdist_group(name))
        cases.append(pytest.param(setting, marks=marks, id=setting.kernel + "-mini" * setting.mini))
    metafunc.parametrize("guest", cases, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    group = item.get_closest_marker("xdist_group")
    item.stash[LAST_IN_GUEST] = not nextitem or nextitem.get_closest_marker("xdist_group") != group


@pytest.fixture(scope="session")
def guest_pool() -> Iterator[GuestPool]:
    pool = GuestPool()
    yield pool
    pool.discard()


@pytest.fixture
def guest(request: pytest.FixtureRequest, guest_pool: GuestPool) -> Iterator[Guest]:
    shared = guest_pool.get(request.param.kernel, Config(**shape_of(request.node)))
    if request.param.mini:
        shared.recorder = MiniRecorder()
    yield shared
    # A scan takes as long as several tests, so one serves for all that the guest has run.
    scan = request.config.getoption("leaks") or request.node.stash[LAST_IN_GUEST]
    if problem := shared.finish_test(scan_for_leaks=scan and request.param.kernel == "debug"):
        guest_pool.discard()
        pytest.fail(problem, pytrace=False)


@pytest.fixture
def host(guest: Guest, tmp_path: Path) -> Iterator[Host]:
    with closing(Host(tmp_path, guest.home)) as side:
        yield side


@pytest.fixture
def record(guest: Guest, host: Host) -> Callable[..., ContextManager[Process]]:
    """`with record(OPTIONS) as receiver:` makes a whole recording of its body."""
    @contextmanager
    def recording(*options: str, parameters: str = "") -> Iterator[Process]:
        receiver = host.receive(*options)
        guest.insmod(f"{DEST} {parameters}")
        yield receiver
        guest.rmmod()
        receiver.wait()

    return recording


@pytest.fixture
def module(guest: Guest) -> Iterator[Module]:
    with closing(Module(guest)) as loader:
        yield loader


@pytest.fixture
def remote(guest: Guest, host: Host) -> Remote:
    return Remote(guest, host)


@pytest.fixture
def cycles(request: pytest.FixtureRequest) -> Callable[[int, int], int]:
    """`cycles(few, many)` is the length of a loop: many under `make soak`."""
    assert request.node.get_closest_marker("soak"), "without the marker, make soak would miss it"
    return lambda few, many: many if request.config.getoption("soak") else few
