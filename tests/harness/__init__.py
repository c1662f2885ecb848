# SPDX-License-Identifier: GPL-2.0
"""What tests drive: a guest, the host program, and real perf as the judge."""
