# SPDX-License-Identifier: GPL-2.0
"""A listening module in a guest, and `perfnet --remote` against it."""

import secrets
import subprocess
from pathlib import Path
from typing import Any

from vm.initramfs import BIN
from vm.network import GUEST

from lab.guest import Guest
from lab.host import Host, Process
from peers.host import KEYFILE


class Remote:
    """Loads the module with listen= and a new key. The guest unloads it after the test.

    A command finds the workloads by name, although the module's PATH is fixed.
    """

    def __init__(self, guest: Guest, host: Host, parameters: str = "allow_exec=1") -> None:
        self.host = host
        self.address = GUEST
        self.keyfile = host.folder / "lab.key"
        self.keyfile.touch(0o600)
        self.keyfile.write_text(secrets.token_hex(32) + "\n")
        guest.put(KEYFILE, self.keyfile.read_text())
        guest.run(f"""set -e; chmod 600 {KEYFILE}
            [ -e /usr/local/bin ] || {{ mkdir -p /usr/local; ln -s {BIN} /usr/local/bin; }}
            {guest.insmod_command(f"listen={GUEST} keyfile={KEYFILE} {parameters}")}""")

    def start(self, *args: str | Path, **popen: Any) -> Process:
        return self.host.start("--remote", self.address, "--keyfile", self.keyfile, *args, **popen)

    def run(self, *args: str | Path, status: int | None = 0) -> Process:
        """Run perfnet to its end."""
        return self.start(*args).wait(status)

    def begin(self, *args: str | Path, **popen: Any) -> Process:
        """Start `record` or `trace`, and return once its events run."""
        return self.start(*args, **popen).wait_until_recording()

    def pipe(self, reader: str, *args: str | Path) -> tuple[Process, Process]:
        """begin(), with its stdout piped to a shell command. Returns both ends."""
        far_end = self.host.spawn("sh", "-c", reader, stdin=subprocess.PIPE)
        assert far_end.popen.stdin
        with far_end.popen.stdin as pipe:
            return self.begin(*args, stdout=pipe), far_end
