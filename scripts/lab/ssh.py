# SPDX-License-Identifier: GPL-2.0
"""Real ssh servers and sudo in a guest, and `perfnet --remote USER@HOST` against them."""

import functools
import io
import subprocess
import tarfile
from pathlib import Path
from typing import Any

from vm import tools
from vm.initramfs import LIB, find_program, libraries_of
from vm.network import GUEST
from vm.wait import wait_until

from .guest import Guest
from .host import Host, Process
from .programs import foreign_libraries

SERVERS = "ssh-servers"
PORTS = {"openssh": 22, "dropbear": 222}
PASSWORD = "only for a test"
# What sudo lets each user do.
USERS = {"user": "NOPASSWD: ALL", "asked": "ALL", "plain": None}

PROGRAMS = ("usr/sbin/sshd", "usr/sbin/dropbear", "usr/bin/sudo", "usr/libexec/sudo/sudoers.so",
            "usr/libexec/sudo/libsudo_util.so.0")
PAM = Path("lib/x86_64-linux-gnu/security/pam_unix.so")

SET_UP = f"""set -e; cd /etc
    echo 'root:x:0:0::/root:/bin/sh\nsshd:x:99:99::/:/bin/false' > passwd
    echo root:x:0: > group
    echo '127.0.0.1 guest' > hosts
    echo 'Defaults !fqdn, !syslog, timestamp_timeout=0
Defaults:plain !authenticate' > sudoers
    echo 'auth required {LIB}/{PAM.name} nodelay
          account required {LIB}/{PAM.name}
          session required {LIB}/{PAM.name}' > pam.d/sudo
    hash=$(mkpasswd -m md5 '{PASSWORD}') id=1000
    add() {{
        echo "$1:$hash:$((++id)):$id::/home/$1:/bin/sh" >> passwd
        [ -z "$2" ] || echo "$1 ALL=(ALL) $2" >> sudoers
        mkdir /home/$1; cp -r /root/.ssh /home/$1
    }}
    {"; ".join(f"add {name} '{rule or ''}'" for name, rule in USERS.items())}
"""
UNDO = "cd /etc; rm -rf passwd group hosts sudoers /home/* /root/.ssh /lib/modules /usr/bin/sh"

# Listeners, modules, files and processes, less the kernel's threads and this very job.
STATE = r"""
    netstat -ltn 2> /dev/null | awk '{print $4}'; cut -d' ' -f1 /proc/modules
    find /tmp /run /dev/shm /var/tmp /root -name 'perfnet*' 2> /dev/null
    ps -o pgid,comm | awk "\$1 > 1 && \$1 != $$ || /perfnet-/ {print \$2}"
"""


@functools.cache
def archive(machine: str) -> bytes:
    """The servers, sudo and their libraries, as a tar file. A board gets only dropbear."""
    if machine == "x86_64":
        root = tools.root(SERVERS)
        files = {f"/{name}": root / name for name in PROGRAMS} | {f"{LIB}/{PAM.name}": root / PAM}
        files |= libraries_of(list(files.values()), root)
    else:
        root = tools.root(f"dropbear-{machine}")
        files = {"/usr/sbin/dropbear": root / "usr/sbin/dropbear"} | foreign_libraries(root)
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path, source in files.items():
            entry = tarfile.TarInfo(path[1:])
            entry.size = source.stat().st_size
            entry.mode = 0o4755 if source.name == "sudo" else 0o755
            tar.addfile(entry, io.BytesIO(source.read_bytes()))
    return data.getvalue()


class Ssh:
    """The host's `ssh` knows the guest as "openssh" and "dropbear"; serve() starts either."""

    def __init__(self, guest: Guest, host: Host) -> None:
        self.guest = guest
        self.host = host
        self.module = guest.kernel.module
        self.log = host.folder / "ssh.log"
        self._found: list[str] = []
        self._set_up_client()

        if guest.run("[ -e /usr/sbin/dropbear ]", check=False).status:
            guest.put("/tmp/servers.tar", archive(guest.kernel.userland))
            guest.run("tar -C / -xf /tmp/servers.tar && mkdir -p /etc/pam.d /home /run/sshd")
        guest.defer(UNDO)
        guest.put("/root/.ssh/authorized_keys", self.host.folder / "id.pub")
        guest.put("/tmp/host_key", self.host.folder / "id")
        guest.run(SET_UP + "chmod 600 /tmp/host_key")

    def _set_up_client(self) -> None:
        folder = self.host.folder
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "id"],
                       check=True)
        aliases = "".join(f"Host {name}\nHostName {GUEST}\nPort {port}\n"
                          for name, port in PORTS.items())
        # The default key exchange takes seconds under emulation.
        (folder / "config").write_text(f"""IdentityFile {folder}/id
            BatchMode yes
            StrictHostKeyChecking no
            UserKnownHostsFile /dev/null
            KexAlgorithms curve25519-sha256
            LogLevel ERROR
            {aliases}""")
        client = folder / "bin/ssh"
        client.parent.mkdir()
        client.write_text(f"""#!/bin/sh
            echo $$ >> '{folder}/clients'
            exec {find_program("ssh")} -F '{folder}/config' "$@"\n""")
        client.chmod(0o755)
        self.host.env["PATH"] = f"{client.parent}:{self.host.env['PATH']}"

    def serve(self, server: str = "openssh", options: str = "") -> None:
        if server == "openssh":
            command = "/usr/sbin/sshd -De -f /dev/null -h /tmp/host_key -o StrictModes=no"
        else:
            command = "/usr/sbin/dropbear -FE -r /tmp/dropbear_key"
            key = self.host.folder / "dropbear_key"
            subprocess.run([tools.launcher(SERVERS, "dropbearconvert"), "openssh", "dropbear",
                            self.host.folder / "id", key], check=True, capture_output=True)
            self.guest.put("/tmp/dropbear_key", key)
        self.guest.start(f"exec {command} -p {PORTS[server]} {options}")
        # A server opens these one after the other, and the state to note is that after the last.
        ports = {f"0.0.0.0:{PORTS[server]}", f":::{PORTS[server]}"}
        wait_until(lambda: ports <= set(self.state()), server)
        self.note_state()

    def use_shell(self, name: str) -> None:
        """Make one of the host's shells root's login shell, and the `sh` on its PATH."""
        path = self.guest.install_program(find_program(name))
        self.guest.run(f"ln -s {path} /usr/bin/sh; sed -i '1s,/bin/sh,/usr/bin/sh,' /etc/passwd")

    def install_for_modprobe(self) -> None:
        self.guest.run(f"""set -e; mkdir -p /lib/modules/$(uname -r); cd /lib/modules/*
            ln {self.guest.install_recorder()} .; echo perfnet.ko: > modules.dep""")

    def clients(self) -> list[int]:
        """The pid of each ssh that has been run."""
        return list(map(int, (self.host.folder / "clients").read_text().split()))

    def state(self) -> list[str]:
        return sorted(self.guest.run(STATE).stdout.split())

    def note_state(self) -> None:
        self._found = self.state()

    def check_as_found(self) -> None:
        """Waits, since a server's own processes take a moment to go."""
        try:
            wait_until(lambda: self.state() == self._found, "the clean-up", interval=0.1)
        except TimeoutError:
            assert self.state() == self._found

    def start(self, login: str, *args: str | Path, **popen: Any) -> Process:
        """In a session of its own, so that the terminal of whoever runs the tests is not asked."""
        return self.host.start("--remote", login, *args, start_new_session=True, **popen)

    def run(self, login: str, *args: str | Path, status: int | None = 0, **popen: Any) -> Process:
        return self.start(login, *args, **popen).wait(status)
