/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The end of the pipeline:
 *
 *	source -> decoder -> tracker -> order, if asked -> stages -> consumer
 *
 * A consumer gets records in one of two ways. Without WANT_ORDER, write() gets
 * them as they lie in the receive buffer, in each ring's own order. With it,
 * take() gets copies in time order. The records of an event that a stage has
 * claimed are always sorted, and reach the consumer through that stage.
 */
#ifndef PERFNET_PIPELINE_CONSUMER_H
#define PERFNET_PIPELINE_CONSUMER_H

#include "events/events.h"
#include "pipeline/copy.h"
#include "pipeline/tasks.h"

enum {
	WANT_MAPS	 = 1 << 0,	/* and the files that samples touch, in the cache */
	WANT_ORDER	 = 1 << 1,
	WANT_FILES_EARLY = 1 << 2,	/* by the end of each round, not only of the recording */
	WANT_LOW_LATENCY = 1 << 3,	/* with --no-buffering, a round for every pass */
	WANT_STDOUT	 = 1 << 4,	/* so a command's own goes to stderr */
};

/* A record whose turn has come. Task records are not among these; they change ->tasks. */
struct ordered_record {
	const struct event *event;
	const struct perf_event_attr *attr;	/* the event's, before this stage changed it */
	const struct perf_event_header *header;
	struct sample sample;		/* of other records: pid, tid, time and cpu alone */
	const struct tasks *tasks;	/* as of the record's time */
	bool may_wait;			/* for stage_await_file() */
};

struct consumer;
struct live_source;

struct consumer_ops {
	/* These get records while the link is being read, so they may not make requests. */
	void (*take)(struct consumer *consumer, const struct ordered_record *record);
	void (*write)(struct consumer *consumer, const void *records, size_t len);

	/* Optional: write() for a long run, which stays valid until wait(). */
	void (*write_behind)(struct consumer *consumer, const void *records, size_t len);
	void (*wait)(struct consumer *consumer);

	/* Optional: a record about a task, a map or the kernel's code. */
	void (*sideband)(struct consumer *consumer, const struct record_copy *copy);

	/* Optional: perf's FINISHED_ROUND. */
	void (*end_round)(struct consumer *consumer);

	/* Optional: the target is about to drop its copy of what has been written. */
	bool (*sync)(struct consumer *consumer, GError **error);

	/* Only a live source calls these four. open() and the optional poll() may make requests. */
	bool (*open)(struct consumer *consumer, struct live_source *live, GError **error);
	bool (*poll)(struct consumer *consumer, GError **error);
	bool (*is_over)(struct consumer *consumer);
	bool (*finish)(struct consumer *consumer, GError **error);

	void (*free)(struct consumer *consumer);
};

struct consumer {
	const struct consumer_ops *ops;
	unsigned int wants;
	unsigned int output;	/* counts a series of outputs, for file_id_in_output() */

	/* The pipeline's. */
	struct stage *stages;
	const struct tasks *tasks;
	struct file *awaited;
	bool awaits_poll;
};

struct stage_ops {
	unsigned int wants;	/* added to the consumer's */

	/* True to get @event's records. It may set @event's attr to describe what it will emit. */
	bool (*claim)(struct stage *stage, struct event *event);

	/* Whatever this does not give to stage_emit(), now or later, is dropped. */
	void (*take)(struct stage *stage, const struct ordered_record *record);

	/*
	 * Optional: a live source calls this often, with rounds held, and it may make requests. It
	 * goes on calling it after the events have stopped, for as long as the stage waits.
	 */
	bool (*poll)(struct stage *stage, bool is_recording, GError **error);

	/*
	 * Optional: all records up to @time have been delivered. Returns the time of the oldest
	 * that the stage still holds back, or UINT64_MAX.
	 */
	u64 (*advance)(struct stage *stage, u64 time);

	/* Optional: an output ends, so what the stage holds back is due. */
	void (*drain)(struct stage *stage);
	void (*free)(struct stage *stage);
};

struct stage {
	const struct stage_ops *ops;
	bool is_busy;		/* poll() has more to do, so the source is not to sleep */

	/* The pipeline's. */
	struct consumer *consumer;
	struct stage *next;
	GHashTable *claimed;	/* for each event, the attr of its records as they come in */
};

/* Takes over @stage, which runs after those that were added before. */
void consumer_add_stage(struct consumer *consumer, struct stage *stage);
void consumer_free(struct consumer *consumer);

/* Offers @event to the stages. True if its records must go through consumer_deliver(). */
bool consumer_claim(struct consumer *consumer, struct event *event);

/* False if a stage waits, and must get this record again. */
bool consumer_deliver(struct consumer *consumer, const struct event *event,
		      const struct perf_event_header *header, bool may_wait);
u64 consumer_advance_stages(struct consumer *consumer, u64 time);
void consumer_drain_stages(struct consumer *consumer);
bool consumer_poll_stages(struct consumer *consumer, bool is_recording, GError **error);
bool consumer_is_busy(const struct consumer *consumer);

/* Passes a record to the next stage that has claimed @event, or else to the consumer. */
void stage_emit(struct stage *stage, const struct event *event,
		const struct perf_event_header *header);

/*
 * True if take() must return at once, and will get @record again when @file has
 * been fetched. Only the first stage that gets a record can wait, and only while
 * there is room for the records behind it; otherwise the cache may lack @file.
 */
bool stage_await_file(struct stage *stage, const struct ordered_record *record, struct file *file);

/* The same, for something that the stage's own poll() will get. The record must ->may_wait. */
void stage_await_poll(struct stage *stage);

#endif
