/* SPDX-License-Identifier: GPL-2.0 */
/* Which perf-PID.map and which jitdump describe a process's code, from its start to its end. */
#ifndef PERFNET_SYMBOLS_RUNTIME_H
#define PERFNET_SYMBOLS_RUNTIME_H

#include "symbols/files.h"

/* What a recording calls a process's anonymous code. */
#define JIT_NAME_FORMAT	"/perfnet/perf-%u.map"

/* These return a reference: to the FILE_JIT that @pid has at @time, and to a FILE_DUMP. */
struct file *runtime_code(struct files *files, u32 pid, u64 time);
struct file *runtime_dump(struct files *files, const struct perfnet_mmap2_record *map, u64 time);
bool runtime_is_dump(const struct perfnet_mmap2_record *map);

/*
 * @pid runs code that it has from a parent. Returns a reference to a file of
 * its own for that, or NULL if it is to go on with the parent's.
 */
struct file *runtime_inherit(struct files *files, struct file *parents, u32 pid, u64 time);

/* A fork or, with no @parent, an exec. These two may come out of order. */
void runtime_begin(struct files *files, u32 pid, u32 parent, u64 time);
void runtime_exiting(struct files *files, u32 pid);

/* Its last thread has gone. */
void runtime_end(struct files *files, u32 pid, u64 time);

/* Takes over the handle of a map that the target has found for @file. */
void runtime_take_map(struct files *files, struct file *file, struct held *map);

/* Queues a FILE_JIT, and those that it inherits from, so that their newest maps are held. */
void runtime_queue_maps(struct files *files, struct file *file);

bool runtime_fetch_map(struct files *files, struct file *file, unsigned int output, GError **error);
bool runtime_fetch_dump(struct files *files, struct file *file, GError **error);

/* All but its references to other files. */
void runtime_clear(struct files *files, struct file *file);

#endif
