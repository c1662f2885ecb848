# SPDX-License-Identifier: GPL-2.0
"""QEMU guests for the tests, the demo and the benchmark."""
