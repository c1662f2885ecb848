/* SPDX-License-Identifier: GPL-2.0 */
/* The rings' records: checked, counted, and written from where they were received. */
#ifndef PERFNET_RECORD_STREAM_H
#define PERFNET_RECORD_STREAM_H

#include "measure/counters.h"
#include "record/ties.h"
#include "record/tracker.h"
#include "symbols/kernel.h"

struct tally {
	u64 samples;
	u64 lost;		/* samples */
	u64 lost_tracking;
	u64 ended;		/* by the host's clock */
	struct contents contents;
};

struct stream {
	struct sink sink;
	struct counters *counters;
	struct kernel *kernel;
	struct tracker tracker;
	struct ties ties;	/* empty between passes, and so when the output changes */
	GHashTable *by_id;	/* struct counter */
	u64 last_id;
	const struct counter *last_counter;
	u32 last_pid;

	struct tally tally;	/* of the present output */
	u64 bytes;
	u64 newest;		/* time */
	bool triggered;
	bool saw_loss;
	u64 *lost_written;	/* by LOST records, for each CPU */
	u64 *lost_tallied;	/* for each CPU of each counter in turn */
	u64 lost_unsettled;	/* in LOST records since stream_account() */

	/* rounds.c */
	bool no_delay;
	unsigned int holds_rounds;
	bool postponed, mid_pass;
	u64 passes, pass_time;
	u64 fence, fence_time;	/* the last pass begun when a round was closed */
	u64 limit;		/* the newest time then */
	unsigned int rounds_owed;
};

struct stream *stream_new(struct counters *counters, struct files *files, struct kernel *kernel);
void stream_free(struct stream *stream);

/* NULL if no event has that id. */
const struct counter *stream_counter(struct stream *stream, u64 id);

/* To be called before any record of @counter is written. */
void stream_will_write(struct stream *stream, const struct counter *counter);

/* The event that has the task records. */
const struct counter *stream_tracking(const struct stream *stream);

/* loss.c. Reads the exact losses, and writes what the rings have not told. */
bool stream_account(struct stream *stream, bool last, GError **error);

/* rounds.c */
void rounds_pass(struct sink *sink, u64 time);

/* The work that needs requests: ids, modules, and for a pipe, symbols. */
bool rounds_tend(struct stream *stream, GError **error);

/* Everything has come, for this output at least. */
bool rounds_drain(struct stream *stream, GError **error);

#endif
