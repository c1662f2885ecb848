/* SPDX-License-Identifier: GPL-2.0 */
/* The pieces of perf.data that both its forms share. */
#ifndef PERFNET_DATA_FORMAT_H
#define PERFNET_DATA_FORMAT_H

#include "data/layout.h"

#define PERF_MAGIC		0x32454c4946524550ULL	/* "PERFILE2" */
#define PIPE_HEADER_SIZE	16

/* perf up to 6.5 takes an attr in a pipe to be as long as its own, which was this. */
#define PIPE_ATTR_SIZE		PERF_ATTR_SIZE_VER7

#define LONGEST_BODY		(UINT16_MAX - 7 - sizeof(struct perf_event_header))

enum { EVENT_UPDATE_UNIT, EVENT_UPDATE_SCALE, EVENT_UPDATE_NAME };

enum feature {
	FEATURE_TRACING_DATA	= 1,
	FEATURE_BUILD_ID	= 2,
	FEATURE_HOSTNAME	= 3,
	FEATURE_OSRELEASE	= 4,
	FEATURE_VERSION		= 5,
	FEATURE_ARCH		= 6,
	FEATURE_NRCPUS		= 7,
	FEATURE_CPUDESC		= 8,
	FEATURE_CPUID		= 9,
	FEATURE_TOTAL_MEM	= 10,
	FEATURE_CMDLINE		= 11,
	FEATURE_EVENT_DESC	= 12,
	FEATURE_CPU_TOPOLOGY	= 13,
	FEATURE_NUMA_TOPOLOGY	= 14,
	FEATURE_BRANCH_STACK	= 15,
	FEATURE_PMU_MAPPINGS	= 16,
	FEATURE_GROUP_DESC	= 17,
	FEATURE_STAT		= 19,
	FEATURE_CACHE		= 20,
	FEATURE_SAMPLE_TIME	= 21,
	FEATURE_MEM_TOPOLOGY	= 22,
	FEATURE_CLOCKID		= 23,
	FEATURE_COMPRESSED	= 27,
	FEATURE_CPU_PMU_CAPS	= 28,
	FEATURE_CLOCK_DATA	= 29,
	FEATURE_HYBRID_TOPOLOGY	= 30,
	FEATURE_PMU_CAPS	= 31,
	NR_FEATURES		= 32,
};

/*
 * In a pipe, the marker event is described just before its first record, after
 * this prefix. perf fails on such a description in a seekable file, so there the
 * prefix's header is made to span it. An interrupted repair still finds both.
 */
struct late_prefix {
	struct perf_event_header header;	/* RECORD_OBSOLETE */
	u64 magic;
	u64 size;		/* of the prefix and the description */
	u8 unused[56];		/* perf 7 wants this type to be so long */
};

#define LATE_PREFIX_MAGIC		0x6574616c2d6e6670ULL

struct compressed_feature {
	u32 version, type, level, ratio;
	u32 largest_block;	/* before compression */
};

/* These make one of perf's own records. The second frees @body, and fails if that is too long. */
GByteArray *body_with(u64 first_word);
bool put_record(GByteArray *out, u32 type, GByteArray *body);

/* A length and a string, padded so that @out ends on a multiple of 8. */
void append_string(GByteArray *out, const char *text);

/* One entry of the BUILD_ID feature, which is a record of a pipe as well. */
void append_build_id(GByteArray *out, const struct perfnet_build_id *id, const char *name,
		     bool kernel);

#endif
