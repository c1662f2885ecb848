# SPDX-License-Identifier: GPL-2.0
"""Results as Markdown, the form that docs/performance.md holds."""

from dataclasses import dataclass, field

from vm.paths import SOURCE

from .rig import BenchError

PAGE = SOURCE / "docs/performance.md"


@dataclass
class Report:
    """One section's results, which are also printed as they come."""

    lines: list[str] = field(default_factory=list)
    # Further files for docs/, by name.
    files: dict[str, str] = field(default_factory=dict)

    def _add(self, *lines: str) -> None:
        self.lines += lines
        print(*lines, sep="\n", flush=True)

    def text(self, text: str) -> None:
        self._add("", text)

    def table(self, title: str, *columns: str) -> None:
        self._add("", title, "")
        self.row(*columns)
        self._add("|---" + "|--:" * (len(columns) - 1) + "|")

    def row(self, *cells: object) -> None:
        self._add("| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |")

    def write(self, section: str) -> None:
        """Replace the section's part of the page."""
        start, end = f"<!-- bench {section} -->", "<!-- end -->"
        before, found, rest = PAGE.read_text().partition(start)
        if not found or end not in rest:
            raise BenchError(f"{PAGE} lacks '{start}' or its '{end}'")
        PAGE.write_text("\n".join([before + start, *self.lines, "", rest[rest.index(end):]]))
        for name, content in self.files.items():
            PAGE.with_name(name).write_text(content)


def goal(what: str, figure: str, met: bool) -> None:
    print(f"==> {'met' if met else 'MISSED'}: {what} ({figure})", flush=True)


def span(values: list[float], decimals: int = 0) -> str:
    return f"{min(values):,.{decimals}f} to {max(values):,.{decimals}f}"
