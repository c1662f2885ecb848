/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's ABI as far as perfnet uses it, also where the headers are as old as Linux 5.10's. A newer
 * header has the numbers in enums, which the preprocessor cannot see, so they are always defined.
 */
#ifndef PERFNET_COMPAT_PERF_ABI_H
#define PERFNET_COMPAT_PERF_ABI_H

#include <linux/perf_event.h>

#define PERF_SAMPLE_DATA_PAGE_SIZE	(1U << 22)
#define PERF_SAMPLE_CODE_PAGE_SIZE	(1U << 23)
#define PERF_SAMPLE_WEIGHT_STRUCT	(1U << 24)
#define PERF_SAMPLE_BRANCH_PRIV_SAVE	(1U << 18)
#define PERF_FORMAT_LOST		(1U << 4)
#define PERF_COUNT_SW_CGROUP_SWITCHES	11

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID	(1 << 14)
#endif

#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT		32
#define PERF_HW_EVENT_MASK		0xffffffff
#endif

#ifndef PERF_ATTR_SIZE_VER7
#define PERF_ATTR_SIZE_VER7		128
#endif

/* An attr's flags are bit fields, in the word after read_format. These have no older names. */
#define PERFNET_ATTR_BUILD_ID		(1ULL << 34)
#define PERFNET_ATTR_INHERIT_THREAD	(1ULL << 35)
#define PERFNET_ATTR_SIGTRAP		(1ULL << 37)

#define PERFNET_ATTR_FLAGS_AT	(__builtin_offsetof(struct perf_event_attr, read_format) + 8)

static inline __u64 perfnet_attr_flags(const struct perf_event_attr *attr)
{
	__u64 word;

	__builtin_memcpy(&word, (const char *)attr + PERFNET_ATTR_FLAGS_AT, sizeof(word));
	return word;
}

static inline void perfnet_attr_assign(struct perf_event_attr *attr, __u64 flag, _Bool on)
{
	__u64 word = (perfnet_attr_flags(attr) & ~flag) | (on ? flag : 0);

	__builtin_memcpy((char *)attr + PERFNET_ATTR_FLAGS_AT, &word, sizeof(word));
}

#endif
