/* SPDX-License-Identifier: GPL-2.0 */
/* Kprobes and uprobes that last as long as a recording. */
#ifndef PERFNET_MINI_RECORD_PROBE_H
#define PERFNET_MINI_RECORD_PROBE_H

#include "mini/base.h"

struct probes {
	char group[PERFNET_GROUP_SIZE];
	u32 count;
	struct {
		const char *file;
		char name[64];
	} all[PERFNET_MAX_PROBES];
};

/* @id is the recording's. */
int probes_add(struct probes *probes, const u8 *id, struct perfnet_request *req);
void probes_free(struct probes *probes);

#endif
