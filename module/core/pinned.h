/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A held file costs the target its bytes once it is deleted and no process maps
 * it. Such files may have half of the space that their file system would have free
 * without them, and in a tmpfs they count as memory too. Past that, they are let
 * go. Long before, the host is asked to fetch and release them, along with the
 * programs that were made during the recording, since those are often deleted soon.
 */
#ifndef PERFNET_CORE_PINNED_H
#define PERFNET_CORE_PINNED_H

#include "core/find.h"

struct perfnet_pinned {
	u64 in_memory, on_disk;		/* as charged */
	u64 reviewed_at, swept_at, judged_at, closed_at;
	bool soon;			/* a file has come or gone, or a deletion would pass the limit */
	bool has_news;			/* the host has not heard of an urgent file */
};

/* @held has just been added to the recording's holds, or is about to be released. */
void perfnet_pinned_add(struct perfnet_recording *rec, struct perfnet_held_file *held);
void perfnet_pinned_remove(struct perfnet_pinned *pinned, const struct perfnet_held_file *held);

/* Reviews the held files, if that is due. No request may be using one. */
void perfnet_pinned_poll(struct perfnet_recording *rec);

/* When to poll at the latest, beyond once a second. */
u64 perfnet_pinned_due(const struct perfnet_pinned *pinned);
void perfnet_pinned_clear(struct perfnet_pinned *pinned);

int perfnet_serve_urgent(struct perfnet_request *req);

#endif
