# SPDX-License-Identifier: GPL-2.0
"""A private network namespace with a tap that leads to the guest."""

import ctypes
import functools
import os
import subprocess
from pathlib import Path

HOST = "192.0.2.1"
HOST6 = "2001:db8::1"
GUEST = "192.0.2.2"
GUEST6 = "2001:db8::2"
TAP = "tap0"
PORT = 7373
DEST = f"dest={HOST}:{PORT}"

TCP_LISTEN = "0A"
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000


def unshare(flags: int) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(flags):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace; try as root")


@functools.cache
def enter_private_network() -> None:
    """Move this thread there. Unless it is root's, it must be the only one."""
    uid, gid = os.geteuid(), os.getegid()
    if uid:
        unshare(CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {uid} 1")
        Path("/proc/self/gid_map").write_text(f"0 {gid} 1")
    unshare(CLONE_NEWNET)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    subprocess.run(["ip", "-batch", "-"], check=True, text=True, input=f"""
        link set lo up
        tuntap add {TAP} mode tap vnet_hdr
        address add {HOST}/24 dev {TAP}
        address add {HOST6}/64 dev {TAP} nodad
        link set {TAP} up
    """)


def listening(port: int) -> bool:
    """Whether a socket listens there. Unlike a trial connection, this disturbs nobody."""
    rows = (line.split() for table in ("tcp", "tcp6")
            for line in Path("/proc/thread-self/net", table).read_text().splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == TCP_LISTEN for row in rows)
