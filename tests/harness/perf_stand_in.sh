#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The "perf" of perf's shell tests. perfnet records and counts, and the real perf does the rest.
workloads=/tmp/workloads/perf

case "$1 ${2-}" in
"test -w") exec $workloads "$@" ;;
"test -vv") exec nm $workloads ;;
"stat report") ;;
"record -h") exec /tmp/perfnet record --help-all ;;
"record "* | "stat "*)
	words=()
	for word; do
		[ "$word" != perf ] || word=$workloads
		words+=("$word")
	done
	exec /tmp/perfnet --remote 127.0.0.1 --keyfile /tmp/key "${words[@]}"
	;;
esac
exec "$(cat /tmp/real-perf)" "$@"
