// SPDX-License-Identifier: GPL-2.0
/* perf's options that perfnet lacks, so that a refusal can tell them from misspelt ones. */
#include "options/table.h"

#define NEEDS_BPF	"it is for BPF programs, and perfnet loads none"
#define NEEDS_AUX	"it is for AUX tracing, which perfnet does not do"
#define NEEDS_TABLES	"it needs a vendor's tables of events and metrics; give raw events with -e"

static const char *const record_bpf[] = {
	"--clang-opt", "--clang-path", "--setup-filter", "--vmlinux", NULL
};

static const char *const record_aux[] = {
	"-S", "--snapshot", "--aux-sample", "--kcore", NULL
};

static const char *const any_tables[] = {
	"--pfm-events", NULL
};

static const char *const stat_bpf[] = {
	"-b", "--bpf-prog", "--bpf-attr-map", "--bpf-counters", NULL
};

static const char *const stat_tables[] = {
	"-T", "--transaction", "--topdown", "--td-level", "--iostat", "--smi-cost",
	"--record-tpebs", "--tpebs-mode", NULL
};

static const char *const top_others[] = {
	"-D", "-M", "-S", "-b", "-f", "-j", "-k", "-r", "-w", "--all-cgroups", "--asm-raw",
	"--branch-any", "--branch-filter", "--column-widths", "--comms", "--count-filter",
	"--demangle-kernel", "--disassembler-style", "--dsos", "--dump-symtab", "--fields",
	"--force", "--group", "--group-sort-idx", "--hierarchy", "--ignore-callees",
	"--ignore-vmlinux", "--kallsyms", "--max-stack", "--namespaces", "--no-bpf-event",
	"--num-thread-synthesize", "--objdump", "--overwrite", "--percent-limit", "--percentage",
	"--prefix", "--prefix-strip", "--proc-map-timeout", "--raw-trace", "--realtime",
	"--show-on-off-events", "--show-total-period", "--source", "--stitch-lbr", "--switch-off",
	"--switch-on", "--sym-annotate", "--symbols", "--tui", "--vmlinux", NULL
};

static const struct {
	unsigned int where;
	const char *why;
	const char *const *options;
} unsupported[] = {
	{ FOR_RECORDING, NEEDS_BPF, record_bpf },
	{ FOR_RECORDING, NEEDS_AUX, record_aux },
	{ FOR_RECORDING | FOR(COMMAND_STAT), NEEDS_TABLES, any_tables },
	{ FOR(COMMAND_STAT), NEEDS_BPF, stat_bpf },
	{ FOR(COMMAND_STAT), NEEDS_TABLES, stat_tables },
	{ FOR(COMMAND_TOP), "'perfnet top --help-all' lists what is", top_others },
};

const char *option_why_unsupported(enum command command, const char *option)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unsupported); i++)
		if (unsupported[i].where & FOR(command) &&
		    g_strv_contains(unsupported[i].options, option))
			return unsupported[i].why;
	return NULL;
}
