#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: kernels.sh NAME...
# Puts guest kernels into the cache. Each folder gets vmlinuz, build/ (a KDIR) and,
# for Debian's own kernels, modules/.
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

	# Kbuild's helper programs run here, not on the guest.
	[ "$arch" = amd64 ] || use_suite bookworm-security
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
		((++steps % 100)) || echo "    $1, $steps steps: $line" >&2
	done
}

# extract_source DIR PACKAGE: without the largest folders that no guest needs.
extract_source()
{
	say "downloading $2"
	unpack "$1/package" "$2"
	tar -C "$1" --strip-components=1 -I 'xz -T0' -xf "$1/package/usr/src/$2.tar.xz" \
		--exclude='*/arch/*/boot/dts' --exclude='*/drivers/gpu/drm/amd/include' \
		--exclude='*/Documentation/devicetree' --exclude='*/tools/testing'
	rm -r "$1/package"
}

# Each source takes over a gigabyte, and only a built kernel's link keeps one in use.
remove_unused_sources()
{
	local source

	for source in "$CACHE"/sources/*/; do
		readlink "$CACHE"/kernels/*/source | grep -Fx "${source%/}" > /dev/null ||
			rm -rf "$source" "${source%/}.lock"
	done
}

# link_source DIR: to Debian's newest source, which all kernels built from it share.
link_source()
{
	local package

	use_suite trixie-backports
	package=$(newest_package '^linux-source-[0-9.]+$')
	cached "$CACHE/sources/$package" 1 extract_source "$CACHE/sources/$package" "$package"
	ln -s "$CACHE/sources/$package" "$1/source"
	remove_unused_sources
}

# own_kernel DIR CONFIG CPU-MINUTES
own_kernel()
{
	local dir=$1 config=$2

	with_apt link_source "$dir"
	say "building Linux with ${config##*/}: about $3 CPU-minutes, once"
	mkdir "$dir/build"
	cd "$dir/build"
	make -s -C "$dir/source" O="$dir/build" tinyconfig > /dev/null
	"$dir/source/scripts/kconfig/merge_config.sh" -m .config "$config" > /dev/null
	make -s olddefconfig
	check_config "$config"
	# Nobody reads these warnings, and keeping track of macros for them takes time.
	make -j"$(nproc)" KCFLAGS='-w -ftrack-macro-expansion=0' bzImage modules |
		show_progress "${dir##*/}"
	ln -s build/arch/x86/boot/bzImage "$dir/vmlinuz"
}

make_kernel()
{
	local dir=$CACHE/kernels/$1 config=$here/$1.config recipe=1 make

	case $1 in
	6.1 | 6.12) make=(with_apt debian_kernel "$dir" "$1" amd64) ;;
	arm64) make=(with_apt debian_kernel "$dir" 6.1 arm64) ;;
	arm64-16k) make=(with_apt debian_kernel "$dir" 6.12 arm64-16k) ;;
	debug) make=(own_kernel "$dir" "$config" 14) ;;
	small) make=(own_kernel "$dir" "$config" 7) ;;
	*) die "no kernel named '$1'; docs/testing.md lists them" ;;
	esac
	[ ! -e "$config" ] || recipe=$(grep ^CONFIG_ "$config" | sort | sha256sum)
	cached "$dir" "$recipe" "${make[@]}"
}

# A make that calls this script must not pass its variables to the kernel's.
unset MAKEFLAGS MAKELEVEL MFLAGS

[ $# -gt 0 ] || die "name a kernel; docs/testing.md lists them"

# Side by side, so that the steps of one that use a single core do not leave the others idle.
if [ $# -gt 1 ]; then
	printf '%s\n' "$@" | xargs --max-args=1 --max-procs=0 "$0"
else
	make_kernel "$1"
fi
