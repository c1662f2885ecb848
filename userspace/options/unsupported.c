// SPDX-License-Identifier: GPL-2.0
/* perf's options that perfnet lacks, so that a refusal can tell them from misspelt ones. */
#include "options/table.h"

#define NEEDS_BPF	"it is for BPF programs, and perfnet loads none"
#define NEEDS_AUX	"it is for AUX tracing, which perfnet does not do"
#define NEEDS_TABLES	"it needs a vendor's tables of events and metrics; give raw events with -e"

static const struct {
	unsigned int where;
	const char *why;
	const char *options;	/* with a blank on both sides of each */
} unsupported[] = {
	{ FOR_RECORDING, NEEDS_BPF, " --clang-opt --clang-path --setup-filter --vmlinux " },
	{ FOR_RECORDING, NEEDS_AUX, " -S --snapshot --aux-sample --kcore " },
	{ FOR_RECORDING | FOR(COMMAND_STAT), NEEDS_TABLES, " --pfm-events " },
	{ FOR(COMMAND_STAT), NEEDS_BPF, " -b --bpf-prog --bpf-attr-map --bpf-counters " },
	{ FOR(COMMAND_STAT), NEEDS_TABLES,
	  " -T --transaction --topdown --td-level --iostat --smi-cost --record-tpebs --tpebs-mode " },
	{ FOR(COMMAND_TOP), "'perfnet top --help-all' lists what is",
	  " -D -M -S -b -f -j -k -r -w --all-cgroups --asm-raw --branch-any --branch-filter"
	  " --column-widths --comms --count-filter --demangle-kernel --disassembler-style --dsos"
	  " --dump-symtab --fields --force --group --group-sort-idx --hierarchy --ignore-callees"
	  " --ignore-vmlinux --kallsyms --max-stack --namespaces --no-bpf-event"
	  " --num-thread-synthesize --objdump --overwrite --percent-limit --percentage --prefix"
	  " --prefix-strip --proc-map-timeout --raw-trace --realtime --show-on-off-events"
	  " --show-total-period --source --stitch-lbr --switch-off --switch-on --sym-annotate"
	  " --symbols --tui --vmlinux " },
};

const char *option_why_unsupported(enum command command, const char *option)
{
	g_autofree char *word = g_strconcat(" ", option, " ", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(unsupported) && !strchr(option, ' '); i++)
		if (unsupported[i].where & FOR(command) && strstr(unsupported[i].options, word))
			return unsupported[i].why;
	return NULL;
}
