// SPDX-License-Identifier: GPL-2.0
#include "lib/records.h"

#define LONGEST_NAME	4088	/* as the kernel's: PATH_MAX less its padding */
#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL

void perfnet_put_record(struct perfnet_buffer *out, const void *record, size_t len,
			const char *name)
{
	size_t name_len = name ? strnlen(name, LONGEST_NAME) : 0;
	u16 size = len + (name ? (name_len + 8) & ~7UL : 0);
	u8 *to = perfnet_reserve(out, size);

	if (!to)
		return;

	memcpy(to, record, len);
	memcpy(to + __builtin_offsetof(struct perf_event_header, size), &size, sizeof(size));
	if (name) {
		memset(to + size - 8, 0, 8);
		memcpy(to + len, name, name_len);
	}
	out->len += size;
}

void perfnet_tag_id(struct perfnet_build_id *id, u64 device, u64 inode)
{
	u64 hash = (device * GOLDEN_RATIO + inode) * GOLDEN_RATIO;
	size_t i;

	for (i = 0; i < sizeof(id->reserved); i++)
		id->reserved[i] = (u8)(hash >> (56 - 8 * i));
}

void perfnet_put_task(struct perfnet_buffer *out, u32 pid, u32 tid, u32 ppid, u64 time,
		      const char *comm)
{
	/* FORK_EXEC keeps a reader from lending the parent's maps to the child. */
	const struct perfnet_fork_record fork = {
		.header = { .type = PERF_RECORD_FORK, .misc = PERF_RECORD_MISC_FORK_EXEC },
		.pid = pid,
		.tid = tid,
		.ppid = pid == tid ? ppid : pid,
		.ptid = pid == tid ? ppid : pid,
		.time = time,
	};
	const struct perfnet_comm_record name = {
		.header = { .type = PERF_RECORD_COMM },
		.pid = pid,
		.tid = tid,
	};

	perfnet_put_record(out, &fork, sizeof(fork), NULL);
	perfnet_put_record(out, &name, sizeof(name), comm);
}
