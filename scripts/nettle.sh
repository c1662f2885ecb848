#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: nettle.sh ARCH
# Unpacks Debian's nettle for another architecture into the cache, and prints the NETTLE= for it.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

[ $# = 1 ] || die "give a Debian architecture, such as arm64"
dir=$CACHE/nettle/$1

if [ ! -e "$dir/done" ]; then
	use_suite "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$1"
	unpack "$dir" nettle-dev
	touch "$dir/done"
fi
echo "$dir/usr"
