#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: kernels.sh NAME...
# Puts guest kernels into the cache. Each folder gets vmlinuz, build/ (a KDIR) and,
# for Debian's own kernels, modules/. One for arm64 also gets a busybox.
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

# debian_kernel DIR VERSION FLAVOUR
debian_kernel()
{
	local dir=$1 arch=${3%%-*} image release depends headers common kbuild

	use_suite bookworm-security "$arch"
	image=$(newest_package "^linux-image-${2/./\\.}\.[0-9][-+0-9deb]*-$3$")
	release=${image#linux-image-}
	depends=$(apt-cache "${APT_OPTS[@]}" depends "linux-headers-$release")
	common=$(grep -oE 'linux-headers-[^ ]*-common' <<< "$depends")
	kbuild=$(grep -oE 'linux-kbuild-[^ ]*' <<< "$depends")
	say "downloading Linux $release"
	unpack "$dir/root" "$image" "linux-headers-$release" "$common"

	if [ "$arch" != amd64 ]; then
		use_suite bookworm "$arch"
		unpack "$dir/root" busybox-static
		ln -s root/bin/busybox "$dir/busybox"
		# Kbuild's helper programs run here, not on the guest.
		use_suite bookworm-security
	fi
	unpack "$dir/root" "$kbuild"

	headers=$dir/root/usr/src/linux-headers-$release
	echo "include $dir/root/usr/src/$common/Makefile" > "$headers/Makefile"
	# With no vmlinux there is no BTF to build on, only a warning about it.
	sed -i '/CONFIG_DEBUG_INFO_BTF_MODULES/d' "$headers/include/config/auto.conf"
	ln -s "$headers" "$dir/build"
	ln -s "root/boot/vmlinuz-$release" "$dir/vmlinuz"
	ln -s "$(find "$dir/root" -type d -path "*/modules/$release")" "$dir/modules"
}

check_config()
{
	local missing

	missing=$(grep -E '^CONFIG_.*=[^n]' "$1" | grep -vxFf .config || true)
	[ -z "$missing" ] || die "this kernel does not take: $missing"
}

# Not awk: mawk holds its input back until a buffer is full.
show_progress()
{
	local line steps=0

	while read -r line; do
		((++steps % 100)) || echo "    $steps steps: $line" >&2
	done
}

# Prints the path of Debian's newest source archive, which is downloaded once.
source_archive()
{
	local source

	use_suite trixie-backports
	source=$(newest_package '^linux-source-[0-9.]+$')
	if [ ! -e "$CACHE/$source.tar.xz" ]; then
		say "downloading $source"
		unpack "$1/root" "$source"
		rm -f "$CACHE"/linux-source-*.tar.xz
		mv "$1/root/usr/src/$source.tar.xz" "$CACHE"
		rm -r "$1/root"
	fi
	echo "$CACHE/$source.tar.xz"
}

# own_kernel DIR CONFIG CPU-MINUTES
own_kernel()
{
	local dir=$1 config=$2 archive

	archive=$(source_archive "$dir")
	mkdir -p "$dir/build"
	tar -C "$dir/build" --strip-components=1 -xf "$archive"

	say "building ${archive##*/} with ${config##*/}: about $3 CPU-minutes, once"
	(
		cd "$dir/build"
		make -s tinyconfig > /dev/null
		scripts/kconfig/merge_config.sh -m .config "$config" > /dev/null
		make -s olddefconfig
		check_config "$config"
		make -j"$(nproc)" bzImage modules | show_progress
	)
	ln -s build/arch/x86/boot/bzImage "$dir/vmlinuz"
}

# A make that calls this script must not pass its variables to the kernel's.
unset MAKEFLAGS MAKELEVEL MFLAGS
mkdir -p "$CACHE/kernels"

for name in "$@"; do
	dir=$CACHE/kernels/$name
	config=$here/$name.config
	recipe=1
	[ ! -e "$config" ] || recipe=$(grep ^CONFIG_ "$config" | sort | sha256sum)
	exec 9> "$dir.lock"
	flock 9
	[ "$(cat "$dir/done" 2> /dev/null)" != "$recipe" ] || continue

	rm -rf "$dir"
	case $name in
	6.1 | 6.12) debian_kernel "$dir" "$name" amd64 ;;
	arm64) debian_kernel "$dir" 6.1 arm64 ;;
	arm64-16k) debian_kernel "$dir" 6.12 arm64-16k ;;
	debug) own_kernel "$dir" "$config" 20 ;;
	small) own_kernel "$dir" "$config" 5 ;;
	*) die "no kernel named '$name'; docs/testing.md lists them" ;;
	esac
	echo "$recipe" > "$dir/done"
done
