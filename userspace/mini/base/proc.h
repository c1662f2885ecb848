/* SPDX-License-Identifier: GPL-2.0 */
/* Tasks and their maps, as /proc tells of them. Any of them may end at any moment. */
#ifndef PERFNET_MINI_BASE_PROC_H
#define PERFNET_MINI_BASE_PROC_H

#include "mini/base/textfile.h"

struct task {
	char comm[16];
	char state;
	u32 parent;
	u32 nr_threads;		/* of its process */
	u64 started;		/* CLOCK_BOOTTIME */
};

struct map {
	u64 start, end, offset;
	u32 prot;
	bool shared;
	u32 major, minor;
	u64 inode;		/* 0 if there is no file */
	const char *name;	/* as in perf's records; valid until the next line is read */
};

bool proc_task(u32 tid, struct task *task);

/* The @nth number, or the last, on a line of the task's status. -1 if there is none. */
long long proc_status(u32 tid, const char *key, int nth);

/* 0 if there is no such thread. */
static inline u32 proc_process_of(u32 tid)
{
	long long pid = proc_status(tid, "Tgid", 0);

	return MAX(pid, 0);
}

/* See struct perfnet_os. */
u32 proc_uid(u32 tid);
int proc_namespace(u32 tid, const char *name, u64 *device, u64 *inode);

/* Appends a u32 for each thread of @pid; for 0, for each process in rising order. */
void proc_list(u32 pid, struct perfnet_buffer *ids);

/* A leader that has ended shows neither maps nor a root, but its other threads do. */
u32 proc_live_thread(u32 pid);

bool proc_next_map(struct lines *lines, struct map *map);

#endif
