# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Goes ahead of both user.sh and root.sh, which run on the target in any POSIX shell.

pn_token=$1

# Sends a control line to the host. The byte 1 and the token set it apart from all other output.
pn_say()
{
	printf '\001%s %s\n' "$pn_token" "$*"
}

# pn_take SIZE: copies exactly that much of stdin. Each piece is read whole before it is written.
pn_take()
{
	pn_left=$1
	while [ "$pn_left" -gt 0 ]; do
		pn_piece=$((pn_left < 262144 ? pn_left : 262144))
		if [ "$pn_fullblock" ]; then
			dd iflag=fullblock bs="$pn_piece" count=1
		else
			dd ibs=1 obs="$pn_piece" count="$pn_piece"
		fi 2> /dev/null || return
		pn_left=$((pn_left - pn_piece))
	done
}

pn_fullblock=
dd iflag=fullblock < /dev/null > /dev/null 2>&1 && pn_fullblock=yes
