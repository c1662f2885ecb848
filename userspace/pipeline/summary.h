/* SPDX-License-Identifier: GPL-2.0 */
/* What an output holds, and why it lacks the rest. */
#ifndef PERFNET_PIPELINE_SUMMARY_H
#define PERFNET_PIPELINE_SUMMARY_H

#include "pipeline/live.h"

/* Prints the closing line for an output, and warns of any loss. */
void live_summarize(const struct live_source *live, const char *what,
		    const struct output_stats *stats, u64 bytes);

#endif
