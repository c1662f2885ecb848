/* SPDX-License-Identifier: GPL-2.0 */
/* Reads from a file in pipe format what a seekable one has in its header. */
#ifndef PERFNET_DATA_DESCRIBE_H
#define PERFNET_DATA_DESCRIBE_H

#include "data/convert.h"
#include "data/format.h"

struct file_header {
	u64 magic, size, attr_size;
	struct section attrs, data, unused;
	u64 features[4];
};

struct file_event {
	struct perf_event_attr attr;
	GByteArray *ids;
	char *name;
};

struct description {
	GPtrArray *events;	/* of struct file_event */
	GByteArray *features[NR_FEATURES];
	u64 data_start, data_end;
	struct section late;	/* perf takes this only in a pipe, so convert.c hides it */
	struct contents contents;
	guint named;		/* how many events have their name; names come in order */
	bool too_long;
};

static inline struct file_event *event_at(const struct description *description, guint index)
{
	return description->events->pdata[index];
}

static inline GByteArray *feature_of(struct description *description, enum feature which)
{
	if (!description->features[which])
		description->features[which] = g_byte_array_new();
	return description->features[which];
}

void description_init(struct description *description);

/* header.c: reads a file in either form, and refuses one that is cut short. */
bool description_read_finished(struct description *description, int fd, u64 size, GError **error);

/* With @repair, the records are read too, to find their end and their build-ids. */
bool description_read(struct description *description, int fd, u64 size, struct repair *repair,
		      GError **error);

/* Leaves out the marker event, unless ->contents says that it is used. */
void description_drop_unused(struct description *description);

/* This is needed after a failed description_read() too. */
void description_clear(struct description *description);

#endif
