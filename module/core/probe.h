/* SPDX-License-Identifier: GPL-2.0 */
/* Dynamic probes, in a tracefs group of the recording's own that ends with it. */
#ifndef PERFNET_CORE_PROBE_H
#define PERFNET_CORE_PROBE_H

#include "core/array.h"
#include "core/os.h"

int perfnet_serve_probe(struct perfnet_request *req);

/* The events of the probes must be closed first. */
void perfnet_probes_free(struct perfnet_array *probes, struct perfnet_waker *waker);

#endif
