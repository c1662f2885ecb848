/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracks which perf-PID.map and which jitdump describe each process's JIT code. Both are named
 * after a pid, which an exec keeps and a later process can reuse. So a map is taken only if it was
 * last written while that process lived. A forked child also runs its parent's code.
 */
#ifndef PERFNET_SYMBOLS_RUNTIME_H
#define PERFNET_SYMBOLS_RUNTIME_H

#include "symbols/files.h"

/* A recording gives this name to a process's anonymous code. */
#define JIT_NAME_FORMAT	"/perfnet/perf-%u.map"

/* These return a reference: to the FILE_JIT that @pid has at @time, and to a FILE_DUMP. */
struct file *runtime_code(struct files *files, u32 pid, u64 time);
struct file *runtime_dump(struct files *files, const struct perfnet_mmap2_record *map, u64 time);
bool runtime_is_dump(const struct perfnet_mmap2_record *map);

/*
 * @pid runs code that it has inherited. Returns a reference to a FILE_JIT of its own for that, or
 * NULL if it should go on using @parents.
 */
struct file *runtime_inherit(struct files *files, struct file *parents, u32 pid, u64 time);

/* Call these at a fork or, with no @parent, an exec; and at an exit. They may come out of order. */
void runtime_begin(struct files *files, u32 pid, u32 parent, u64 time);
void runtime_exiting(struct files *files, u32 pid);

/* Call this when the last thread of @pid has gone. */
void runtime_end(struct files *files, u32 pid, u64 time);

/* Takes over the handle of a map that the target has found for @file. */
void runtime_take_map(struct files *files, struct file *file, struct held *map);

/* Queues a FILE_JIT, and those that it inherits from, so that their newest maps are held. */
void runtime_queue_maps(struct files *files, struct file *file);

bool runtime_fetch_map(struct files *files, struct file *file, unsigned int output, GError **error);
bool runtime_fetch_dump(struct files *files, struct file *file, GError **error);

/* Frees all of @file->jit but its references to other files. */
void runtime_clear(struct files *files, struct file *file);

#endif
