#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: setup.sh [LIST...]
# Installs the packages that are still missing from the lists in packages/, or from all.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

ELSEWHERE="run this in a container or VM with Debian 12 or 13"

# Guests run this machine's own programs, and are driven from Python 3.11.
check_fit_for_guests()
{
	[[ "$(os_release ID) $(os_release ID_LIKE)" =~ debian|ubuntu ]] ||
		die "guests need Debian or Ubuntu, not $(os_release PRETTY_NAME); $ELSEWHERE"
	[ "$(uname -m)" = x86_64 ] || die "guests need an x86-64 host; $ELSEWHERE on one"
	case $(os_release ID):$(os_release VERSION_ID) in
	debian:[0-9] | debian:1[01] | ubuntu:1[0-9].* | ubuntu:2[0-3].*)
		die "$(os_release PRETTY_NAME) is too old for guests; $ELSEWHERE"
		;;
	esac
}

cd "$here/packages"
lists=("${@/%/.txt}")
[ $# -gt 0 ] || lists=(*.txt)
for list in "${lists[@]}"; do
	[ -e "$list" ] || die "no list named '${list%.txt}'; $here/packages has them"
done
mapfile -t packages < <(grep -hv '^#' "${lists[@]}" | sort -u)

[[ " ${lists[*]} " != *" guests.txt "* ]] || check_fit_for_guests
command -v dpkg-query > /dev/null || die "this is not Debian; install the like of: ${packages[*]}"

missing=()
for package in "${packages[@]}"; do
	# shellcheck disable=SC2016 # dpkg-query expands the field itself
	dpkg-query -W -f '${db:Status-Status}\n' "$package" 2> /dev/null | grep -qx installed ||
		missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600)
if [ "$(id -u)" != 0 ]; then
	command -v sudo > /dev/null || die "packages are missing; as root, install: ${missing[*]}"
	apt=(sudo "${apt[@]}")
fi

say "installing ${missing[*]}"
"${apt[@]}" update
"${apt[@]}" install -y --no-install-recommends "${missing[@]}"
