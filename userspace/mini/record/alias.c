// SPDX-License-Identifier: GPL-2.0
#include "mini/record/alias.h"

/* The one-word fields of a sample, from the first. */
#define BEFORE_ID	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define BEFORE_READ	(BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
			 PERF_SAMPLE_PERIOD)
#define TIMES		(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* The newest are the likeliest. */
static const struct alias *rename_id(const struct perfnet_buffer *aliases, u64 *id)
{
	const struct alias *first = (const struct alias *)aliases->data;

	for (size_t i = aliases->len / sizeof(*first); i--;) {
		if (first[i].actual == *id) {
			*id = first[i].promised;
			return &first[i];
		}
	}
	return NULL;
}

static void rename_counts(const struct perfnet_buffer *aliases, const struct alias *alias,
			  u64 *record, size_t words)
{
	size_t at = 1 + __builtin_popcountll(alias->sample_type & BEFORE_READ);
	bool group = alias->read_format & PERF_FORMAT_GROUP;
	u64 count = group && at < words ? record[at] : 1;

	at += group + __builtin_popcountll(alias->read_format & TIMES) + 1;
	for (; count && at < words; count--) {
		rename_id(aliases, &record[at]);
		at += alias->read_format & PERF_FORMAT_LOST ? 3 : 2;
	}
}

/* A host asks for PERF_SAMPLE_IDENTIFIER, which is first in a sample and last in the rest. */
void alias_rewrite(const struct perfnet_buffer *aliases, u64 *record)
{
	struct perf_event_header header;
	const struct alias *alias;
	size_t words;

	memcpy(&header, record, sizeof(header));
	words = header.size / sizeof(*record);
	if (words < 2)
		return;

	alias = rename_id(aliases, &record[header.type == PERF_RECORD_SAMPLE ? 1 : words - 1]);
	if (header.type == PERF_RECORD_LOST) {
		rename_id(aliases, &record[1]);
	} else if (header.type == PERF_RECORD_THROTTLE || header.type == PERF_RECORD_UNTHROTTLE) {
		rename_id(aliases, &record[2]);
		rename_id(aliases, &record[3]);
	} else if (header.type == PERF_RECORD_SAMPLE && alias &&
		   alias->sample_type & PERF_SAMPLE_READ && alias->read_format & PERF_FORMAT_ID) {
		rename_counts(aliases, alias, record, words);
	}
}
