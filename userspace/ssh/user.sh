# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2154 # scripts.c sets pn_boot, and common.sh pn_token
# The half of an ssh start that runs as the user. The one ssh channel carries lines from the
# host, some with bytes after them:
#
#	root SIZE	bytes for root.sh, or for sudo before it
#	which SIZE	a program's name, quoted, whose path is to be said
#	run SIZE	a command's words, quoted; then, up to "done":
#	go PID		let it exec
#	data SIZE	bytes for its stdin; no more come until "taken" is said
#	eof		the end of its stdin
#	signal NAME
#
# Names begin with pn_, so that no variable of the user's environment changes.

pn_as_root()
{
	set -- sh -c "$pn_boot" sh "$pn_token"
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif command -v sudo; then
		pn_prompt=$(pn_say password; echo .)
		sudo -S -p "${pn_prompt%.}" "$@"
	else
		echo "there is no sudo" >&2
	fi
}

# Descriptor 5 is the command's /proc/PID. It shows whether the pid is still that process's.
pn_signal()
{
	[ -e /proc/self/fd/5/stat ] || return
	kill "-$1" "-$pn_pid" || kill "-$1" "$pn_pid"
} 2> /dev/null

# The copy to the command runs in the background, so signals are heard while it does not read.
pn_pass()
{
	pn_take "$1" | {
		exec 6<&0
		{ pn_take "$1" <&6 && pn_say taken "$pn_pid" >&2; } &
	}
}

# Handles the host's lines while a command runs. Its stdout is the command's stdin.
pn_feed()
{
	exec 5<&-
	trap '' PIPE
	trap 'pn_signal KILL; exit' HUP
	while read -r pn_verb pn_value; do
		case $pn_verb in
		go)
			pn_pid=$pn_value
			{ command exec 5< "/proc/$pn_pid"; echo; } 2> /dev/null
			;;
		data) pn_pass "$pn_value" ;;
		eof) exec > /dev/null ;;
		signal) pn_signal "$pn_value" ;;
		done) return ;;
		esac
	done
	pn_signal KILL
}

# Sets pn_program. Given a bare name, busybox may run an applet with no exec to measure from.
pn_find()
{
	case $1 in
	*/*) pn_program=$1 pn_folders=: ;;
	*) pn_program='' pn_folders=$PATH: ;;
	esac
	until [ -f "$pn_program" ] && [ -x "$pn_program" ]; do
		[ "$pn_folders" ] || return
		pn_folder=${pn_folders%%:*}
		pn_folders=${pn_folders#*:}
		[ "${1#*/}" != "$1" ] || pn_program=${pn_folder:-.}/$1
	done
	case $(command -v -- "$1") in
	/*) pn_program=$1 ;;
	esac
}

pn_which()
{
	pn_find "$1" || pn_program=
	case $pn_program in
	'' | /*) ;;
	*/*) pn_program=$PWD/$pn_program ;;
	*) pn_program=$(command -v -- "$pn_program") ;;
	esac
	# A longer line would not be taken for a control line.
	[ ${#pn_program} -lt 400 ] || pn_program=
	pn_say path "$pn_program" >&2
}

# Says the user and system ticks of this shell's children. Only a builtin reads its own "self".
pn_times()
{
	{ read -r pn_stat < /proc/self/stat; } 2> /dev/null || return
	# shellcheck disable=SC2086 # they are numbers and a letter
	set -- ${pn_stat##*)}
	pn_say times "${14-}" "${15-}"
}

# This never runs in the background, where a shell would make the command ignore SIGINT for good.
pn_launch()
{
	pn_find "$1" || { pn_say missing >&2; return; }
	shift
	# shellcheck disable=SC2016 # the new shell expands them
	set -- sh -c 'exec 2>&4 4>&-; printf "\001%s pid %s\n" "$1" $$; shift
		read -r pn_go && exec "$@"' sh "$pn_token" "$pn_program" "$@"
	# The command gets a session of its own, so that a signal can reach all that it forks.
	! command -v setsid > /dev/null || set -- setsid "$@"
	{ "$@"; pn_status=$?; } 4>&2 2> /dev/null

	# This goes to both stdout and stderr, so that the host knows when it has all the output.
	pn_times
	pn_say exit "$pn_status"
	pn_say exit "$pn_status" >&2
}

# This function's stdout is root.sh's stdin, so root.sh cleans up when the function ends.
# shellcheck disable=SC2120 # eval sets the arguments
pn_dispatch()
{
	while read -r pn_verb pn_value; do
		case $pn_verb in
		root) pn_take "$pn_value" ;;
		which) eval "pn_which $(pn_take "$pn_value")" ;;
		run)
			eval "set -- $(pn_take "$pn_value")"
			pn_feed | { exec >&3 3>&-; pn_launch "$@"; }
			;;
		esac
	done
}

pn_say connection "${SSH_CONNECTION-}" >&2
exec 3>&1
pn_dispatch | {
	pn_as_root > /dev/null 3>&-
	pn_say closed >&2
	# ssh may never notice that the host is lost. The group exists only if this shell leads it.
	kill -HUP "-$$" 2> /dev/null
}
