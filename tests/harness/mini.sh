# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In a guest: insmod and rmmod of perfnet, done with the mini recorder. See mini.py.

insmod()
{
	[ "${1##*/}" = perfnet-mini ] || { command insmod "$@"; return; }
	rm -f /run/mini.*
	: > /run/mini.log
	# shellcheck disable=SC2016 # the inner shell expands these
	setsid sh -c '"$@" & echo $! > /run/mini.pid; wait $!; echo $? > /run/mini.exit' sh "$@" \
		>> /run/mini.log 2>&1 &

	case "$*" in
	*dest=*) ready='recording for|no receiver' ;;
	*) ready='listening on' ;;
	esac
	until [ -s /run/mini.pid ] && grep -Eq "$ready" /run/mini.log; do
		[ ! -s /run/mini.exit ] || { mini_wait; return; }
		usleep 100000
	done
}

rmmod()
{
	[ "$1" = perfnet ] || { command rmmod "$@"; return; }
	mini_signal TERM && mini_wait
}

mini_signal()
{
	read -r pid < /run/mini.pid && kill "-$1" "$pid"
}

mini_wait()
{
	until [ -s /run/mini.exit ]; do
		usleep 50000
	done
	rm /run/mini.pid
	read -r status < /run/mini.exit
	[ "$status" = 0 ] || cat /run/mini.log >&2
	return "$status"
}
