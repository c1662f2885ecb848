#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: nettle.sh ARCH
# Unpacks Debian's nettle for another architecture into the cache, and prints the NETTLE= for it.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

[ $# = 1 ] || die "give a Debian architecture, such as arm64"
dir=$CACHE/nettle/$1

# Debian 12's links with every newer glibc.
fetch()
{
	use_suite bookworm "$1"
	unpack "$dir" nettle-dev
}

cached "$dir" bookworm with_apt fetch "$1"
echo "$dir/usr"
