# SPDX-License-Identifier: GPL-2.0
"""Seeds for the fuzzers, and how they are run."""
