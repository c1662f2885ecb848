#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: clean_root.sh deb ROOT FOLDER | clone ROOT REPOSITORY
# Makes a new Debian 12 in ROOT, and installs perfnet there as docs/install.md says: from the
# packages in FOLDER, or from a clone of REPOSITORY's HEAD. DKMS builds for the 6.1 guest.
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

[ "$(id -u)" = 0 ] || die "making a root needs root"
root=$2
FROM=$(realpath "$3")
RELEASE=$(basename "$(realpath "$CACHE/kernels/6.1/modules")")
export FROM RELEASE
unset MAKEFLAGS MAKELEVEL MFLAGS BUILD DESTDIR PREFIX

# shellcheck disable=SC2016 # mmdebstrap runs each hook with the root as $1
case $1 in
deb)
	options=(--include='systemd udev'
		 --customize-hook='cp "$FROM"/perfnet_*.deb "$FROM"/perfnet-dkms_*.deb "$1/tmp"'
		 --customize-hook='APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install -y \
			-o DPkg::Chroot-Directory="$1" "$1"/tmp/*.deb')
	;;
clone)
	options=(--include="dkms $(grep -hv '^#' "$here"/packages/host.txt | xargs)"
		 --customize-hook='git clone -q "file://$FROM" "$1/tmp/perfnet"'
		 --customize-hook='chroot "$1" sh -ec "
			make -s -C /tmp/perfnet -j$(nproc) install
			dkms install /usr/local/src/perfnet-* -k $RELEASE"')
	;;
*)
	die "no way to install named '$1'"
	;;
esac

rm -rf --one-file-system "$root"
mkdir -p "$root"
mmdebstrap --variant=apt --format=directory --include="linux-headers-$RELEASE" "${options[@]}" \
	bookworm "$root" "$(source_line bookworm)" "$(source_line bookworm-security)"
