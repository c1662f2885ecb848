/* SPDX-License-Identifier: GPL-2.0 */
/* Checks and counts a source's records, and passes each on to the tracker or the consumer. */
#ifndef PERFNET_PIPELINE_DECODER_H
#define PERFNET_PIPELINE_DECODER_H

#include "data/convert.h"
#include "pipeline/chain_stats.h"
#include "pipeline/reverse.h"
#include "pipeline/tracker.h"
#include "symbols/kernel.h"

enum wait_kind { WAIT_SLEEPING, WAIT_ON_DISK, WAIT_STOPPED, WAIT_FOR_CPU, NR_WAIT_KINDS };

struct wait_stats {
	u64 kept, dropped;	/* by --off-cpu-thresh */
	u64 unpaired;		/* waits with no end, which was lost */
	u64 time[NR_WAIT_KINDS];
};

/* What the present output holds. */
struct output_stats {
	u64 samples;
	u64 lost;		/* samples, for any cause */
	u64 lost_to_rings;	/* part of ->lost, by the events' own counts */
	u64 unwritten;		/* part of ->lost. The PMU dropped the rest */
	u64 lost_in_rings;	/* what LOST records have told since those counts were read */
	u64 lost_tracking;
	u64 throttles;
	bool is_mixed;		/* ->lost_to_rings may include task records */
	bool is_exact;		/* the counts were read at the output's end */
	bool may_have_lost_more;	/* even so */
	u64 began, ended;	/* by the host's clock */
	bool triggered;		/* by --switch-output-event */
	struct contents contents;
	struct chain_stats chains;
	struct wait_stats waits;
};

struct decoder {
	struct output_stats stats;
	u64 sample_type;	/* all events have the same trailer, which this describes */
	u64 newest;		/* the latest time of any record */
	bool saw_loss;
	u64 task_bytes;		/* of the task records so far */
	u32 sender;		/* the target's thread that sends the records; 0 for none */
	u64 *lost_on_cpu;	/* the sum of each CPU's LOST records */
	u64 *lost_in_perfs;	/* the same for perf's forward rings; NULL if events count losses */

	/* The rest is private. */
	struct consumer *consumer;
	struct tracker *tracker;
	struct order *touches;	/* NULL if nobody asks which files the samples touch */
	struct kernel *kernel;
	u32 nr_cpus;
	struct reverser reverser;
	GHashTable *by_id;	/* struct known_event */
	u64 last_id;
	const struct known_event *last_event;
	u32 last_pid;
	u64 window, own_bytes;	/* see watch_feedback() */
};

/* @kernel is NULL if there is no target, and so nothing to fetch. */
void decoder_init(struct decoder *decoder, struct consumer *consumer, struct tracker *tracker,
		  struct kernel *kernel, u64 sample_type, u32 nr_cpus);
void decoder_clear(struct decoder *decoder);

/* @ids, of u64, must outlive the decoder. A stage may change @event's attr. */
void decoder_add_event(struct decoder *decoder, struct event *event, const GArray *ids);

/* NULL if no event has that id. */
const struct event *decoder_event(struct decoder *decoder, u64 id);

/* Takes the whole records at the start of @bytes, and returns their size, or -1. */
ssize_t decoder_take(struct decoder *decoder, u32 ring, const u8 *bytes, size_t len,
		     GError **error);

/* Writes what is held of a backward ring. A snapshot may come in many frames, but in one pass. */
void decoder_end_pass(struct decoder *decoder);

#endif
