# SPDX-License-Identifier: GPL-2.0
"""make, make install and make uninstall. "make test-install" goes on from here, in clean roots."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.install import PREFIX, UNIT, install, make
from vm import build
from vm.kernel import get_kernel
from vm.paths import BUILD, SOURCE

VERSION = (SOURCE / "VERSION").read_text().strip()


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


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
    install(tmp_path)
    own = f"{PREFIX}/include/perfnet/own.h"
    (tmp_path / own).touch()
    make("uninstall", f"DESTDIR={tmp_path}", f"PREFIX=/{PREFIX}")
    assert files_in(tmp_path) == {own}
    assert list(tmp_path.rglob("*perfnet*")) == [(tmp_path / own).parent]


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


def test_the_hosts_list_has_every_library_that_make_asks_for(host):
    wanted = make("--eval", "show: ; @echo $(HOST_PACKAGES) libdebuginfod", "show").split()
    files = host.spawn("pkg-config", "--path", *wanted).wait().stdout.split()
    owners = host.spawn("dpkg-query", "--search", *files).wait().stdout
    listed = (SOURCE / "scripts/packages/host.txt").read_text().splitlines()
    # Newer releases have split GLib's in two.
    packages = re.findall(r"^[^:]+", owners.replace("libgio-", "libglib"), re.M)
    assert len(packages) == len(wanted) and set(packages) <= set(listed)


@pytest.mark.parametrize("target", ["userspace", "mini"])
def test_a_packager_can_build_without_werror(target):
    def plan(*variables):
        return make("--dry-run", "--always-make", target, *variables)

    assert " -Werror " in plan()
    assert " -Wextra " in plan("WERROR=") and "-Werror" not in plan("WERROR=")
