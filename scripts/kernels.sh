#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: kernels.sh NAME...
# Puts guest kernels (6.1, 6.12, debug) into the cache. Each folder gets
# vmlinuz, build/ (a KDIR) and, for Debian's own kernels, modules/.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

debian_kernel()
{
	local dir=$2 image release depends headers common

	use_suite bookworm-security
	image=$(newest_package "^linux-image-${1/./\\.}\.[0-9][-+0-9deb]*-amd64$")
	release=${image#linux-image-}
	mapfile -t depends < <(apt-cache "${APT_OPTS[@]}" depends "linux-headers-$release" |
		grep -oE 'linux-(headers-[^ ]*-common|kbuild-[^ ]*)')
	say "downloading Linux $release"
	unpack "$dir/root" "$image" "linux-headers-$release" "${depends[@]}"

	headers=$dir/root/usr/src/linux-headers-$release
	common=$(echo "$dir"/root/usr/src/linux-headers-*-common)
	echo "include $common/Makefile" > "$headers/Makefile"
	# With no vmlinux there is no BTF to build on, only a warning about it.
	sed -i '/CONFIG_DEBUG_INFO_BTF_MODULES/d' "$headers/include/config/auto.conf"
	ln -s "$headers" "$dir/build"
	ln -s "root/boot/vmlinuz-$release" "$dir/vmlinuz"
	ln -s "$(find "$dir/root" -type d -path "*/modules/$release")" "$dir/modules"
}

check_config()
{
	local missing

	missing=$(grep -E '^CONFIG_.*=[^n]' "$here/debug.config" | grep -vxFf "$1" || true)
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

debug_kernel()
{
	local dir=$1 source

	use_suite trixie-backports
	source=$(newest_package '^linux-source-[0-9.]+$')
	say "downloading $source"
	unpack "$dir/root" "$source"
	mkdir "$dir/build"
	tar -C "$dir/build" --strip-components=1 -xf "$dir/root/usr/src/$source.tar.xz"
	rm -r "$dir/root"

	say "building $source with KASAN, lockdep and KUnit: about 20 CPU-minutes, once"
	(
		cd "$dir/build"
		make -s tinyconfig > /dev/null
		scripts/kconfig/merge_config.sh -m .config "$here/debug.config" > /dev/null
		make -s olddefconfig
		check_config .config
		make -j"$(nproc)" bzImage modules | show_progress
	)
	ln -s build/arch/x86/boot/bzImage "$dir/vmlinuz"
}

# A make that calls this script must not pass its variables to the kernel's.
unset MAKEFLAGS MAKELEVEL MFLAGS
mkdir -p "$CACHE/kernels"

for name in "$@"; do
	dir=$CACHE/kernels/$name
	recipe=1
	[ "$name" != debug ] || recipe=$(grep ^CONFIG_ "$here/debug.config" | sort | sha256sum)
	exec 9> "$dir.lock"
	flock 9
	[ "$(cat "$dir/done" 2> /dev/null)" != "$recipe" ] || continue

	rm -rf "$dir"
	case $name in
	6.1 | 6.12) debian_kernel "$name" "$dir" ;;
	debug) debug_kernel "$dir" ;;
	*) die "no kernel named '$name': choose 6.1, 6.12 or debug" ;;
	esac
	echo "$recipe" > "$dir/done"
done
