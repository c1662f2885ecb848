// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>

#include "pipeline/chain_stats.h"
#include "util/message.h"

/* Fewer chains say too little about a workload. */
#define ENOUGH_FOR_A_HINT	100

static const struct {
	const char *cause;
	const char *remedy;	/* or NULL */
	bool names_file;
} reasons[NR_ENDS] = {
	[PERFNET_END_DEPTH] = {
		.cause = "the limit of their depth",
		.remedy = "raise it with --call-graph unwind,DEPTH",
	},
	[PERFNET_END_NO_RULE] = {
		.cause = "code with no unwind information",
		.remedy = "build it with -fasynchronous-unwind-tables, or install its debug file",
		.names_file = true,
	},
	[PERFNET_END_UNREADABLE] = { .cause = "a part of the stack that was not in memory" },
	[PERFNET_END_BROKEN] = { .cause = "a frame that leads to no caller", .names_file = true },
	[PERFNET_END_NO_ROOM] = {
		.cause = "the end of a dump that had no room for more",
		.remedy = "try a lower rate, on a thin link a smaller -m, and for perf's dumps -e EVENT/stack-size=65528/",
	},
	[END_NO_FILE] = {
		.cause = "a file that the host could not get",
		.remedy = "give --symfs a tree that has it",
		.names_file = true,
	},
	[END_REMAPPED] = {
		.cause = "code that had just been mapped in the place of other code",
		.names_file = true,
	},
	[END_NOT_TAKEN] = {
		.cause = "the kernel's half, since perf's writer took them, for a KVM guest or while the clock stood still",
		.remedy = "use --writer=kernel",
	},
};

/* If one file has most of the votes, it is the one that is left. */
void chain_stats_add(struct chain_stats *stats, int end, const char *file)
{
	struct chain_end *tally = &stats->ends[end];

	tally->count++;
	if (!file || !reasons[end].names_file)
		return;
	if (!tally->lead)
		g_strlcpy(tally->file, file, sizeof(tally->file));
	tally->lead += strncmp(tally->file, file, sizeof(tally->file) - 1) ? -1 : 1;
}

static void print_unwound(const struct chain_stats *stats)
{
	u64 whole = stats->ends[PERFNET_END_WHOLE].count, all = whole;
	g_autoptr(GString) line = g_string_new(NULL);
	int worst = PERFNET_END_DEPTH;

	for (int end = worst; end < NR_ENDS; end++) {
		all += stats->ends[end].count;
		if (stats->ends[end].count > stats->ends[worst].count)
			worst = end;
	}
	if (!all)
		return;

	/* Rounded down, so that 100% means all. */
	g_string_printf(line, "%.1f%% of %" PRIu64 " user stacks are whole",
			floor(1000.0 * (double)whole / (double)all) / 10, all);
	if (whole < all)
		g_string_append_printf(line, "; of the other %" PRIu64 ", %" PRIu64 " end at %s",
				       all - whole, stats->ends[worst].count, reasons[worst].cause);
	if (*stats->ends[worst].file) {
		g_autofree char *name = escape(stats->ends[worst].file);

		g_string_append_printf(line, ", as in %s", name);
	}
	if (whole < all && reasons[worst].remedy)
		g_string_append_printf(line, "; %s", reasons[worst].remedy);
	message_info("%s", line->str);

	message_debug("%" PRIu64 " stacks came with a dump", stats->dumps);
	for (int end = PERFNET_END_DEPTH; end < NR_ENDS; end++) {
		if (stats->ends[end].count)
			message_debug("%" PRIu64 " stacks end at %s", stats->ends[end].count,
				      reasons[end].cause);
	}
}

void chain_stats_print(const struct chain_stats *stats)
{
	print_unwound(stats);
	if (stats->by_fp >= ENOUGH_FOR_A_HINT && stats->by_fp_short > stats->by_fp / 2)
		message_info("%.0f%% of the user stacks end after one or two frames, as in code with no frame pointers; use --call-graph unwind",
			     100.0 * (double)stats->by_fp_short / (double)stats->by_fp);
}
