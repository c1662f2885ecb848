/* SPDX-License-Identifier: GPL-2.0 */
/* Dynamic probes, in a tracefs group of the recording's own that ends with it. */
#ifndef PERFNET_RECORD_PROBE_H
#define PERFNET_RECORD_PROBE_H

#include "record/recording.h"

int perfnet_probe_add(struct perfnet_recording *rec, struct perfnet_request *req);

/* Their events must be closed first. */
void perfnet_probes_free(struct perfnet_recording *rec);

#endif
