#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Puts OpenSSH's server, dropbear and sudo for the guests into the cache. They are only unpacked:
# installing them would start servers on this machine.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$here/common.sh"

packages=(openssh-server dropbear-bin sudo libwrap0 libnsl2 libtomcrypt1 libtommath1)
dir=$CACHE/ssh-servers

exec 9> "$dir.lock"
flock 9
[ "$(cat "$dir/done" 2> /dev/null)" != "${packages[*]}" ] || exit 0

rm -rf "$dir"
say "downloading ssh servers and sudo"
use_suite bookworm
unpack "$dir" "${packages[@]}"
echo "${packages[*]}" > "$dir/done"
