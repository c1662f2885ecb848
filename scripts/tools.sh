#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: tools.sh NAME...
# Unpacks programs from a fixed Debian release into the cache, each with its own libraries. So
# every host runs the same emulator and the same judge, whatever its own distribution has.
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

LIB=lib/x86_64-linux-gnu
JDK=usr/lib/jvm/java-17-openjdk-amd64

# launcher PROGRAM [VARIABLE=VALUE...] [-- ARGUMENT...]: makes bin/ run a program of the root
# with that root's libraries. Unlike LD_LIBRARY_PATH, this does not reach the program's children.
# Only a root that may be newer than the host has a C library, since the host's preloaded
# libraries, such as stdbuf's, need the host's.
launcher()
{
	local file=$dir/bin/${1##*/} program=$root/$1 settings=() loader

	shift
	while [ $# -gt 0 ] && [ "$1" != -- ]; do
		settings+=("$1")
		shift
	done
	loader=$(find "$root" "/usr/$LIB" -type f -name ld-linux-x86-64.so.2 -print -quit)
	mkdir -p "$dir/bin"
	printf '#!/bin/bash\nexec env%s "$@"\n' "$(printf ' %q' "${settings[@]}" "$loader" \
		--library-path "$root/usr/$LIB:$root/$LIB" "$program" "${@:2}")" > "$file"
	chmod +x "$file"
}

# QEMU 7.2 can run stale code that another CPU has just patched, which crashes the guest.
qemu()
{
	use_suite trixie
	unpack --closure "$root" "qemu-system-$1"
	unpack "$root" libc6
	launcher "usr/bin/qemu-system-$2" "QEMU_MODULE_DIR=$root/usr/$LIB/qemu" -- \
		-L "$root/usr/share/qemu" -L "$root/usr/share/seabios"
}

perf()
{
	use_suite bookworm
	unpack --closure "$root" linux-perf
	launcher usr/bin/perf "PYTHONHOME=$root/usr" "PERF_EXEC_PATH=$root/usr/lib/perf-core"
}

perf_newest()
{
	use_suite trixie-backports
	unpack --closure "$root" --target-release trixie-backports linux-perf
	unpack "$root" libc6
	launcher usr/bin/perf "PYTHONHOME=$root/usr" "PERF_EXEC_PATH=$root/usr/lib/perf-core"
}

# Only Debian's unstable has it.
samply()
{
	use_suite sid
	unpack --closure "$root" samply
	unpack "$root" libc6
	launcher usr/bin/samply
}

# Runtimes for the guests. Debian 12's run on the C library of any host.
runtimes()
{
	use_suite bookworm
	unpack --closure "$root" nodejs openjdk-17-jre-headless
	unpack "$root" openjdk-17-jdk-headless

	# The JDK's links lead to /etc, and its launcher finds its home by its own path.
	ln -sf "$root/etc/java-17-openjdk/jvm-amd64.cfg" "$root/$JDK/lib/jvm.cfg"
	ln -sf "$root/etc/java-17-openjdk/security/java.security" "$root/$JDK/conf/security/"
	mkdir "$dir/bin"
	ln -s "$root/$JDK/bin/javac" "$dir/bin"
}

# python ARCH: Debian's Python and xz, which have no frame pointers.
python()
{
	local python

	use_suite "$(suite_with "$1")" "$1"
	python=$(newest_package '^python3\.[0-9]+$')
	unpack "$root" "$python-minimal" "lib$python-minimal" "lib$python-stdlib" xz-utils \
		libc6 libexpat1 libgcc-s1 liblzma5 zlib1g
}

# More such programs.
programs()
{
	use_suite bookworm
	unpack --closure "$root" redis-server openssl g++-12 make
}

libbpf_tools()
{
	use_suite bookworm
	unpack "$root" libbpf-tools libelf1
}

# Its programs are static.
go()
{
	use_suite trixie
	unpack "$root" golang-1.24-go golang-1.24-src
}

# Its parser needs little of what its window does. Debian 13 has no such package.
hotspot()
{
	use_suite bookworm
	unpack --closure "$root" libqt5network5 libdw1
	unpack "$root" hotspot
	launcher "usr/$LIB/libexec/hotspot-perfparser"
}

# busybox ARCH
busybox()
{
	use_suite "$(suite_with "$1")" "$1"
	unpack "$root" busybox-static
}

# dropbear ARCH
dropbear()
{
	use_suite "$(suite_with "$1")" "$1"
	unpack "$root" dropbear-bin libc6 libcrypt1 libgmp10 libtomcrypt1 libtommath1 zlib1g
}

# The CFI of Debian's C library for ARM, which is the judge of what perfnet reads from its code.
arm_libc()
{
	use_suite bookworm armhf
	unpack "$root" libc6 libc6-dbg
}

# The oldest that the host program and the mini recorder compile with.
old_headers()
{
	use_suite bullseye
	unpack "$root" linux-libc-dev
}

ssh_servers()
{
	use_suite bookworm
	unpack --closure "$root" openssh-server dropbear-bin sudo
	launcher usr/bin/dropbearconvert
}

for name in "$@"; do
	dir=$CACHE/tools/$name
	root=$dir/root
	case $name in
	qemu-x86_64) make=(qemu x86 x86_64) ;;
	qemu-aarch64 | qemu-arm) make=(qemu arm "${name#*-}") ;;
	qemu-riscv64) make=(qemu riscv riscv64) ;;
	busybox-* | python-* | dropbear-*) make=("${name%-*}" "$(debian_arch "${name#*-}")") ;;
	perf | hotspot | samply | runtimes | programs | go) make=("$name") ;;
	perf-newest | libbpf-tools | ssh-servers | arm-libc | old-headers) make=("${name/-/_}") ;;
	*) die "no tool named '$name'; docs/testing.md lists them" ;;
	esac
	# The launchers hold whole paths.
	recipe=$({ echo "$CACHE"; declare -f launcher unpack "${make[0]}"; } | sha256sum)
	is_cached "$dir" "$recipe" || say "downloading $name"
	cached "$dir" "$recipe" with_apt "${make[@]}"
done
