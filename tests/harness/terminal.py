# SPDX-License-Identifier: GPL-2.0
"""perfnet in a real terminal, which is tmux, and the tables that top prints."""

import re
import shlex
import subprocess
import tempfile
from typing import NamedTuple, Self

from lab.host import FINDING, SANITIZER_SETTINGS, Host, sanitized_program
from vm import build
from vm.wait import wait_until

ROW = re.compile(r"^ *([\d.]+)% +([\d.]+)%  +(.*)$", re.M)


class Row(NamedTuple):
    own: float
    total: float
    cells: list[str]


def rows(text: str) -> list[Row]:
    return [Row(float(own), float(total), re.split("  +", rest.strip()))
            for own, total, rest in ROW.findall(text)]


def tables(stdout: str) -> list[list[Row]]:
    """Those that --stdio has printed whole."""
    return [rows(text) for text in stdout.split("\n\n")[:-1]]


class Terminal:
    """Runs perfnet from a shell, which then says whether the terminal's modes are as they were."""

    def __init__(self, host: Host, *args: str, term: str = "tmux") -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/socket"]
        self._env = host.env | SANITIZER_SETTINGS
        program = sanitized_program() if host.sanitized else build.host_program()
        script = (f"trap : INT; modes=$(stty -g); echo before; TERM={term} "
                  f"{shlex.join([str(program), *args])}; status=$?; "
                  '[ $modes = $(stty -g) ] && echo "ended $status" || echo ended in raw mode; cat')
        self.tmux("new-session", "-d", "-x100", "-y20", "-c", str(host.folder), "sh", "-c", script)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        text = self.tmux("capture-pane", "-p", "-S-")
        print(text)
        self.tmux("kill-server")
        self._folder.cleanup()
        assert not FINDING.search(text)

    def tmux(self, *args: str) -> str:
        return subprocess.check_output([*self._tmux, *args], env=self._env, text=True)

    @property
    def text(self) -> str:
        return self.tmux("capture-pane", "-p")

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def wait_for(self, pattern: str) -> str:
        def shown() -> str:
            text = self.text
            return text if re.search(pattern, text, re.M) else ""

        return wait_until(shown, f"'{pattern}' on the screen")

    def wait_for_functions(self, *names: str) -> list[Row]:
        """Until the rows are exactly these."""
        def shown() -> list[Row]:
            found = rows(self.text)
            return found if [row.cells[-1][4:] for row in found] == list(names) else []

        return wait_until(shown, f"the rows {names}")

    def wait_until_sane(self, status: int = 0) -> str:
        text = self.wait_for("^ended ")
        assert f"ended {status}" in text and "before" in text
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}") \
            == "0 1 0\n"
        return text
