/* SPDX-License-Identifier: GPL-2.0 */
/* Files that are kept open for the host, so that they outlive their process and their name. */
#ifndef PERFNET_MINI_FETCH_HOLD_H
#define PERFNET_MINI_FETCH_HOLD_H

#include "mini/fetch/find.h"

struct held {
	bool in_use;
	struct found found;
	u64 device, inode;	/* both 0 for a vDSO, which its id tells apart */
};

/* A handle is the index, plus one. */
struct holds {
	u32 end;		/* no index from here on has been used */
	struct held all[PERFNET_MAX_HOLDS];
};

int holds_add(struct holds *holds, struct perfnet_request *req);
int holds_read(struct holds *holds, struct perfnet_request *req);
int holds_release(struct holds *holds, struct perfnet_request *req);
void holds_free(struct holds *holds);

#endif
