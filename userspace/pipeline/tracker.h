/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the tasks and their maps through time, and gives each map's file an id. */
#ifndef PERFNET_PIPELINE_TRACKER_H
#define PERFNET_PIPELINE_TRACKER_H

#include "pipeline/consumer.h"
#include "pipeline/order.h"
#include "pipeline/selection.h"

/*
 * The records that the tracker makes get @event_id. If @files has no target, the
 * maps are taken to have their final ids. With @filters_pids, the source sends
 * the task records of all processes, and only those that -p follows are kept.
 */
struct tracker *tracker_new(struct consumer *consumer, struct files *files,
			    const struct options *options, u64 sample_type, u64 event_id,
			    bool filters_pids);
void tracker_free(struct tracker *tracker);

/* Takes over @selection, which then decides on the queued samples of SELECTOR_HOST. */
void tracker_select(struct tracker *tracker, struct selection *selection);

/* Where the addresses that samples touch are to be added. */
struct order *tracker_order(struct tracker *tracker);

/* For a stage, within take(): it has found these frames, so their files need symbols. */
void tracker_touch_callers(struct tracker *tracker, const struct sample *sample, const u64 *frames,
			   u32 count);

/* Under -p, counts @pid among the followed processes. */
void tracker_follow(struct tracker *tracker, u32 pid);

/* Whether records of @type are for tracker_take(). */
bool tracker_takes(const struct tracker *tracker, u32 type);

/* @event is set if consumer_claim() was true for it. False if the record is malformed. */
bool tracker_take(struct tracker *tracker, const struct event *event, const u8 *record, size_t len);

/* Records about the kernel's modules and generated code, cgroups and namespaces. */
void tracker_take_kernel_records(struct tracker *tracker, const GByteArray *records);

/* Copies a record, for consumer_deliver() when its turn comes. */
void tracker_queue(struct tracker *tracker, const struct event *event, const u8 *record,
		   size_t len);

/* While maps wait for their ids, tracker_defer() copies what must follow them, and says so. */
bool tracker_is_deferring(const struct tracker *tracker);
bool tracker_defer(struct tracker *tracker, const u8 *record, size_t len);

/* Makes a map for the function that a JIT marker names. */
void tracker_name_code(struct tracker *tracker, const struct trailer *trailer, u64 address,
		       u64 size, const char *name);

/* Takes the records of walk_tasks(). */
bool tracker_walk(struct tracker *tracker, struct target *target, u32 flags, u32 only,
		  GError **error);

/* Asks the target about newly mapped files, and passes on the maps that waited for that. */
bool tracker_identify_files(struct tracker *tracker, GError **error);

/*
 * Delivers all up to time @limit; UINT64_MAX also drains the stages. False if a
 * map still waits for its id, or a stage for a file.
 */
bool tracker_advance(struct tracker *tracker, u64 limit);

/* The latest time of the records that came from no ring. */
u64 tracker_newest(const struct tracker *tracker);

#endif
