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

# toolchain DIR PACKAGE: from the suite in use, with the libraries that Kbuild's helpers need.
toolchain()
{
	unpack --closure "$1" "$2" libelf1t64
	unpack "$1" libc6
	use_own_libraries "$1" "$1"/usr/{bin,libexec}
}

# use_own_compiler DIR SUITE ARCH: from Debian 13 on, the headers need a newer compiler than the
# host may have, and their helper programs a newer C library. So both come from that release.
use_own_compiler()
{
	local variables=$1/build/.kernelvariables triplet package tools

	triplet=$(gnu_triplet "$3")
	package=$(grep -oE 'gcc-[0-9]+' "$variables")-${triplet/_/-}
	tools=$CACHE/toolchains/${2%-*}-$package
	cached "$tools" 1 toolchain "$tools" "$package"
	use_own_libraries "$tools" "$1"/build/{scripts,tools}/
	echo "override CROSS_COMPILE = $tools/usr/bin/$triplet-" >> "$variables"
	# No BTF is made, so it does not matter which pahole the host has.
	# shellcheck disable=SC2016 # make expands this
	echo 'override PAHOLE_VERSION = $(CONFIG_PAHOLE_VERSION)' >> "$variables"
}

# debian_headers DIR SUITE SERIES-REGEX FLAVOUR [image]
debian_headers()
{
	local dir=$1 arch=${4%%-*} release packages depends kbuild headers

	arch=${arch/armmp/armhf}
	use_suite "$2" "$arch"
	packages=$(newest_package "^linux-headers-$3\.[0-9][-+0-9deb]*-$4$")
	release=${packages#linux-headers-}
	[ $# = 4 ] || packages+=" linux-image-$release"
	# shellcheck disable=SC2086 # names of packages have no spaces
	depends=$(apt-cache "${APT_OPTS[@]}" depends $packages)
	packages+=" $(grep -oE "linux-(headers-[^ ]*-common${5:+|(binary|modules)-[^ ]*})" <<< "$depends")"
	kbuild=$(grep -oE 'linux-kbuild-[^ ]*' <<< "$depends")
	say "downloading Linux $release"
	# shellcheck disable=SC2086 # as above
	unpack "$dir/root" $packages

	# Kbuild's helper programs run here, not on the guest.
	[ "$arch" = amd64 ] || use_suite "$2"
	unpack "$dir/root" "$kbuild"

	headers=$dir/root/usr/src/linux-headers-$release
	sed -i "s|/usr/src/|$dir/root&|" "$headers/Makefile"
	# With no vmlinux there is no BTF to build on, only a warning about it.
	sed -i '/CONFIG_DEBUG_INFO_BTF_MODULES/d' "$headers/include/config/auto.conf"
	ln -s "$headers" "$dir/build"
	case $2 in
	bullseye*) sed -i 's/gcc-10/gcc-12/' "$headers/.kernelvariables" ;;
	bookworm*) ;;
	*) use_own_compiler "$dir" "$2" "$arch" ;;
	esac
}

# debian_kernel DIR SUITE SERIES-REGEX FLAVOUR
debian_kernel()
{
	local dir=$1 release image

	debian_headers "$@" image
	release=$(readlink "$dir/build")
	release=${release##*/linux-headers-}
	# The headers may have a vmlinux too, which holds only BTF.
	image=$(find "$dir/root" -type f -name 'vmlinu[xz]*' ! -path "$dir/root/usr/src/*")
	[ -f "$image" ] || die "the packages of Linux $release hold no kernel image, or several"
	ln -s "$image" "$dir/vmlinuz"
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

# settings NAME: the lines of its configuration, sorted. Those of rt and vendor amend debug's.
settings()
{
	local files=("$here/$1.config")

	[[ $1 != @(rt|vendor) ]] || files+=("$here/debug.config")
	grep -h ^CONFIG_ "${files[@]}" | awk -F= '!seen[$1]++' | sort
}

# remove_backports SOURCE: stable kernels got these late, and a vendor's tree may lack them.
remove_backports()
{
	sed -i 's/\(PERF_FORMAT_MAX = 1U <<\) 5/\1 4/' "$1/include/uapi/linux/perf_event.h"
	sed -i 's/\(>\|\t\)lost_samples\b/\1unused_count/' "$1/include/linux/perf_event.h" \
		"$1"/kernel/events/*.c
	sed -i '/EXPORT_SYMBOL_GPL(mmput_async)/d' "$1/kernel/fork.c"
	sed -i '/EXPORT_SYMBOL(__fput_sync)/d' "$1/fs/file_table.c"
}

# own_kernel DIR SUITE VERSION-REGEX CPU-MINUTES
own_kernel()
{
	local dir=$1 name=${1##*/} config=$1/settings

	with_apt link_source "$dir" "$2" "$3"
	[ "$name" != vendor ] || remove_backports "$dir/source"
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

# clang_tree DIR ARCH: a tree that is only prepared for modules. Debian's headers suit gcc alone.
clang_tree()
{
	local make=(make -s -C "$1/source" O="$1/build" ARCH="$2" LLVM=1)

	with_apt link_source "$1" bookworm-security '6\.12'
	"${make[@]}" defconfig > /dev/null
	"$1/source/scripts/config" --file "$1/build/.config" -e PERF_EVENTS -e FTRACE -e KPROBES \
		-e FTRACE_SYSCALLS -e CGROUP_PERF
	"${make[@]}" olddefconfig
	"${make[@]}" -j"$(nproc)" modules_prepare
}

make_kernel()
{
	local dir=$CACHE/kernels/$1 recipe=1 make suite
	local debian=(with_apt debian_kernel "$dir")

	case $1 in
	5.10) make=("${debian[@]}" bullseye-security '5\.10' amd64) ;;
	6.1 | 6.12) make=("${debian[@]}" bookworm-security "${1/./\\.}" amd64) ;;
	arm64) make=("${debian[@]}" bookworm-security '6\.1' arm64) ;;
	arm64-16k) make=("${debian[@]}" bookworm-security '6\.12' arm64-16k) ;;
	arm64-5.10) make=("${debian[@]}" bullseye '5\.10' arm64) ;;
	arm64-newest) make=("${debian[@]}" trixie-backports '[0-9]+\.[0-9]+' arm64) ;;
	armhf) make=("${debian[@]}" bookworm-security '6\.1' armmp) ;;
	armhf-5.10) make=("${debian[@]}" bullseye '5\.10' armmp) ;;
	armhf-lpae) make=("${debian[@]}" bookworm-security '6\.12' armmp-lpae) ;;
	riscv64) make=("${debian[@]}" trixie '6\.12' riscv64) ;;
	headers-*_*)
		suite=${1#headers-}
		make=(with_apt debian_headers "$dir" "${suite%_*}" "${1#*_}" amd64)
		;;
	clang-*) make=(clang_tree "$dir" "${1#*-}") ;;
	vendor) make=(own_kernel "$dir" bullseye-security '5\.10' 7) ;;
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
