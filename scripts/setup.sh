#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: setup.sh [LIST...]
# Installs the Debian packages that are still missing from the lists in packages/, or from all.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

cd "$here/packages"
lists=("${@/%/.txt}")
[ $# -gt 0 ] || lists=(*.txt)
mapfile -t packages < <(grep -hv '^#' "${lists[@]}")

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
