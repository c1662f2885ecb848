#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: files.sh install|uninstall host|dkms...
# The one list of installed files. make sets DESTDIR, PREFIX, BUILD and MACHINE.
set -euo pipefail
action=$1
shift
top=$DESTDIR$PREFIX
version=$(cat VERSION)

# place MODE FILE PATH
place()
{
	if [ "$action" = install ]; then
		install -D -m "$1" "$2" "$top/$3"
		return
	fi

	local folder=${3%/*}

	rm -f "$top/$3"
	while [[ $folder == *perfnet* ]]; do
		[ ! -d "$top/$folder" ] || rmdir --ignore-fail-on-non-empty "$top/$folder"
		folder=${folder%/*}
	done
}

# place_in FOLDER FILE...
place_in()
{
	local file

	for file in "${@:2}"; do
		place 644 "$file" "$1/${file##*/}"
	done
}

# fill_in TEMPLATE PATH [MODE]
fill_in()
{
	local text

	text=$(cat "$1")
	text=${text//@VERSION@/"$version"}
	text=${text//@LIBRARY@/../lib/perfnet/python}
	place "${3-644}" /dev/stdin "$2" <<< "${text//@PREFIX@/"$PREFIX"}"
}

host()
{
	place 755 "$BUILD/perfnet" bin/perfnet
	place 755 "$BUILD/perfnet-mini" "lib/perfnet/perfnet-mini-$MACHINE"
	fill_in packaging/perfnet-vm.in bin/perfnet-vm 755
	place_in lib/perfnet/python/perfnet_vm scripts/perfnet_vm/*.py
	place_in lib/perfnet/python/vm scripts/vm/init.sh \
		scripts/vm/{__init__,capacity,channel,initramfs,modules,paths,qemu,wait}.py
	place_in include/perfnet include/uapi/perfnet/*.h userspace/include/perfnet/*.h
	place_in share/man/man1 "$BUILD/man/perfnet.1" "$BUILD/man/perfnet-vm.1"
	place_in share/man/man3 "$BUILD/man/perf_printf.3"
	place_in share/doc/perfnet docs/*.md docs/*.png docs/*.svg
	place 644 packaging/completion.bash share/bash-completion/completions/perfnet
	fill_in packaging/perfnet-receive.service.in lib/systemd/system/perfnet-receive.service
}

dkms()
{
	local tree=src/perfnet-$version file

	# A build with M=. leaves files of its own among the sources.
	find Kbuild VERSION include module -type f \( -name '*.[ch]' -o ! -path '*/*' \) \
		! -name '*.mod.c' ! -name detected.h | while read -r file; do
		place 644 "$file" "$tree/$file"
	done
	fill_in packaging/dkms.conf.in "$tree/dkms.conf"
	place_in share/man/man4 "$BUILD/man/perfnet.4"
	place_in share/doc/perfnet/examples packaging/perfnet.conf packaging/70-perfnet.rules
}

for part in "$@"; do
	case $part in
	host) host ;;
	dkms) dkms ;;
	esac
done
