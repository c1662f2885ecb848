# SPDX-License-Identifier: GPL-2.0
"""What "make test-install" has built. The name keeps this file out of the default suite."""

import pytest

from harness.perf import hottest
from vm.network import DEST
from vm.paths import BUILD, SOURCE

VERSION = (SOURCE / "VERSION").read_text().strip()


@pytest.fixture(params=["deb", "clone"])
def root(request):
    return BUILD / "roots" / request.param


def start_in(root, host, command):
    """Runs with the root's files alone, but for the test's folder as /mnt, which is HOME."""
    return host.spawn("unshare", "--mount", "sh", "-ec", """
        mount --bind . "$0/mnt"; mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"
        exec chroot "$0" env -i -C /mnt HOME=/mnt PATH=/usr/local/bin:/usr/bin:/usr/sbin \\
            sh -c "exec $1" """, root, command)


def test_lintian_finds_no_error(host):
    changes, = (BUILD / "deb").glob("*.changes")
    lintian = host.spawn("lintian", "--allow-root", "--fail-on", "error", changes)
    assert lintian.wait(None, timeout=900).popen.returncode == 0, lintian.stdout


def test_the_package_does_not_enable_its_service():
    root = BUILD / "roots/deb"
    assert (root / "usr/lib/systemd/system/perfnet-receive.service").exists()
    assert not list((root / "etc/systemd").rglob("perfnet*"))


@pytest.mark.kernels("6.1")
def test_the_installed_program_records_through_the_module_that_dkms_built(root, guest, host):
    def output(command):
        return start_in(root, host, command).wait().stdout

    modinfo = f"modinfo -k {guest.read('/proc/sys/kernel/osrelease').strip()} perfnet -F"
    assert output("dkms status").endswith(": installed\n")
    assert output("perfnet --version") == "perfnet " + output(f"{modinfo} version") == \
        f"perfnet {VERSION}\n"
    guest.put("/tmp/perfnet.ko", root / output(f"{modinfo} filename").strip().lstrip("/"))

    receiver = start_in(root, host, "perfnet receive -g")
    receiver.wait_until_listening()
    guest.run(f"insmod /tmp/perfnet.ko {DEST} freq=499 && spin 500 && rmmod perfnet")
    receiver.wait()

    host.env["HOME"] = str(host.folder)
    assert hottest(host.data().samples("spin")) == ("spin_loop", "/guest/bin/spin")
