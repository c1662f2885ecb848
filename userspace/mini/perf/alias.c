// SPDX-License-Identifier: GPL-2.0
#include "mini/perf/alias.h"

/* The one-word fields of a sample that come before its counts. */
#define BEFORE_READ	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | \
			 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define TIMES		(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct alias {
	u64 kernel_id, host_id;
	u64 sample_type, read_format;
};

int alias_add(struct perfnet_buffer *aliases, const struct file *event, u64 id)
{
	const struct alias alias = { event->id, id, event->sample_type, event->read_format };

	perfnet_put(aliases, &alias, sizeof(alias));
	return aliases->error;
}

static int alias_compare(const void *id, const void *entry)
{
	u64 wanted = *(const u64 *)id, found = ((const struct alias *)entry)->kernel_id;

	return wanted < found ? -1 : wanted > found;
}

/* The kernel's ids only grow, so the aliases are sorted. */
static const struct alias *rename_id(const struct perfnet_buffer *aliases, u64 *id)
{
	const struct alias *alias = bsearch(id, aliases->data, aliases->len / sizeof(*alias),
					    sizeof(*alias), alias_compare);

	if (alias)
		*id = alias->host_id;
	return alias;
}

/* The counts, laid out as by read(2), start at the word @at. */
static void rename_counts(const struct perfnet_buffer *aliases, u64 format, u64 *record, size_t at,
			  size_t words)
{
	bool group = format & PERF_FORMAT_GROUP;
	u64 count = group && at < words ? record[at] : 1;

	at += group + __builtin_popcountll(format & TIMES) + 1;
	for (; format & PERF_FORMAT_ID && count && at < words; count--) {
		rename_id(aliases, &record[at]);
		at += format & PERF_FORMAT_LOST ? 3 : 2;
	}
}

/* A host asks for PERF_SAMPLE_IDENTIFIER, which is first in a sample and last in the rest. */
static const struct alias *rename_record(const struct perfnet_buffer *aliases, u32 type,
					 u64 *record, size_t words)
{
	const struct alias *alias = rename_id(aliases,
					      &record[type == PERF_RECORD_SAMPLE ? 1 : words - 1]);

	if (type == PERF_RECORD_SAMPLE && alias && alias->sample_type & PERF_SAMPLE_READ) {
		rename_counts(aliases, alias->read_format, record,
			      1 + __builtin_popcountll(alias->sample_type & BEFORE_READ), words);
	} else if (type == PERF_RECORD_READ && alias) {
		rename_counts(aliases, alias->read_format, record, 2, words);
	} else if (type == PERF_RECORD_LOST) {
		rename_id(aliases, &record[1]);
	} else if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE) {
		rename_id(aliases, &record[2]);
		rename_id(aliases, &record[3]);
	}
	return alias;
}

size_t alias_rewrite(const struct perfnet_buffer *aliases, u64 *records, size_t len)
{
	u64 *record = records, *end = records + len / sizeof(u64);
	u64 last_kernel_id = 0, last_host_id = 0;
	size_t words;

	for (; record < end; record += words) {
		struct perf_event_header header;
		const struct alias *alias;
		u64 id;

		memcpy(&header, record, sizeof(header));
		words = header.size / sizeof(u64);
		if (!words || words > (size_t)(end - record))
			break;
		if (header.size <= PERFNET_BARE_RECORD)
			continue;

		/* A thread's samples come in runs, and most need only their first word changed. */
		id = record[1];
		if (header.type == PERF_RECORD_SAMPLE && id == last_kernel_id) {
			record[1] = last_host_id;
			continue;
		}

		alias = rename_record(aliases, header.type, record, words);
		if (header.type == PERF_RECORD_SAMPLE &&
		    !(alias && alias->sample_type & PERF_SAMPLE_READ)) {
			last_kernel_id = id;
			last_host_id = record[1];
		}
	}
	return (record - records) * sizeof(u64);
}
