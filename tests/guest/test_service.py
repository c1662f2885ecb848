# SPDX-License-Identifier: GPL-2.0
"""The installed service and the example files. check_roots.py runs them under systemd."""

import re
import shlex

from harness.install import PREFIX, UNIT


def test_the_service_records_a_target_set_up_as_in_the_example(installed, guest, host):
    host.run("keygen", "key")
    guest.put("/etc/perfnet/key", host.folder / "key")
    guest.defer("rm -r /etc/perfnet")

    line = re.search("^ExecStart=(.*)", (installed / UNIT).read_text(), re.M)[1]
    program, *args = shlex.split(re.sub(r"\$\w+", "", re.sub("%[Sd]", ".", line)))
    assert program == f"/{PREFIX}/bin/perfnet"
    service = host.spawn(installed / "bin/perfnet", *args)
    service.wait_until_listening()

    example = (installed / "share/doc/perfnet/examples/perfnet.conf").read_text()
    answering, calling = re.findall("^#?options perfnet (.*)", example, re.M)
    guest.insmod(calling)
    guest.run("spin 300")
    guest.rmmod()
    service.popen.terminate()
    service.wait()
    file, = (host.folder / "perfnet").rglob("*.data")
    assert "spin_loop" in host.data(str(file)).report()

    guest.insmod(answering)
    assert guest.status()["key"] == "set"
