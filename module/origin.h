/* SPDX-License-Identifier: GPL-2.0 */
/* The namespaces in which a parameter was given, and which its ids and names refer to. */
#ifndef PERFNET_ORIGIN_H
#define PERFNET_ORIGIN_H

#include "lib/buffer.h"

struct perfnet_origin {
	u32 flags;		/* PERFNET_ORIGIN_* */
	struct pid *writer;	/* keeps its pid namespace, unless that is the first */
};

/* Replaces @origin with that of the current task. */
void perfnet_origin_set(struct perfnet_origin *origin);
void perfnet_origin_clear(struct perfnet_origin *origin);

/* Adds a struct perfnet_id_pair for each number in @text that names a task there. */
void perfnet_origin_put_ids(const struct perfnet_origin *origin, const char *text,
			    struct perfnet_buffer *out);

#endif
