# SPDX-License-Identifier: GPL-2.0
"""What all tests share, and the order in which they run. docs/testing.md describes it."""

import signal
from pathlib import Path
from typing import Any, Generator, Iterator

import pytest

pytest.register_assert_rewrite("harness", "lab")

from harness.install import install  # noqa: E402
from lab.host import Host  # noqa: E402
from vm.capacity import slots  # noqa: E402
from vm.kernel import BOARDS, KERNELS, SLOW_BOARDS, SLOW_KERNELS  # noqa: E402
from vm.network import enter_private_network  # noqa: E402

NO_GUEST = "none"
# The longest share first, so that no worker is left to run it alone at the end.
CHOICES = (*SLOW_KERNELS, *reversed(KERNELS), *BOARDS, *SLOW_BOARDS, NO_GUEST)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kernels", default=",".join(CHOICES),
                     help=f"run only the tests on these kernels; '{NO_GUEST}' stands for tests "
                          "without a guest (default: %(default)s)")
    parser.addoption("--leaks", action="store_true",
                     help="on the debug kernel, scan for leaks after each test")
    parser.addoption("--soak", action="store_true", help="give loops their full length")


def keep_ignored_signals_from_children() -> None:
    """nohup and a shell's "&" ignore some. An exec keeps that, but resets a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_configure(config: pytest.Config) -> None:
    if unknown := set(config.getoption("kernels").split(",")) - set(CHOICES):
        raise pytest.UsageError(f"no such kernel: {', '.join(unknown)}")
    keep_ignored_signals_from_children()
    # Each worker makes its own as well, and is root by then.
    enter_private_network()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers() -> int:
    return slots()


def kernel_of(item: pytest.Item) -> str:
    marker = item.get_closest_marker("guest")
    return str(marker.args[0]) if marker else NO_GUEST


def place_of(item: pytest.Item) -> tuple[bool, int, str]:
    """Groups come first, since each keeps one worker. Single tests then fill the gaps."""
    if group := item.get_closest_marker("xdist_group"):
        return False, CHOICES.index(kernel_of(item)), group.args[0]
    return True, kernel_of(item) != NO_GUEST, ""


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = config.getoption("kernels").split(",")
    config.hook.pytest_deselected(items=[item for item in items if kernel_of(item) not in wanted])
    items[:] = sorted((item for item in items if kernel_of(item) in wanted), key=place_of)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    """A test that did not run has shown nothing."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure: {report.longrepr}"
        if hasattr(report, "wasxfail"):
            del report.wasxfail


@pytest.fixture
def host(tmp_path: Path) -> Iterator[Host]:
    side = Host(tmp_path, tmp_path)
    side.use_empty_home()
    side.sanitized = True
    yield side
    side.close()


@pytest.fixture(scope="session")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The prefix of a `make install`."""
    return install(tmp_path_factory.mktemp("dest dir"))
