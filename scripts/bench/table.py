# SPDX-License-Identifier: GPL-2.0
"""Results as Markdown, the form that docs/performance.md holds."""


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|", flush=True)


def print_goal(goal: str, figure: str, met: bool) -> None:
    print(f"\n{'Met' if met else 'MISSED'}: {goal} ({figure})", flush=True)
