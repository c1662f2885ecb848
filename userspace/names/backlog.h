/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A live consumer gets a sample before the files that it touches have been fetched. So the sample
 * waits here with its placed frames, until its round has ended and the consumer may make requests.
 */
#ifndef PERFNET_NAMES_BACKLOG_H
#define PERFNET_NAMES_BACKLOG_H

#include "names/namer.h"
#include "pipeline/live.h"

#define BACKLOG_WANTS	(WANT_ORDER | WANT_MAPS | WANT_FILES_EARLY)

struct late_sample {
	const struct event *event;
	u64 time, period;
	u32 pid, tid, cpu;
	char comm[16];
	const char *text;	/* the consumer's */
	const struct stack_frame *frames;
	u32 nr_frames;
};

typedef void late_sample_fn(void *data, const struct late_sample *sample);

/* @take gets each sample, in the order that they were added. */
struct backlog *backlog_new(struct live_source *live, late_sample_fn *take, void *data);
void backlog_free(struct backlog *backlog);

/* A record that is no sample, or that is added without @with_frames, only keeps its place. */
void backlog_add(struct backlog *backlog, const struct ordered_record *record, bool with_frames,
		 const char *text);

/* The consumer calls these from its operations of the same name. */
void backlog_sideband(struct backlog *backlog, const struct record_copy *copy);
void backlog_end_round(struct backlog *backlog);
bool backlog_poll(struct backlog *backlog, GError **error);

/* Passes on all that is left. The link may have ended. */
void backlog_finish(struct backlog *backlog);

/* Says which code has had no names, and why. */
void backlog_summarize(struct backlog *backlog);

#endif
