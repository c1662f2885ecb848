# SPDX-License-Identifier: GPL-2.0
"""make, make install and make uninstall. "make test-install" goes on from here, in clean roots."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from vm import build
from vm.kernel import get_kernel
from vm.paths import BUILD, SOURCE

VERSION = (SOURCE / "VERSION").read_text().strip()
PREFIX = "opt/my tools"
UNIT = "lib/systemd/system/perfnet-receive.service"


def make(*args):
    build.make_target("mini")
    return build.make("userspace", "-C", str(SOURCE), f"BUILD={os.environ.get('BUILD', 'build')}",
                      *args)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dest dir")
    make("install", f"DESTDIR={folder}", f"PREFIX=/{PREFIX}")
    return folder / PREFIX


def test_install_lays_down_everything(installed, host):
    assert files_in(installed) >= {
        "bin/perfnet", "lib/perfnet/perfnet-mini-x86_64",
        "include/perfnet/marker.h", "include/perfnet/perf_printf.h",
        "share/man/man1/perfnet.1", "share/man/man3/perf_printf.3", "share/man/man4/perfnet.4",
        "share/bash-completion/completions/perfnet", "share/doc/perfnet/examples/perfnet.conf",
        "share/doc/perfnet/examples/70-perfnet.rules", f"src/perfnet-{VERSION}/Kbuild", UNIT}
    assert host.spawn(installed / "bin/perfnet", "--version").wait().stdout == \
        f"perfnet {VERSION}\n"
    assert f'PACKAGE_VERSION="{VERSION}"' in \
        (installed / f"src/perfnet-{VERSION}/dkms.conf").read_text()
    assert (SOURCE / "debian/changelog").read_text().startswith(f"perfnet ({VERSION}) ")


def test_the_installed_header_needs_no_other(installed, tmp_path):
    subprocess.run(["cc", "-I", installed / "include", "-xc", "-", "-o", tmp_path / "marks"],
                   input=b'#include <perfnet/perf_printf.h>\nint main() { perf_printf("x"); }',
                   check=True)


def test_uninstall_removes_that_and_nothing_else(tmp_path):
    where = f"DESTDIR={tmp_path}", f"PREFIX=/{PREFIX}"
    make("install", *where)
    own = f"{PREFIX}/include/perfnet/own.h"
    (tmp_path / own).touch()
    make("uninstall", *where)
    assert files_in(tmp_path) == {own}
    assert list(tmp_path.rglob("*perfnet*")) == [(tmp_path / own).parent]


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


def test_make_builds_what_it_can_and_says_how_to_get_the_rest(tmp_path):
    said = make(f"KDIR={tmp_path}/absent")
    assert "Not built: perfnet.ko" in said and "make module KDIR=" in said
    assert "Not built: perfnet," not in said
    with pytest.raises(build.BuildError, match="Not built: perfnet, .* scripts/setup.sh host"):
        make(f"KDIR={tmp_path}/absent", "PKG_CONFIG=false")


def test_each_kernel_gets_a_folder_of_its_own_for_objects():
    plans = [make("--dry-run", "module-objects", "MAKE=echo", *get_kernel(name).make_variables)
             for name in ("6.12", "arm64")]
    folders = {Path(re.search(r" M=(\S+)", plan)[1]) for plan in plans}
    assert len(folders) == 2 and all(folder.is_relative_to(BUILD) for folder in folders)
