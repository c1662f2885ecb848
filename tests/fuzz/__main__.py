# SPDX-License-Identifier: GPL-2.0
"""Usage: python3 -m fuzz NAME SECONDS"""

import os
import sys

from .run import FOLDER, run

name, seconds = sys.argv[1:]
status = run(name, FOLDER / "corpus" / name, f"-max_total_time={seconds}")
spent = os.times()
print(f"{name}: {'failed' if status else 'no finding'} after "
      f"{spent.children_user + spent.children_system:.0f} s of CPU time")
sys.exit(bool(status))
