#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: nettle.sh ARCH
# Unpacks Debian's nettle for another architecture into the cache, and prints the NETTLE= for it.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

[ $# = 1 ] || die "give a Debian architecture, such as arm64"
arch=$(debian_arch "$1")
dir=$CACHE/nettle/$arch

# An older release's links with every newer glibc.
fetch()
{
	use_suite "$(suite_with "$1")" "$1"
	unpack "$dir" nettle-dev
}

cached "$dir" bookworm with_apt fetch "$arch"
echo "$dir/usr"
