# SPDX-License-Identifier: GPL-2.0
"""The set-up on machines that are not this one."""

import pytest

from harness.messages import sentence
from vm.capacity import guests_for, kvm_works
from vm.paths import SOURCE

DEBIAN = 'ID=debian\nVERSION_ID="13"\nVERSION_CODENAME=trixie\n'
UBUNTU = 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\nVERSION_CODENAME=noble\n'
OWN_SOURCES = """#!/bin/sh
    for release in trixie noble; do
        echo "$release http://own.invalid/$release/"
        echo "$release-security http://own.invalid/$release-fixes/"
    done"""


@pytest.fixture
def run_on(host):
    """Runs a line of bash where these are os-release, debootstrap and apt's sources."""
    def run(release, line, status=0, debootstrap='DEF_MIRROR="http://known.invalid/debian"\n'):
        for name, text in (("release", release), ("debootstrap", debootstrap),
                           ("apt-get", OWN_SOURCES)):
            (host.folder / name).write_text(text)
            (host.folder / name).chmod(0o755)
        return host.spawn("unshare", "--mount", "bash", "-ec", f"""
            mount --bind release /etc/os-release; mount --bind debootstrap /usr/sbin/debootstrap
            PATH=$PWD:$PATH; cd "$0"; {line}""", SOURCE / "scripts").wait(status)

    return run


MIRRORS = ". ./common.sh; mirror_for bookworm; mirror_for bookworm-security"


@pytest.mark.parametrize("release, setting, mirrors", [
    (DEBIAN, "", "own.invalid/trixie own.invalid/trixie-fixes"),
    (UBUNTU, "", "known.invalid/debian known.invalid/debian-security"),
    (DEBIAN.replace("trixie", "forky"), "", "known.invalid/debian known.invalid/debian-security"),
    (DEBIAN, "http://mine.invalid/d/", "mine.invalid/d mine.invalid/d-security"),
], ids=["debian", "ubuntu", "no-source", "chosen"])
def test_only_debians_mirrors_are_asked_for_its_packages(host, run_on, release, setting, mirrors):
    host.env["PERFNET_MIRROR"] = setting
    assert run_on(release, MIRRORS).stdout.replace("http://", "").split() == mirrors.split()


def test_with_no_mirror_it_says_how_to_name_one(run_on):
    assert "set PERFNET_MIRROR" in sentence(run_on(UBUNTU, MIRRORS, status=1, debootstrap=""))


@pytest.mark.parametrize("release", [
    'ID=fedora\nPRETTY_NAME="Some Name"\n',
    'ID=debian\nVERSION_ID="11"\nPRETTY_NAME="Some Name"\n',
    'ID=ubuntu\nVERSION_ID="22.04"\nPRETTY_NAME="Some Name"\n',
], ids=["fedora", "debian-11", "ubuntu-22.04"])
def test_an_unfit_host_gets_one_sentence_and_a_way_forward(run_on, release):
    said = sentence(run_on(release, "./setup.sh host guests", status=1))
    assert "Some Name" in said and "container or VM with Debian 12 or 13" in said


@pytest.mark.parametrize("cores, gigabytes, guests", [
    (2, 24, 2), (16, 64, 16), (16, 8, 4), (1, 1, 1),
])
def test_as_many_guests_as_there_are_cores_and_memory_for(cores, gigabytes, guests):
    assert guests_for(cores, gigabytes << 30) == guests


@pytest.mark.parametrize("flags, device, setting, works", [
    ("fpu vmx sse", "/dev/null", "", True),
    ("fpu svm", "/dev/null", "", True),
    ("fpu svm", "/dev/null", "0", False),
    ("fpu svm", "/dev/null/absent", "", False),
    ("fpu svm_lock hypervisor", "/dev/null", "", False),
])
def test_kvm_needs_its_device_and_hardware(tmp_path, monkeypatch, flags, device, setting, works):
    (tmp_path / "cpuinfo").write_text(f"processor\t: 0\nflags\t\t: {flags}\n")
    monkeypatch.setenv("PERFNET_KVM", setting)
    assert kvm_works(device, tmp_path / "cpuinfo") == works
