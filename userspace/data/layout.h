/* SPDX-License-Identifier: GPL-2.0 */
/* Where things are in the records of a recording. */
#ifndef PERFNET_DATA_LAYOUT_H
#define PERFNET_DATA_LAYOUT_H

#include "lib/records.h"
#include "util/io.h"

/* perf's own record types, which only files and pipes have. */
enum {
	RECORD_ATTR		= 64,
	RECORD_OBSOLETE		= 65,	/* perf skips it */
	RECORD_TRACING_DATA	= 66,
	RECORD_BUILD_ID		= 67,
	RECORD_FINISHED_ROUND	= 68,
	RECORD_THREAD_MAP	= 73,
	RECORD_CPU_MAP		= 74,
	RECORD_STAT_CONFIG	= 75,
	RECORD_STAT		= 76,
	RECORD_STAT_ROUND	= 77,
	RECORD_EVENT_UPDATE	= 78,
	RECORD_FEATURE		= 80,
	RECORD_COMPRESSED	= 81,
};

/* The sample_id at the end of every record that is not a sample. */
struct trailer {
	u32 pid, tid;
	u64 time;
	u32 cpu;
	u64 id;
};

struct cgroup_record {	/* then the path */
	struct perf_event_header header;
	u64 id;
};

struct sample {
	u64 ip, time, address, period;
	u32 pid, tid, cpu;
	u32 regs_at;		/* where the user registers are, or would be; 0 in a plain sample */
	const u8 *chain;	/* unaligned, like all that points into the record */
	u64 chain_len;
	const u8 *raw;
	u32 raw_size;
	const u8 *branches;
	u64 nr_branches;
};

static inline u64 load_u64(const void *from)
{
	u64 value;

	memcpy(&value, from, sizeof(value));
	return value;
}

static inline u32 load_u32(const void *from)
{
	u32 value;

	memcpy(&value, from, sizeof(value));
	return value;
}

/* What every sample starts with. */
struct sample_start {
	struct perf_event_header header;
	u64 id, ip;
	u32 pid, tid;
	u64 time;
};

#define SAMPLE_START_SIZE	sizeof(struct sample_start)

static inline u64 sample_id(const u8 *record)
{
	return load_u64(record + sizeof(struct perf_event_header));
}

/* Each branch has two ends: from, then to. */
static inline u64 sample_branch_end(const struct sample *sample, u64 index)
{
	return load_u64(sample->branches + index / 2 * sizeof(struct perf_branch_entry) +
			index % 2 * sizeof(u64));
}

/* False if the record is too short for any of its fields. */
bool sample_parse(const struct perf_event_attr *attr, const u8 *record, size_t len,
		  struct sample *sample);

/* The same for any record. If it is no sample, only what its trailer has is filled in. */
bool record_parse(const struct perf_event_attr *attr, const struct perf_event_header *record,
		  struct sample *sample);

/* All events of a recording have the same trailer, so any one's @sample_type will do. */
size_t trailer_size(u64 sample_type);
void trailer_parse(u64 sample_type, const u8 *record, size_t len, struct trailer *trailer);

/* 0 for a record that has none. */
u64 record_time(u64 sample_type, const void *record);

/*
 * Appends a sample of @sample's ip, task, time, CPU and period, with room for a chain of its
 * length, and returns that room. Beyond those, @sample_type may have ADDR and DATA_SRC.
 */
u8 *sample_append(GByteArray *out, u64 sample_type, u64 id, const struct sample *sample);

/* The fields of an MMAP2 for generated code. Its build-id is left to the caller. */
struct perfnet_mmap2_record code_map(u32 pid, u32 tid, u64 start, u64 len);

/* Appends a record as perfnet_put_record() does, then the trailer. */
void record_append(GByteArray *out, u64 sample_type, const void *fields, size_t len,
		   const char *name, const struct trailer *trailer);

#endif
