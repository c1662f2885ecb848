/* SPDX-License-Identifier: GPL-2.0 */
/* One recording, from BEGIN to END, whoever dialled. */
#ifndef PERFNET_RECORD_RECORDER_H
#define PERFNET_RECORD_RECORDER_H

#include "measure/workload.h"
#include "record/stream.h"

struct recorder {
	const struct options *options;
	struct target *target;
	struct workload workload;
	struct plan *plan;
	struct counters *counters;
	struct files *files;
	struct kernel *kernel;
	struct stream *stream;
	struct printer *printer;
	u64 ring_size, ack_size;
	u32 walk_flags;

	/* After task records were lost. */
	u64 tracking_lost;
	u64 next_check;

	/* outputs.c */
	char *path;
	GQueue finished;	/* names, for --switch-max-files */
	u64 opened_at;
	u64 earlier_bytes;	/* in finished files */
	u64 switched_bytes;	/* of the stream, at the last switch */
	u64 snapshots;

	/* show.c */
	u64 status_at, status_bytes;
};

/*
 * Returns the exit status, having said what there is to say. If the recording
 * never started it returns -1 and sets @error, and the caller ends the link.
 */
int record(struct target *target, const struct options *options, GError **error);

/* setup.c: up to the point where the events run. */
bool recorder_open(struct recorder *recorder, GError **error);
bool recorder_start(struct recorder *recorder, GError **error);

/* outputs.c */
const char *outputs_path(const struct options *options);
bool outputs_check(const struct options *options, GError **error);
struct output *outputs_open(struct recorder *recorder, GError **error);
bool outputs_switch_due(struct recorder *recorder);
bool outputs_switch(struct recorder *recorder, GError **error);
bool outputs_snapshot(struct recorder *recorder, GError **error);

/* Makes @output seekable, says what it holds, and frees it. */
bool outputs_finish(struct recorder *recorder, struct output *output, const struct tally *tally,
		    const char *name, GError **error);
char *outputs_final_name(struct recorder *recorder, bool last);

/* show.c */
void show_progress(struct recorder *recorder);
void show_tally(const struct recorder *recorder, const char *what, const struct tally *tally,
		u64 bytes);

#endif
