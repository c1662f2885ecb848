#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Installs whichever Debian packages the build, the tests and the linters still lack.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

packages=(
	# The host program
	build-essential pkgconf libglib2.0-dev libelf-dev libtraceevent-dev libssl-dev
	libdebuginfod-dev
	# Guest kernels
	bc bison flex kmod perl xz-utils debian-archive-keyring
	# Guests and their workloads
	qemu-system-x86 busybox-static iproute2 util-linux gcc-multilib zlib1g-dev
	# Tests, and the readers that judge a recording
	python3-pytest linux-perf hotspot
	# The benchmark's peers
	netcat-openbsd
	# Linters
	clang-tidy flake8 mypy shellcheck sparse
)

command -v dpkg-query > /dev/null || die "this is not Debian; install the like of: ${packages[*]}"

missing=()
for package in "${packages[@]}"; do
	# shellcheck disable=SC2016 # dpkg-query expands the field itself
	dpkg-query -W -f '${db:Status-Status}\n' "$package" 2> /dev/null | grep -qx installed ||
		missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600)
[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")

say "installing ${missing[*]}"
"${apt[@]}" update
"${apt[@]}" install -y --no-install-recommends "${missing[@]}"
