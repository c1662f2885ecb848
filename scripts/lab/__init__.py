# SPDX-License-Identifier: GPL-2.0
"""A guest with perfnet in it, and the host's programs. The tests and the benchmark share these."""
