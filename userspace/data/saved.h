/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a finished recording of perfnet's, in either form, and gives its records in time order. */
#ifndef PERFNET_DATA_SAVED_H
#define PERFNET_DATA_SAVED_H

#include "data/describe.h"

struct saved {
	int fd;
	int unpacked;		/* a temporary file with a compressed one's records, or -1 */
	struct description description;
	u64 sample_type;	/* of the trailers */
	GHashTable *events;	/* by id, the index of each, plus one */
	u64 *counts;		/* of each event's samples */
	u64 lost;		/* samples and other records */
	GArray *places;		/* of the records that readers act on, sorted */
	u8 *record;
};

/* A message is to follow the file's name. Call saved_close() after a failure too. */
bool saved_open(struct saved *saved, const char *path, GError **error);
void saved_close(struct saved *saved);

static inline guint saved_nr_events(const struct saved *saved)
{
	return saved->description.events->len;
}

/* NULL if the file has no such feature. */
char *saved_text(struct saved *saved, enum feature feature);

/* Gets a record that is aligned. @event is a sample's index, and -1 for any other record. */
typedef bool saved_record_fn(void *data, const struct perf_event_header *record, int event,
			     GError **error);

/* Of the samples, only those of the events that @chosen has a flag for are read. */
bool saved_replay(struct saved *saved, const bool *chosen, saved_record_fn *take, void *data,
		  GError **error);

/* Sets the error for a record that makes no sense, and returns false. */
bool saved_is_damaged(GError **error);

#endif
