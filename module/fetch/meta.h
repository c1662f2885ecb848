/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Files under "proc/", "sys/" and "tracing/", through mounts of our own: they
 * work where the target has none, and no user can put a link in them.
 */
#ifndef PERFNET_FETCH_META_H
#define PERFNET_FETCH_META_H

#include "lib/buffer.h"

struct file;

int perfnet_meta_init(void);
void perfnet_meta_exit(void);

/* The one whose numbers "proc/" has, which is insmod's. */
struct pid_namespace *perfnet_meta_pid_ns(void);

/* See struct perfnet_os. */
int perfnet_task_namespace(u32 tid, const char *name, u64 *device, u64 *inode);
int perfnet_list_folders(struct file *folder, struct perfnet_buffer *out);

#endif
