#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: mirror.sh FROM TO PATH...
# Fills TO with links to the source files under each PATH of FROM. Kbuild
# writes objects beside their sources, so building in TO keeps FROM clean.
set -euo pipefail
from=$(realpath "$1")
mkdir -p "$2"
to=$(realpath "$2")
shift 2

find "$to" -xtype l -delete
cd "$from"
for path in "$@"; do
	[ -e "$path" ] || continue
	find "$path" -type f \( -name '*.[chS]' -o -name Kbuild -o -name Makefile -o \
		-name VERSION -o -perm -u+x \) ! -name '*.mod.c' -print0
done | while read -r -d '' file; do
	[ ! -L "$to/$file" ] || continue
	mkdir -p "$(dirname "$to/$file")"
	ln -sfn "$from/$file" "$to/$file"
done
