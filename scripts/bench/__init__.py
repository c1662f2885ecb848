# SPDX-License-Identifier: GPL-2.0
"""perfnet beside its peers. docs/performance.md describes the method."""

import sys

from vm.paths import SOURCE

# For the tests' guests and their simulated target.
sys.path.append(str(SOURCE / "tests"))
