# SPDX-License-Identifier: GPL-2.0
"""Fixtures, and the choice and order of kernels. docs/testing.md describes them."""

from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Callable, ContextManager, Generator, Iterator

import pytest
from _pytest.runner import runtestprotocol

pytest.register_assert_rewrite("harness")

from harness.guest import Guest, GuestPool  # noqa: E402
from harness.host import Host, Process  # noqa: E402
from harness.remote import Remote  # noqa: E402
from peers.host import Module  # noqa: E402
from vm.kernel import BOARDS, DEFAULT_KERNEL, KERNELS  # noqa: E402
from vm.machine import STALE_CODE, Config  # noqa: E402
from vm.network import DEST, enter_private_network  # noqa: E402

NO_GUEST = "none"
CHOICES = (NO_GUEST, *KERNELS, *BOARDS)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kernels", default=",".join(CHOICES),
                     help=f"run only the tests on these kernels; '{NO_GUEST}' stands for tests "
                          "without a guest (default: %(default)s)")
    parser.addoption("--part", default="1/1", metavar="N/M",
                     help="run only the Nth of M equal parts of the tests")


def pytest_configure(config: pytest.Config) -> None:
    if unknown := set(config.getoption("kernels").split(",")) - set(CHOICES):
        raise pytest.UsageError(f"no such kernel: {', '.join(unknown)}")
    enter_private_network()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "guest" not in metafunc.fixturenames:
        return
    kernels: tuple[str, ...] = (DEFAULT_KERNEL,)
    if metafunc.definition.get_closest_marker("all_kernels"):
        kernels = KERNELS
    elif marker := metafunc.definition.get_closest_marker("kernels"):
        kernels = marker.args
    metafunc.parametrize("guest", kernels, indirect=True)


def kernel_of(item: pytest.Item) -> str:
    callspec = getattr(item, "callspec", None)
    return str(callspec.params.get("guest", NO_GUEST)) if callspec else NO_GUEST


def config_of(item: pytest.Item) -> Config:
    marker = item.get_closest_marker("machine")
    return Config(**marker.kwargs) if marker else Config()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Put tests that share a guest side by side, so that each guest boots once."""
    wanted = config.getoption("kernels").split(",")
    config.hook.pytest_deselected(items=[item for item in items if kernel_of(item) not in wanted])
    items[:] = sorted((item for item in items if kernel_of(item) in wanted),
                      key=lambda item: (wanted.index(kernel_of(item)), repr(config_of(item))))
    part, parts = map(int, config.getoption("part").split("/"))
    items[:] = items[len(items) * (part - 1) // parts:len(items) * part // parts]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool:
    """A test is run again, in a new guest, only if the emulator's own fault ended it."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for _ in range(4):
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if not any(report.failed and STALE_CODE in report.longreprtext for report in reports):
            break
        item.warn(pytest.PytestWarning("QEMU ran stale code, which crashed the guest"))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    """A test that did not run has shown nothing."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.fixture(scope="session")
def guest_pool() -> Iterator[GuestPool]:
    pool = GuestPool()
    yield pool
    pool.discard()


@pytest.fixture
def guest(request: pytest.FixtureRequest, guest_pool: GuestPool) -> Iterator[Guest]:
    shared = guest_pool.get(request.param, config_of(request.node))
    yield shared
    if problem := shared.finish_test():
        guest_pool.discard()
        pytest.fail(problem, pytrace=False)


@pytest.fixture
def host(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Host]:
    side = Host(tmp_path, tmp_path)
    if "guest" in request.fixturenames:
        side = Host(tmp_path, request.getfixturevalue("guest").home)
    else:
        side.use_empty_home()
        side.sanitized = True
    yield side
    side.close()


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
