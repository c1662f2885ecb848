// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "data/layout.h"

/* Samples with no other fields than these come by the million, and get a short cut. */
#define PLAIN_FIELDS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			 PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

#define WORDS_BEFORE_REGS_INTR	(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT | \
				 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)
#define WORDS_AFTER_REGS_INTR	(PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | \
				 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)

/*
 * The calls of a perfnet_reader would cost more than all else that is done for
 * a sample. ->at may pass ->len, which is checked once, at the end.
 */
struct cursor {
	const u8 *record;
	u64 at, len;
};

static inline u64 get_word(struct cursor *in, u64 present)
{
	if (!present)
		return 0;
	in->at += sizeof(u64);
	return in->at <= in->len ? load_u64(in->record + in->at - sizeof(u64)) : 0;
}

/* No record has room for UINT16_MAX of anything, and with that cap ->at cannot wrap. */
static inline const u8 *take_array(struct cursor *in, u64 count, size_t each)
{
	u64 start = in->at;

	in->at += MIN(count, UINT16_MAX) * each;
	return in->at <= in->len ? in->record + start : NULL;
}

static inline void skip_counts(struct cursor *in, u64 format)
{
	u64 count = format & PERF_FORMAT_GROUP ? get_word(in, true) : 1;
	size_t words = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);

	get_word(in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	get_word(in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	take_array(in, count, words * sizeof(u64));
}

/* These fields are unused here, but perf gives up a whole file for one sample that is short. */
static inline bool check_rest(struct cursor *in, const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type;
	u64 stack, filled;

	if (get_word(in, type & PERF_SAMPLE_REGS_USER))
		take_array(in, __builtin_popcountll(attr->sample_regs_user), sizeof(u64));

	stack = get_word(in, type & PERF_SAMPLE_STACK_USER);
	take_array(in, stack, 1);
	filled = get_word(in, stack);
	take_array(in, __builtin_popcountll(type & WORDS_BEFORE_REGS_INTR), sizeof(u64));
	if (get_word(in, type & PERF_SAMPLE_REGS_INTR))
		take_array(in, __builtin_popcountll(attr->sample_regs_intr), sizeof(u64));
	take_array(in, __builtin_popcountll(type & WORDS_AFTER_REGS_INTR), sizeof(u64));
	return in->at <= in->len && !(stack % sizeof(u64)) && filled <= stack;
}

bool sample_parse(const struct perf_event_attr *attr, const u8 *record, size_t len,
		  struct sample *sample)
{
	struct cursor in = { record, SAMPLE_START_SIZE, len };
	u64 type = attr->sample_type;
	struct sample_start start;
	const u8 *raw_size;
	u64 cpu;

	if (len < SAMPLE_START_SIZE)
		return false;

	memcpy(&start, record, sizeof(start));
	*sample = (struct sample) {
		.ip = start.ip, .pid = start.pid, .tid = start.tid, .time = start.time,
	};
	sample->address = get_word(&in, type & PERF_SAMPLE_ADDR);
	get_word(&in, type & PERF_SAMPLE_ID);
	get_word(&in, type & PERF_SAMPLE_STREAM_ID);
	cpu = get_word(&in, type & PERF_SAMPLE_CPU);
	sample->cpu = load_u32(&cpu);
	sample->period = get_word(&in, type & PERF_SAMPLE_PERIOD) ?: attr->sample_period;
	if (!(type & ~PLAIN_FIELDS))
		return in.at <= len;

	if (type & PERF_SAMPLE_READ)
		skip_counts(&in, attr->read_format);

	sample->chain_len = get_word(&in, type & PERF_SAMPLE_CALLCHAIN);
	sample->chain = take_array(&in, sample->chain_len, sizeof(u64));
	raw_size = type & PERF_SAMPLE_RAW ? take_array(&in, 1, sizeof(u32)) : NULL;
	sample->raw_size = raw_size ? load_u32(raw_size) : 0;
	sample->raw = take_array(&in, sample->raw_size, 1);
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		sample->nr_branches = get_word(&in, true);
		get_word(&in, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		sample->branches = take_array(&in, sample->nr_branches,
					      sizeof(struct perf_branch_entry));
	}
	sample->regs_at = in.at;
	return check_rest(&in, attr);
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

bool record_parse(const struct perf_event_attr *attr, const struct perf_event_header *record,
		  struct sample *sample)
{
	struct trailer trailer;

	if (record->type == PERF_RECORD_SAMPLE)
		return sample_parse(attr, (const u8 *)record, record->size, sample);

	trailer_parse(attr->sample_type, (const u8 *)record, record->size, &trailer);
	*sample = (struct sample) {
		.pid = trailer.pid, .tid = trailer.tid, .time = trailer.time, .cpu = trailer.cpu,
	};
	return true;
}

u64 record_time(u64 sample_type, const void *record)
{
	struct perf_event_header header;
	struct trailer trailer;

	memcpy(&header, record, sizeof(header));
	if (header.type == PERF_RECORD_SAMPLE && header.size >= SAMPLE_START_SIZE)
		return load_u64((const u8 *)record + offsetof(struct sample_start, time));
	if (header.type >= RECORD_ATTR || header.size < sizeof(header) + trailer_size(sample_type))
		return 0;
	trailer_parse(sample_type, record, header.size, &trailer);
	return trailer.time;
}

u8 *sample_append(GByteArray *out, u64 sample_type, u64 id, const struct sample *sample)
{
	struct sample_start start = {
		{ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 0 }, id, sample->ip, sample->pid,
		sample->tid, sample->time,
	};
	guint first = out->len, chain;

	append(out, &start, sizeof(start));
	if (sample_type & PERF_SAMPLE_ADDR)
		append_u64(out, 0);
	if (sample_type & PERF_SAMPLE_CPU)
		append_u64(out, sample->cpu);
	append_u64(out, sample->period);
	append_u64(out, sample->chain_len);
	chain = out->len;
	g_byte_array_set_size(out, chain + sample->chain_len * sizeof(u64));
	if (sample_type & PERF_SAMPLE_DATA_SRC)
		append_u64(out, 0);

	start.header.size = out->len - first;
	memcpy(out->data + first, &start.header, sizeof(start.header));
	return out->data + chain;
}

struct perfnet_mmap2_record code_map(u32 pid, u32 tid, u64 start, u64 len)
{
	return (struct perfnet_mmap2_record) {
		.header.type = PERF_RECORD_MMAP2,
		.header.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID,
		.pid = pid,
		.tid = tid,
		.start = start,
		.len = len,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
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
