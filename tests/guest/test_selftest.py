# SPDX-License-Identifier: GPL-2.0
"""A load checks that perf_event_open's handler gets all of its arguments."""

import errno

import pytest

from harness import numbered
from harness.saboteur import sabotage
from vm.network import HOST


@pytest.mark.parametrize("index, words", [
    (0, "answers valid arguments with -EFAULT"),
    (1, "does not get its argument 'pid'"),
    (2, "does not get its argument 'cpu'"),
    (3, "answers valid arguments with -EBADF"),
    (4, "does not get its argument 'flags'"),
], ids=["attr", "pid", "cpu", "group_fd", "flags"])
def test_a_lost_argument_fails_the_load(guest, index, words):
    """As on arm64 in Linux 7.3, whose SC_ARM64_REGS_TO_ARGS takes the first from orig_x0."""
    sabotage(guest, f"lose={index}")
    assert guest.insmod(check=False).status
    line = guest.module_log()[-1]
    assert words in line and "use a newer perfnet" in line
    assert "perfnet" not in guest.read("/proc/modules")


@pytest.mark.parametrize("error", [errno.EACCES, errno.EPERM], ids=errno.errorcode.get)
def test_a_security_modules_refusal_does_not_fail_the_load(guest, host, error):
    sabotage(guest, f"refuse={error}")
    guest.insmod()
    guest.run("rmmod saboteur")

    receiver = host.receive("-B", "-e", numbered.EVENT)
    guest.set_parameter("dest", HOST)
    guest.run("count 100")
    guest.rmmod()
    assert receiver.wait().summary.samples == 100


def test_a_shortage_is_not_blamed_on_the_kernels_version(guest):
    sabotage(guest, f"refuse={errno.ENOMEM}")
    assert guest.insmod(check=False).status
    assert guest.module_log()[-1] == "cannot open an event as a test (-ENOMEM)"
