# SPDX-License-Identifier: GPL-2.0
"""perfnet-vm, which runs one perfnet command against a user's kernel in QEMU.

It is an ssh start with no ssh. perfnet is given login.py as its ssh client, and relay.py carries
that login's shell and tunnel over virtio ports. So the guest needs no network, nothing listens on
any address, and the module, the mini recorder and the command are handled as for any target.
"""


class Failure(Exception):
    """The message names the cause and the remedy."""
