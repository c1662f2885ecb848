/* SPDX-License-Identifier: GPL-2.0 */
/* The source that feeds the pipeline from a target, and asks the target what the pipeline lacks. */
#ifndef PERFNET_PIPELINE_LIVE_H
#define PERFNET_PIPELINE_LIVE_H

#include "measure/counters.h"
#include "pipeline/expander.h"

struct live_source {
	struct sink sink;

	/* What a consumer may use. */
	const struct options *options;
	struct target *target;
	struct counters *counters;
	struct files *files;
	struct kernel *kernel;
	struct decoder decoder;
	struct output_stats *stats;	/* the decoder's */
	u64 sample_type, event_id;	/* for the trailers of records that the host makes */
	u64 ring_size;
	u64 largest_ring;		/* that the target has the memory for */
	u64 bytes;			/* from the rings */
	u64 started;
	u64 pass_time;			/* the target's, when its last pass began */

	/* The rest is private. */
	struct consumer *consumer;
	struct expander *expander;
	struct tracker *tracker;
	struct selection *selection;	/* the tracker's, or NULL */
	u32 walk_flags;
	u64 snapshots;
	u64 tracking_lost, next_loss_check;
	u64 task_bytes_checked;

	u64 passes;
	gint64 clock_gap;		/* from the target's clock to ours */
	u64 covered;			/* ->pass_time, by our clock */
	bool mid_pass;
	u64 fence, fence_time;		/* the last pass begun when a round ended */
	u64 round_limit;		/* the newest time then */
	u64 told_limit;			/* the same, for the last end that the consumer got */
	unsigned int rounds_owed, round_holds;
	bool round_postponed;
};

/* Takes over @consumer. The caller then sets the sizes of the rings. */
void live_init(struct live_source *live, struct target *target, const struct options *options,
	       struct consumer *consumer);
void live_clear(struct live_source *live);

/* Fetches the kernel's symbols, and opens the consumer. */
bool live_open(struct live_source *live, struct counters *counters, GError **error);

/* Enables the tracking event and walks the tasks. The caller then enables the other events. */
bool live_start(struct live_source *live, GError **error);
void live_start_clock(struct live_source *live);

/* Does the work that needs requests. It is to be called after each link_pump(). */
bool live_poll(struct live_source *live, GError **error);

/* Stops the events, and takes their last records and losses. */
bool live_stop(struct live_source *live, GError **error);

/* Delivers all that has come, and fetches the touched files. Both go on after a failure. */
bool live_finish(struct live_source *live, GError **error);

/* No round ends between these two. They nest. */
void live_hold_rounds(struct live_source *live);
void live_release_rounds(struct live_source *live);

/* With --overwrite, has the target send what its backward rings hold. */
bool live_snapshot(struct live_source *live, GError **error);

/*
 * For a consumer that begins a new output, with rounds held. Walks the tasks for
 * that one, delivers all that belongs in the old one, and moves ->stats to @old.
 */
bool live_restart_output(struct live_source *live, struct output_stats *old, GError **error);

#endif
