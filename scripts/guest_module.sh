#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: guest_module.sh [--strict] BUILD KERNEL [MAKE-ARGUMENT...]
# Builds the module for a guest kernel into BUILD/guests/KERNEL. The tests and the linter share
# this build, so it always has W=1. Kbuild goes on after a warning, so with --strict any output
# is a failure.
#
# The objects lie in the cache beside their kernel, and are made from a copy of the source in which
# an unchanged file keeps its time. So a fresh checkout compiles only what differs.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

strict=false
if [ "$1" = --strict ]; then
	strict=true
	shift
fi
result=$1/guests/$2 kernel=$2
shift 2
work=$CACHE/kernels/$kernel/perfnet
case $kernel in
arm64*) set -- ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- "$@" ;;
armhf*) set -- ARCH=arm CROSS_COMPILE=arm-linux-gnueabihf- "$@" ;;
riscv64*) set -- ARCH=riscv CROSS_COMPILE=riscv64-linux-gnu- "$@" ;;
esac

"$here/kernels.sh" "$kernel"
mkdir -p "$work" "$result"
exec 9> "$work.lock"
flock 9

# An object that is up to date would not repeat its warning.
if grep -qsi warn "$work/output"; then
	rm -rf "$work/objects"
fi
rsync --recursive --checksum --delete Kbuild VERSION module include kunit "$work/source"
make -s --no-print-directory module KDIR="$CACHE/kernels/$kernel/build" W=1 \
	MODULE_SOURCE="$work/source" MODULE_BUILD="$work/objects" MODULE="$result/perfnet.ko" "$@" \
	> "$work/output" 2>&1 || die "the build for $kernel failed:"$'\n'"$(< "$work/output")"
rsync "$work"/objects/*.ko "$result/unstripped/"

if $strict && [ -s "$work/output" ]; then
	die "the build for $kernel is not clean:"$'\n'"$(< "$work/output")"
fi
