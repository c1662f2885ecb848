# SPDX-License-Identifier: GPL-2.0
"""--remote USER@HOST, as far as it goes with no server."""

import os
import resource
import signal

import pytest

from harness.messages import sentence
from vm.wait import wait_until


@pytest.mark.parametrize("line, status, words", [
    ("--remote=-oProxyCommand=x@h", 2, "is not a login"),
    ("--remote u@-h", 2, "is not a login"),
    ("--remote u@h:port", 2, "is not a login"),
    ("--remote h --tunnel", 2, "give --remote USER@HOST"),
    ("--remote u@h --ssh '", 2, "close its quotes"),
    ("--remote u@h --ssh false --module nosuch", 1, "cannot read --module nosuch"),
    ("--remote u@h --ssh nosuch", 1, "name a client with --ssh"),
    ("--remote u@h --ssh false", 1, "cannot log in to u@h"),
])
def test_refused_before_any_login(host, line, status, words):
    assert words in sentence(host.run(*line.split(), "status", status=status))


def test_a_thread_that_cannot_start_is_explained(host):
    def no_room_for_a_stack():
        for limit in (resource.RLIMIT_STACK, resource.RLIMIT_AS):
            resource.setrlimit(limit, (1 << 30, 1 << 30))

    host.sanitized = False
    run = host.start("--remote", "u@h", "--ssh", "false", "status", preexec_fn=no_room_for_a_stack)
    assert "raise the limit on tasks or memory" in sentence(run.wait(1))


def test_ctrl_c_ends_a_login_that_hangs(host):
    run = host.start("--remote", "u@h", "--ssh", "sh -c 'echo $$ > pid; exec sleep 600'", "status")
    pid = wait_until(lambda: (host.folder / "pid").exists() and (host.folder / "pid").read_text(),
                     "the client")
    run.signal(signal.SIGINT)
    assert sentence(run.wait(1)) == "perfnet: interrupted\n"
    assert not os.path.exists(f"/proc/{int(pid)}")
