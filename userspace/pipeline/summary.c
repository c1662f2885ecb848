// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "pipeline/summary.h"
#include "util/message.h"

/* The target counts its losses, so they are unknown if the recording ended without asking it. */
static char *describe_count(const struct output_stats *stats)
{
	bool is_exact = stats->is_exact && !stats->may_have_lost_more;

	if (!is_exact && !stats->lost)
		return g_strdup("an unknown number");
	return g_strdup_printf("%s%" PRIu64, is_exact ? "" : "at least ", stats->lost);
}

static char *describe_ring_loss(const struct live_source *live)
{
	u64 larger = CLAMP(live->ring_size >> 18, 1, PERFNET_MAX_RING >> 20);

	if (live->options->overwrite)
		return g_strdup("lost while snapshots were being sent; take fewer, or try a smaller -m");
	if (larger << 20 > live->largest_ring)
		return g_strdup("lost to full rings; try a lower rate, or a faster link or reader");
	return g_strdup_printf("lost to full rings; try -m %" PRIu64
			       "M, a lower rate, or a faster link or reader", larger);
}

/* This is printed even with -q, so that no record is lost silently. */
static void warn_of_loss(const struct output_stats *stats, u64 lost, const char *fate)
{
	if (lost)
		message_warn("%" PRIu64 " samples (%.1f%%) were %s", lost,
			     100.0 * (double)lost / ((double)stats->lost + (double)stats->samples),
			     fate);
}

static void summarize_waits(const struct wait_stats *waits)
{
	g_autofree char *dropped = g_strdup_printf("; %" PRIu64 " shorter ones were dropped",
						   waits->dropped);

	message_info("%" PRIu64 " waits: %.3f s sleeping or stopped, %.3f s in disk sleep, %.3f s waiting for a CPU%s",
		     waits->kept,
		     (double)(waits->time[WAIT_SLEEPING] + waits->time[WAIT_STOPPED]) / NS_PER_S,
		     (double)waits->time[WAIT_ON_DISK] / NS_PER_S,
		     (double)waits->time[WAIT_FOR_CPU] / NS_PER_S, waits->dropped ? dropped : "");
	if (waits->unpaired)
		message_warn("%" PRIu64 " waits are missing, since the record of their end was lost; try a larger -m",
			     waits->unpaired);
}

void live_summarize(const struct live_source *live, const char *what,
		    const struct output_stats *stats, u64 bytes)
{
	g_autofree char *ring_loss = describe_ring_loss(live);
	g_autofree char *count = describe_count(stats);

	message_info("%s: %" PRIu64 " samples, %s lost, %.1f MB in %.1f s", what, stats->samples,
		     count, (double)bytes / 1e6, (double)(stats->ended - stats->began) / NS_PER_S);

	warn_of_loss(stats, stats->lost_to_rings, ring_loss);
	warn_of_loss(stats, stats->unwritten, "received, but could not be written");
	warn_of_loss(stats, stats->lost - stats->lost_to_rings - stats->unwritten,
		     "dropped by the target's PMU; try a lower rate, or fewer precise events");
	if (stats->is_mixed)
		message_warn("that count includes any task records that were lost, which the target's kernel does not tell apart; so some samples may lack names");
	if (stats->lost_tracking)
		message_warn("%" PRIu64 " task records were lost, so some samples may lack names; try a larger -m",
			     stats->lost_tracking);
	if (stats->throttles)
		message_info("the target's kernel paused sampling %" PRIu64 " times, to keep to its perf_event_max_sample_rate; try a lower rate",
			     stats->throttles);
	if (!stats->samples && options_select_tasks(live->options))
		message_info("no chosen task was sampled; check the name with 'ps -eo user,comm' on the target");
	chain_stats_print(&stats->chains);
	if (live->options->off_cpu)
		summarize_waits(&stats->waits);
}
