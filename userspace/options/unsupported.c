// SPDX-License-Identifier: GPL-2.0
/* perf's options that perfnet lacks, so that a refusal can tell them from misspelt ones. */
#include "options/table.h"

static const char *const unsupported_in_record[] = {
	"-I", "-P", "-R", "-S", "-T", "-W", "-n", "-r", "-s", "-u", "-z", "--affinity", "--aio",
	"--all-cgroups", "--all-kernel", "--all-user", "--aux-sample", "--buildid-all",
	"--buildid-mmap", "--clang-opt", "--clang-path", "--code-page-size", "--compression-level",
	"--control", "--data-mmap", "--data-page-size", "--debuginfod", "--dry-run", "--group",
	"--inherit", "--intr-regs", "--kcore", "--kernel-callchains", "--latency", "--mmap-flush",
	"--namespaces", "--no-bpf-event", "--no-samples", "--num-thread-synthesize",
	"--per-thread", "--period", "--pfm-events", "--phys-data",
	"--proc-map-timeout", "--raw-samples", "--realtime", "--running-time",
	"--sample-identifier", "--sample-mem-info", "--setup-filter", "--snapshot", "--stat",
	"--strict-freq", "--synth", "--tail-synthesize", "--threads", "--timestamp",
	"--timestamp-boundary", "--timestamp-filename", "--transaction", "--uid",
	"--user-callchains", "--user-regs", "--vmlinux", "--weight", NULL
};

static const char *const unsupported_in_stat[] = {
	"-B", "-D", "-M", "-S", "-T", "-b", "-d", "-g", "-n", "--affinity", "--all-kernel",
	"--all-user", "--append", "--big-num", "--bpf-attr-map", "--bpf-counters", "--bpf-prog",
	"--control", "--cputype", "--delay", "--detailed", "--for-each-cgroup", "--group",
	"--hide-zero-events", "--hybrid-merge", "--interval-clear", "--interval-count", "--iostat",
	"--log-fd", "--metric-no-group", "--metric-no-merge", "--metric-no-threshold",
	"--metric-only", "--metrics", "--no-big-num", "--no-csv-summary", "--no-merge",
	"--no-scale", "--null", "--per-cache", "--per-cluster", "--per-core", "--per-die",
	"--per-node", "--per-socket", "--per-thread", "--percore-show-thread", "--pfm-events",
	"--pmu-filter", "--post", "--pre", "--record-tpebs", "--scale", "--smi-cost", "--summary",
	"--sync", "--table", "--td-level", "--timeout", "--topdown", "--tpebs-mode",
	"--transaction", NULL
};

static const char *const unsupported_in_top[] = {
	"-D", "-M", "-S", "-b", "-f", "-j", "-k", "-r", "-u", "-w", "--all-cgroups", "--asm-raw",
	"--branch-any", "--branch-filter", "--column-widths", "--comms", "--count-filter",
	"--demangle-kernel", "--disassembler-style", "--dsos", "--dump-symtab", "--fields",
	"--force", "--group", "--group-sort-idx", "--hierarchy", "--ignore-callees",
	"--ignore-vmlinux", "--kallsyms", "--max-stack", "--namespaces", "--no-bpf-event",
	"--num-thread-synthesize", "--objdump", "--overwrite", "--percent-limit", "--percentage",
	"--prefix", "--prefix-strip", "--proc-map-timeout", "--raw-trace", "--realtime",
	"--show-on-off-events", "--show-total-period", "--source", "--stitch-lbr", "--switch-off",
	"--switch-on", "--sym-annotate", "--symbols", "--tui", "--uid", "--vmlinux", NULL
};

bool option_is_unsupported(enum command command, const char *option)
{
	if (command == COMMAND_STAT)
		return g_strv_contains(unsupported_in_stat, option);
	if (command == COMMAND_TOP)
		return g_strv_contains(unsupported_in_top, option);
	return (FOR(command) & FOR_RECORDING) && g_strv_contains(unsupported_in_record, option);
}
