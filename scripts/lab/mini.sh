# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In a guest: starts and stops the mini recorder as insmod and rmmod do the module.

# mini_start PROGRAM ARGUMENT...
mini_start()
{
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
		usleep 50000
	done
}

mini_signal()
{
	read -r pid < /run/mini.pid && kill "-$1" "$pid"
}

mini_wait()
{
	until [ -s /run/mini.exit ]; do
		usleep 30000
	done
	rm /run/mini.pid
	read -r status < /run/mini.exit
	[ "$status" = 0 ] || cat /run/mini.log >&2
	return "$status"
}

mini_stop()
{
	mini_signal TERM && mini_wait
}

# A second signal gives the hosts up. The first may have ended the program already.
mini_abort()
{
	mini_signal TERM || return
	mini_signal INT 2> /dev/null || true
	mini_wait
}
