// SPDX-License-Identifier: GPL-2.0
#include "data/layout.h"

/* Samples that have no more than these come by the million. */
#define PLAIN_FIELDS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			 PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

static u64 get_word(struct perfnet_reader *in, u64 present)
{
	u64 word = 0;

	if (present)
		perfnet_get(in, &word, sizeof(word));
	return word;
}

static const void *take_words(struct perfnet_reader *in, u64 count, size_t each)
{
	return perfnet_take(in, count <= UINT16_MAX ? count * each * sizeof(u64) : SIZE_MAX);
}

static void skip_counts(struct perfnet_reader *in, u64 format)
{
	u64 count = format & PERF_FORMAT_GROUP ? get_word(in, true) : 1;

	get_word(in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	get_word(in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	take_words(in, count, 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST));
}

/* Nothing here is used, but perf gives up a whole file for one sample that is too short. */
static void skip_rest(struct perfnet_reader *in, const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type;
	u64 stack;

	if (type & PERF_SAMPLE_BRANCH_STACK) {
		u64 count = get_word(in, true);

		get_word(in, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		take_words(in, count, sizeof(struct perf_branch_entry) / sizeof(u64));
	}
	if (get_word(in, type & PERF_SAMPLE_REGS_USER))
		take_words(in, __builtin_popcountll(attr->sample_regs_user), 1);

	stack = get_word(in, type & PERF_SAMPLE_STACK_USER);
	take_words(in, stack / sizeof(u64), 1);
	in->failed |= stack % sizeof(u64) || get_word(in, stack) > stack;
	get_word(in, type & PERF_SAMPLE_DATA_SRC);
}

bool sample_parse(const struct perf_event_attr *attr, const u8 *record, size_t len,
		  struct sample *sample)
{
	struct perfnet_reader in = { .next = record, .left = len };
	u64 type = attr->sample_type;
	u64 cpu;

	*sample = (struct sample) {};
	if (!perfnet_take(&in, SAMPLE_START_SIZE))
		return false;

	sample_peek(record, sample);
	sample->address = get_word(&in, type & PERF_SAMPLE_ADDR);
	get_word(&in, type & PERF_SAMPLE_ID);
	get_word(&in, type & PERF_SAMPLE_STREAM_ID);
	cpu = get_word(&in, type & PERF_SAMPLE_CPU);
	sample->cpu = load_u32(&cpu);
	sample->period = get_word(&in, type & PERF_SAMPLE_PERIOD) ?: attr->sample_period;
	if (!(type & ~PLAIN_FIELDS))
		return !in.failed;

	if (type & PERF_SAMPLE_READ)
		skip_counts(&in, attr->read_format);

	sample->chain_len = get_word(&in, type & PERF_SAMPLE_CALLCHAIN);
	sample->chain = take_words(&in, sample->chain_len, 1);
	if (type & PERF_SAMPLE_RAW)
		perfnet_get(&in, &sample->raw_size, sizeof(sample->raw_size));
	sample->raw = perfnet_take(&in, sample->raw_size);
	skip_rest(&in, attr);
	return !in.failed;
}

size_t trailer_size(u64 sample_type)
{
	return sizeof(u64) * (sample_type & PERF_SAMPLE_CPU ? 4 : 3);
}

void trailer_parse(u64 sample_type, const u8 *record, size_t len, struct trailer *trailer)
{
	const u8 *start = record + len - trailer_size(sample_type);

	*trailer = (struct trailer) {
		.pid = load_u32(start),
		.tid = load_u32(start + 4),
		.time = load_u64(start + 8),
		.cpu = sample_type & PERF_SAMPLE_CPU ? load_u32(start + 16) : 0,
		.id = load_u64(record + len - sizeof(u64)),
	};
}

void record_append(GByteArray *out, u64 sample_type, const void *fields, size_t len,
		   const char *name, const struct trailer *trailer)
{
	guint start = out->len;
	u16 size;

	append(out, fields, len);
	if (name) {
		append_text(out, name);
		while ((out->len - start) % 8)
			append(out, "", 1);
	}

	append_u32(out, trailer->pid);
	append_u32(out, trailer->tid);
	append_u64(out, trailer->time);
	if (sample_type & PERF_SAMPLE_CPU) {
		append_u32(out, trailer->cpu);
		append_u32(out, 0);
	}
	append_u64(out, trailer->id);

	size = out->len - start;
	memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}
