# SPDX-License-Identifier: GPL-2.0
"""A real target, reached as root through the user's own ssh."""

import shlex
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from vm import build
from vm.channel import Result
from vm.paths import BUILD
from vm.wait import TIMEOUT, wait_until

from .rig import BenchError, Rig


class SshJob:
    """sshd gives each command a process group of its own, whose number is printed first."""

    def __init__(self, target: "SshTarget", command: str, stdin: bytes = b"") -> None:
        self._target = target
        self._command = command
        self._stdout, self._stderr = tempfile.NamedTemporaryFile(), tempfile.NamedTemporaryFile()
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            line = f"exec sh -c {shlex.quote(f'echo $$; {target.prelude}{command}')}"
            self._ssh = subprocess.Popen([*target.ssh, line], stdin=source, stdout=self._stdout,
                                         stderr=self._stderr)

    def _printed(self) -> str:
        return Path(self._stdout.name).read_text(errors="replace")

    @property
    def pid(self) -> int:
        return int(self.wait_for_output("\n").split()[0])

    def wait_for_output(self, text: str) -> str:
        wait_until(lambda: text in self._printed() or self._ssh.poll() is not None, repr(text))
        if text not in self._printed():
            raise BenchError(f"'{self._command}' ended without {text!r}:\n{self.wait().stderr}")
        return self._printed()

    def wait(self, check: bool = True) -> Result:
        result = Result(self._ssh.wait(TIMEOUT), self._printed().partition("\n")[2],
                        Path(self._stderr.name).read_text(errors="replace"))
        if check and result.status:
            raise BenchError(f"'{self._command}' exited {result.status}:\n{result.stderr}")
        return result

    def signal(self, name: str) -> None:
        self._target.run(f"kill -{name} -{self.pid}", check=False)

    def kill(self) -> Result:
        self.signal("KILL")
        return self.wait(check=False)


class SshTarget:
    def __init__(self, ssh: list[str]) -> None:
        self.ssh = ssh
        self.prelude = ""

    def start(self, command: str) -> SshJob:
        return SshJob(self, command)

    def run(self, command: str, check: bool = True) -> Result:
        return self.start(command).wait(check)

    def put(self, path: str, content: bytes) -> None:
        SshJob(self, f"umask 077; cat > {path} && chmod +x {path}", content).wait()

    def read(self, path: str) -> str:
        return self.run(f"cat {path}").stdout


def cross_compile(prefix: str) -> list[Path]:
    """The loads for another architecture."""
    folder = BUILD / "cross" / Path(prefix).name
    with build.locked("bench-cross"):
        build.make_here(f"BUILD={folder}", f"CC={prefix}gcc", "bench-workloads")
    return list((folder / "bench").iterdir())


@contextmanager
def real_rig(ssh: list[str], module: Path, programs: list[Path], folder: Path) -> Iterator[Rig]:
    """`ssh` ends with the target's name. The target is left as it was found."""
    target = SshTarget(ssh)
    user, host, _, address, _ = target.run("id -u; echo $SSH_CONNECTION").stdout.split()
    if user != "0" or ":" in address:
        raise BenchError("the benchmark must reach its target as root, and by IPv4")
    if not target.run("test -d /sys/module/perfnet", check=False).status:
        raise BenchError("the target has perfnet loaded; unload it, since each run loads its own")

    # /dev/shm is a tmpfs, but may not let programs run.
    tools, scratch = target.run("""set -e; mktemp -d /tmp/perfnet-bench.XXXXXX
        mktemp -d /dev/shm/perfnet-bench.XXXXXX""").stdout.split()
    try:
        for file in programs:
            target.put(f"{tools}/{file.name}", file.read_bytes())
        target.put(f"{tools}/perfnet.ko", module.read_bytes())
        target.prelude = f"export PATH={tools}:$PATH:/usr/sbin:/sbin; "
        yield Rig(target, f"{tools}/perfnet.ko", folder, folder, lambda: ssh, target.prelude,
                  scratch=scratch, address=address, host=host)
    finally:
        target.run(f"rm -r {tools} {scratch}")
