/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host may know an event by an id that is not the kernel's: when its threads
 * share one, or when it was opened after its CPU came online. User space cannot
 * change an event's id, so its records are changed on their way out.
 */
#ifndef PERFNET_MINI_PERF_ALIAS_H
#define PERFNET_MINI_PERF_ALIAS_H

#include "mini/fetch/file.h"

/* Events must be added in the order of their opening. An empty buffer has no aliases. */
int alias_add(struct perfnet_buffer *aliases, const struct file *event, u64 id);

/* Changes the ids in the whole records among @len bytes, and returns the size of those. */
size_t alias_rewrite(const struct perfnet_buffer *aliases, u64 *records, size_t len);

#endif
