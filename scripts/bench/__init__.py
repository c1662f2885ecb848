# SPDX-License-Identifier: GPL-2.0
"""perfnet beside its peers. docs/performance.md describes the method."""
