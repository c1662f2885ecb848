# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2154,SC2317 # common.sh sets pn_token; traps call clean_up
# The half of an ssh start that runs as root. It reads "ADDR KEY", gets a recorder to listen, and
# reports the port. When the grant or stdin ends, it undoes all that it did.

PATH=$PATH:/usr/sbin:/sbin
once=/proc/perfnet-once
folder=
loaded=N

remove_folder()
{
	[ -z "$folder" ] || rm -rf "$folder"
	folder=
}

# Another ssh start may have loaded the module. Whichever start ends last unloads it.
unload()
{
	{ read -r loaded < /sys/module/perfnet/parameters/transient; } 2> /dev/null
	[ "$loaded" = N ] || rmmod perfnet 2> /dev/null || [ ! -e $once ]
}

clean_up()
{
	remove_folder
	unload || pn_say stays >&2
}

# make_file NAME: makes an empty $file. A program needs a mount without noexec, so it is tried.
make_file()
{
	for place in /tmp /run /dev/shm /var/tmp "$HOME"; do
		mkdir -m 700 "$place/perfnet.$pn_token" || continue
		folder=$place/perfnet.$pn_token
		file=$folder/$1
		true > "$file" && chmod 700 "$file" &&
			{ [ "$1" = perfnet.ko ] || "$file"; } && return
		remove_folder
	done 2> /dev/null
	return 1
}

# The upload goes to an unlinked file first, so nothing is left if the host is lost meanwhile.
store()
{
	make_file "$1" || return
	# shellcheck disable=SC2094 # it is read only once it is written
	{ remove_folder; pn_take "$2" >&5 && make_file "$1" && cat <&6 > "$file"; } \
		5> "$file" 6< "$file" && [ $(($(wc -c < "$file"))) = "$2" ]
}

# upload NAME: asks the host for that file, and fails if the host has none. An arm64 kernel may
# run a 32-bit system, which may call it armv8l.
upload()
{
	machine=$(uname -m)
	[ "$machine" != armv8l ] || machine=aarch64
	also=-
	for loader in /lib/ld-*arm*; do
		[ ! -e "$loader" ] || also=arm
	done
	pn_say want "$1" "$machine" "$(uname -r)" $also >&2
	read -r size || exit
	[ "$size" != 0 ] || return
	store "$1" "$size" || { pn_say full >&2; exit; }
}

load()
{
	if grep -qsx 1 /proc/sys/kernel/modules_disabled || [ ! -e /proc/modules ]; then
		echo "module loading is disabled" >&2
	elif modprobe perfnet transient=1 ||
		{ upload perfnet.ko && insmod "$file" transient=1; }; then
		loaded=Y
	fi
	remove_folder
}

# The grant lasts while descriptor 7 is open. Only builtins see the key, so no arguments hold it.
hold_grant()
{
	if ! echo "$address $key" >&7 || ! read -r answer <&7; then
		sed -n 's/^last error: //p' /proc/perfnet >&2
		return 1
	fi
	pn_say "$answer" >&2

	exec 8<&0 2> /dev/null
	read -r answer <&7 &
	grant=$!
	{ exec 7>&-; read -r answer <&8; kill "$grant"; } &
	wait "$grant"
	kill $!
	wait
}

serve_module()
{
	[ -e $once ] && (hold_grant) 7<> $once
}

# The mini recorder reads the key, which follows the upload, and then waits for the end of stdin.
serve_mini()
{
	upload perfnet-mini || return
	"$file" "once=$address" | { read -r answer && remove_folder && pn_say "$answer" >&2; }
}

trap '' HUP PIPE
trap exit INT TERM
trap clean_up EXIT

read -r address key || exit
# The module knows tasks by their ids in the first pid namespace, which always has this number.
case $(readlink /proc/self/ns/pid 2> /dev/null) in
'' | *4026531836*)
	serve_module && exit
	if [ ! -e $once ]; then
		load
		serve_module && exit
	fi
	unload
	;;
*) echo "the login is in a pid namespace" >&2 ;;
esac
serve_mini
