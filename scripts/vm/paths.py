# SPDX-License-Identifier: GPL-2.0
"""Where sources, build products and cached downloads are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / os.environ.get("BUILD", "build")
CACHE = Path(os.environ.get("PERFNET_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfnet")
