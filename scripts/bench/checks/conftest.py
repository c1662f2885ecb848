# SPDX-License-Identifier: GPL-2.0
"""The benchmark's checks run under "make test-all"."""

from vm.capacity import slots
from vm.network import enter_private_network


def pytest_configure():
    enter_private_network()


def pytest_xdist_auto_num_workers():
    return slots()
