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

# debian_kernel DIR SUITE VERSION-REGEX FLAVOUR
debian_kernel()
{
	local dir=$1 arch=${4%%-*} image release depends parts headers kbuild

	use_suite "$2" "$arch"
	image=$(newest_package "^linux-image-$3\.[0-9][-+0-9deb]*-$4$")
	release=${image#linux-image-}
	depends=$(apt-cache "${APT_OPTS[@]}" depends "$image" "linux-headers-$release")
	mapfile -t parts < <(grep -oE 'linux-((binary|modules)-[^ ]*|headers-[^ ]*-common)' \
		<<< "$depends")
	kbuild=$(grep -oE 'linux-kbuild-[^ ]*' <<< "$depends")
	say "downloading Linux $release"
	unpack "$dir/root" "$image" "linux-headers-$release" "${parts[@]}"

	# Kbuild's helper programs run here, not on the guest.
	[ "$arch" = amd64 ] || use_suite "$2"
	unpack "$dir/root" "$kbuild"

	headers=$dir/root/usr/src/linux-headers-$release
	sed -i "s|/usr/src/|$dir/root&|" "$headers/Makefile"
	# With no vmlinux there is no BTF to build on, only a warning about it.
	sed -i '/CONFIG_DEBUG_INFO_BTF_MODULES/d' "$headers/include/config/auto.conf"
	ln -s "$headers" "$dir/build"
	image=$dir/root/boot/vmlinuz-$release
	[ -e "$image" ] || image=$dir/root/usr/lib/modules/$release/vmlinuz
	ln -s "$image" "$dir/vmlinuz"
	ln -s "$(find "$dir/root" -type d -path "*/modules/$release")" "$dir/modules"
}

# use_own_libraries ROOT FOLDER...: puts a script in the place of each program in those folders,
# which runs it with the libraries of ROOT.
use_own_libraries()
{
	local libraries=$1/usr/lib/x86_64-linux-gnu program

	find "${@:2}" -type f -executable ! -name '*.so*' | sort | while read -r program; do
		cmp -s -n 4 "$program" <(printf '\177ELF') || continue
		mv "$program" "$program.elf"
		printf '#!/bin/sh\nexec %q --library-path %q --argv0 %q %q "$@"\n' \
			"$libraries/ld-linux-x86-64.so.2" "$libraries" "$program" "$program.elf" \
			> "$program"
		chmod +x "$program"
	done
}

# newest_arm64_kernel DIR: its headers need a newer compiler than the host may have, and their
# helper programs a newer C library. So it gets both from its own release.
newest_arm64_kernel()
{
	local dir=$1 tools=$1/toolchain variables=$1/build/.kernelvariables compiler

	debian_kernel "$dir" trixie-backports '[0-9]+\.[0-9]+' arm64
	compiler=$(grep -oE 'gcc-[0-9]+' "$variables")
	unpack --closure "$tools" "$compiler-aarch64-linux-gnu"
	unpack "$tools" libc6
	use_own_libraries "$tools" "$tools"/usr/{bin,libexec} "$dir"/build/scripts/{basic,mod}
	echo "override CROSS_COMPILE = $tools/usr/bin/aarch64-linux-gnu-" >> "$variables"
	# No BTF is made, so it does not matter which pahole the host has.
	# shellcheck disable=SC2016 # make expands this
	echo 'override PAHOLE_VERSION = $(CONFIG_PAHOLE_VERSION)' >> "$variables"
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

# link_source DIR SUITE VERSION-REGEX: to the newest match, which all kernels built from it share.
link_source()
{
	local package

	use_suite "$2"
	package=$(newest_package "^linux-source-$3$")
	cached "$CACHE/sources/$package" 1 extract_source "$CACHE/sources/$package" "$package"
	ln -s "$CACHE/sources/$package" "$1/source"
	remove_unused_sources
}

# settings NAME: the lines of its configuration, sorted. Those of rt replace those of debug.
settings()
{
	local files=("$here/$1.config")

	[ "$1" != rt ] || files+=("$here/debug.config")
	grep -h ^CONFIG_ "${files[@]}" | awk -F= '!seen[$1]++' | sort
}

# own_kernel DIR SUITE VERSION-REGEX CPU-MINUTES
own_kernel()
{
	local dir=$1 name=${1##*/} config=$1/settings

	with_apt link_source "$dir" "$2" "$3"
	say "building Linux with $name.config: about $4 CPU-minutes, once"
	settings "$name" > "$config"
	mkdir "$dir/build"
	cd "$dir/build"
	make -s -C "$dir/source" O="$dir/build" tinyconfig > /dev/null
	"$dir/source/scripts/kconfig/merge_config.sh" -m .config "$config" > /dev/null
	make -s olddefconfig
	check_config "$config"
	# Nobody reads these warnings, and keeping track of macros for them takes time.
	make -j"$(nproc)" KCFLAGS='-w -ftrack-macro-expansion=0' bzImage modules |
		show_progress "$name"
	ln -s build/arch/x86/boot/bzImage "$dir/vmlinuz"
}

make_kernel()
{
	local dir=$CACHE/kernels/$1 recipe=1 make

	case $1 in
	6.1 | 6.12) make=(with_apt debian_kernel "$dir" bookworm-security "${1/./\\.}" amd64) ;;
	arm64) make=(with_apt debian_kernel "$dir" bookworm-security '6\.1' arm64) ;;
	arm64-16k) make=(with_apt debian_kernel "$dir" bookworm-security '6\.12' arm64-16k) ;;
	arm64-newest) make=(with_apt newest_arm64_kernel "$dir") ;;
	debug) make=(own_kernel "$dir" trixie-backports '[0-9.]+' 14) ;;
	small) make=(own_kernel "$dir" trixie-backports '[0-9.]+' 7) ;;
	# The last kernel whose PREEMPT_RT runs a tracepoint's probe with preemption off.
	rt) make=(own_kernel "$dir" bookworm-security '6\.12' 10) ;;
	*) die "no kernel named '$1'; docs/testing.md lists them" ;;
	esac
	[ ! -e "$here/$1.config" ] || recipe=$(settings "$1" | sha256sum)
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
