# SPDX-License-Identifier: GPL-2.0
"""What perfnet runs in the place of ssh: login.py SOCKET SSH-ARGUMENT...

It hands its arguments and its three descriptors to relay.py, and ends when that hangs up.
"""

import json
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as relay:
        relay.connect(sys.argv[1])
        socket.send_fds(relay, [json.dumps(sys.argv[2:]).encode()], [0, 1, 2])
        relay.recv(1)
