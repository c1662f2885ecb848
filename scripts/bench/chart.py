# SPDX-License-Identifier: GPL-2.0
"""A bar chart as SVG, plain enough for any viewer and for a diff."""

from html import escape

WIDTH = 760
LABELS = 270
LONGEST_BAR = 420
ROW = 26
TOP = 40
OURS, THEIRS = "#0b6bcb", "#9aa4af"


def bars(title: str, values: dict[str, float]) -> str:
    scale = LONGEST_BAR / max(values.values())
    height = TOP + ROW * len(values) + 10
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
             f'width="{WIDTH}" font-family="sans-serif" font-size="13">',
             f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
             f'<text x="10" y="22" font-weight="bold">{escape(title)}</text>']
    for row, label in enumerate(sorted(values, key=values.__getitem__)):
        top, length = TOP + ROW * row, round(max(values[label], 0) * scale)
        colour = OURS if label.startswith("perfnet") else THEIRS
        parts += [f'<text x="{LABELS - 8}" y="{top + 14}" text-anchor="end">'
                  f'{escape(label.replace("`", ""))}</text>',
                  f'<rect x="{LABELS}" y="{top}" width="{length}" height="19" fill="{colour}"/>',
                  f'<text x="{LABELS + length + 6}" y="{top + 14}">{values[label]:,.0f}</text>']
    return "\n".join([*parts, "</svg>", ""])
