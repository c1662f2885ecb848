#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: all_headers.sh BUILD
# Builds the module for each kernel series that a Debian release has headers for, and with clang for
# each architecture. Any warning of the compiler's fails.
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

SUITES=(bullseye-security bookworm-security trixie trixie-backports sid)

# series_in SUITE
series_in()
{
	use_suite "$1"
	apt-cache "${APT_OPTS[@]}" pkgnames linux-headers- |
		sed -En 's/^linux-headers-([0-9]+\.[0-9]+)\.[-+0-9deb]*-amd64$/\1/p' | sort -uV
}

declare -A built
for suite in "${SUITES[@]}"; do
	list=$(with_apt series_in "$suite")
	for series in $list; do
		[ -z "${built[$series]:-}" ] || continue
		say "building for Linux $series of $suite"
		"$here/guest_module.sh" --strict "$1" "headers-${suite}_$series"
		built[$series]=yes
	done
done

# These trees have no list of exports, so modpost has much to say.
for arch in x86_64 arm64 arm riscv; do
	say "building for $arch with clang"
	"$here/guest_module.sh" "$1" "clang-$arch" ARCH="$arch" LLVM=1 KCFLAGS=-Werror \
		KBUILD_MODPOST_WARN=1
done
