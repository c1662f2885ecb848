# SPDX-License-Identifier: GPL-2.0
"""What "make test-install" has built. The name keeps this file out of the default suite."""

import subprocess

import pytest

from lab.perf import hottest
from vm.channel import quote
from vm.network import DEST
from vm.paths import BUILD, SOURCE
from vm.wait import wait_until

VERSION = (SOURCE / "VERSION").read_text().strip()
JOURNAL = "journalctl --sync; journalctl -u perfnet-receive"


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


@pytest.mark.kernels("6.1")
@pytest.mark.machine(qemu_args=(
    "-virtfs", f"local,path={BUILD}/roots/deb,mount_tag=root,security_model=none,readonly=on"))
def test_the_service_and_the_examples_work_under_systemd(guest, host):
    """The root's own systemd runs in the guest, which is both target and host."""
    guest.modprobe("9pnet_virtio", "9p", "overlay")
    guest.start("""set -e; mkdir /tmp/lower /tmp/upper /tmp/work /tmp/root; cd /tmp
        exec unshare -mpf sh -ec '
            mount -t 9p -o ro,cache=loose,msize=512000 root lower
            mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work root root
            cd root; mount --move . /
            container=test exec chroot . /lib/systemd/systemd --show-status=no \
                --unit=basic.target'""")
    # Its short-lived children have the same name, and later pids.
    init = min(wait_until(lambda: guest.run("pidof systemd", check=False).stdout, "systemd",
                          interval=1).split(), key=int)

    def run(script, check=True):
        return guest.run(f"nsenter -t {init} -m -p -r -w /usr/bin/env PATH=/usr/bin:/usr/sbin "
                         f"/bin/sh -ec {quote(script)}", check, timeout=600)

    wait_until(lambda: not run("systemctl is-active basic.target", check=False).status,
               "the boot", timeout=600, interval=3)
    # In a container systemd leaves this to the manager, and credentials need it.
    run("mount --make-rshared /")
    run("""cd /usr/share/doc/perfnet/examples
        groupadd --system perfnet; cp 70-perfnet.rules /etc/udev/rules.d; udevadm control --reload
        cp perfnet.conf /etc/modprobe.d; perfnet keygen /etc/perfnet/key
        echo 'PERFNET_OPTIONS="--listen 127.0.0.1:9000 -F 199 -g"' > /etc/default/perfnet
        systemctl enable --now perfnet-receive""")
    assert run("""modprobe perfnet; udevadm settle; stat -c '%G %a' /dev/perfnet
        """).stdout == "perfnet 620\n"

    guest.set_parameter("dest", "127.0.0.1:9000")
    assert wait_until(lambda: guest.status().get("state") == "recording" or
                      run("systemctl is-active perfnet-receive", check=False).status,
                      "the recording", interval=1) is True, run(JOURNAL).stdout
    guest.run("spin 1000")
    log = run(f"""systemctl stop perfnet-receive; {JOURNAL}
        systemctl show -p Result perfnet-receive""").stdout
    assert log.endswith("Result=success\n") and "perfnet: " in log, log

    guest.run(f"tar -C /proc/{init}/root/var/lib/private/perfnet -cf /tmp/state.tar .")
    guest.run(f"kill -KILL {init}")
    subprocess.run(["tar", "-C", host.folder, "-x", "--no-same-owner"],
                   input=guest.get("/tmp/state.tar"), check=True)
    host.env["HOME"] = str(host.folder)
    data = host.data(next(host.folder.glob("*.data")).name)
    assert ["spin_loop", "spin_outer", "main"] in [stack[:3] for stack in data.stacks("spin")]
