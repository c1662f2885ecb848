// SPDX-License-Identifier: GPL-2.0
/* The commands, as --help describes them. */
#include "options/table.h"

const struct command_spec command_specs[] = {
	[COMMAND_NONE] = {
		NULL, "[OPTIONS] COMMAND [OPTIONS]",
		"Profile a Linux target that has nothing but the perfnet module",
		"perfnet receive -g   # and on the target: insmod perfnet.ko dest=HOST",
	},
	[COMMAND_RECEIVE] = {
		"receive", "receive [OPTIONS]",
		"Wait for a target loaded with dest=, and write perf.data",
		"perfnet receive -g -F 999",
	},
	[COMMAND_RECORD] = {
		"record", "--remote TARGET record [OPTIONS] [--] [COMMAND...]",
		"Record on a target, and write perf.data",
		"perfnet --remote root@board record -a -g sleep 60",
	},
	[COMMAND_STAT] = {
		"stat", "--remote TARGET stat [record] [OPTIONS] [--] [COMMAND...]",
		"Count events on a target",
		"perfnet --remote 192.0.2.2 --keyfile lab.key stat -a sleep 1",
	},
	[COMMAND_TRACE] = {
		"trace", "--remote TARGET trace [OPTIONS] [--] [COMMAND...]",
		"Print a target's events or system calls as they happen",
		"perfnet --remote 192.0.2.2 --keyfile lab.key trace -e kprobe:icmp_rcv",
	},
	[COMMAND_TOP] = {
		"top", "--remote TARGET top [OPTIONS]",
		"Show a target's hottest functions as it runs",
		"perfnet --remote root@board top",
	},
	[COMMAND_SCHED] = {
		"sched", "--remote TARGET sched record [RECORD OPTIONS] [COMMAND...]",
		"Record the scheduler's events, for perf sched",
		"perfnet --remote root@board sched record sleep 5",
	},
	[COMMAND_LOCK] = {
		"lock", "--remote TARGET lock record [RECORD OPTIONS] [COMMAND...]",
		"Record the kernel's locks, for perf lock",
		"perfnet --remote root@board lock record -a sleep 5",
	},
	[COMMAND_KMEM] = {
		"kmem", "--remote TARGET kmem [OPTIONS] record [RECORD OPTIONS] ...",
		"Record the kernel's allocations, for perf kmem",
		"perfnet --remote root@board kmem --page record sleep 5",
	},
	[COMMAND_TIMECHART] = {
		"timechart", "--remote TARGET timechart record [OPTIONS] [COMMAND...]",
		"Record tasks and CPU states, for perf timechart",
		"perfnet --remote root@board timechart record sleep 5",
	},
	[COMMAND_COMPARE] = {
		"compare", "compare [--threshold PERCENT] OLD.json NEW.json",
		"Compare two outputs of stat -j, and fail if a count has grown",
		"perfnet compare --threshold 1 old.json new.json",
	},
	[COMMAND_EXPORT] = {
		"export", "export [-i perf.data] [-e EVENT] -o FILE",
		"Make a flame graph, folded stacks or a pprof file of a recording",
		"perfnet export -o flame.svg",
	},
	[COMMAND_LIST] = {
		"list", "--remote TARGET list [OPTIONS] [GLOB...]",
		"List a target's events",
		"perfnet --remote 192.0.2.2 --keyfile lab.key list 'sched:*'",
	},
	[COMMAND_STATUS] = {
		"status", "--remote TARGET status [OPTIONS]",
		"Show a target's links and recordings",
		"perfnet --remote 192.0.2.2 --keyfile lab.key status",
	},
	[COMMAND_KEYGEN] = {
		"keygen", "keygen FILE",
		"Make a key for the host and a target to share",
		"perfnet keygen lab.key",
	},
	[COMMAND_REPAIR] = {
		"repair", "repair FILE",
		"Make an ordinary perf.data of a recording that was cut short",
		"perfnet repair perf.data",
	},
	[COMMAND_ADDMAP] = {
		"addmap", "addmap [-p PID] FILE MAP",
		"Give a finished recording the names in a runtime's perf-PID.map",
		"perfnet addmap perf.data perf-1234.map",
	},
};
