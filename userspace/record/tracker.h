/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Task records on their way to the output: it gives every executable map an
 * id, leaves out other processes' records under -p, and follows the tasks to
 * learn which files the samples touch.
 */
#ifndef PERFNET_RECORD_TRACKER_H
#define PERFNET_RECORD_TRACKER_H

#include "data/layout.h"
#include "data/output.h"
#include "record/members.h"
#include "record/order.h"
#include "record/tasks.h"

struct printer;

struct tracker {
	struct files *files;
	struct tasks tasks;
	struct order order;
	u64 sample_type;
	u64 event_id;		/* for the records that we make */
	bool keeps_ids;		/* false with -B */
	bool samples_come_late;	/* --overwrite */

	/* Both NULL when a printer takes the records; @next is set during a switch. */
	struct output *output, *next;
	struct printer *printer;
	GByteArray *marker_event;	/* its description, if the output has yet to get that */

	GQueue waiting;		/* maps whose file has no id yet, and what must follow them */
	GHashTable *waiting_times;
	size_t deferred_bytes;
	u64 walk_time;
	u64 newest;		/* time of the records that came from no ring */
	u64 released;		/* a reader may have dealt with all up to this time */
	bool may_miss_maps;	/* a sample may have come after the end of its map */

	/* NULL unless the target sends every process's records, and we want a few. */
	struct members *members;
	bool admits_walked;

	GByteArray *scratch;
};

void tracker_init(struct tracker *tracker, struct files *files, u64 sample_type, u64 event_id);
void tracker_clear(struct tracker *tracker);

/* A record from a ring, trailer included. False if it is malformed. */
bool tracker_take(struct tracker *tracker, const u8 *record, size_t len);

/* True if it has taken a copy of a record, to write that after a map which is waiting. */
bool tracker_defer(struct tracker *tracker, const u8 *record, size_t len);

/* A sample or a loss, for the printer. */
void tracker_keep(struct tracker *tracker, u64 time, const u8 *record, size_t len,
		  const void *source);

/* To be called before a marker is written. */
void tracker_announce_markers(struct tracker *tracker);

/* A marker's word that there is code called @name at @address. */
void tracker_name_code(struct tracker *tracker, const struct trailer *trailer, u64 address,
		       u64 size, const char *name);

/* @only as for walk_tasks(). During a switch, the records go to ->next alone. */
bool tracker_walk(struct tracker *tracker, u32 flags, u32 only, GError **error);

/* Has files held, and lets the maps that waited for that go on. */
bool tracker_settle(struct tracker *tracker, GError **error);

/* All records up to @limit have come. False if some must be settled first. */
bool tracker_advance(struct tracker *tracker, u64 limit);

/* Records that belong in every open output. */
void tracker_write(struct tracker *tracker, const GByteArray *records);

#endif
