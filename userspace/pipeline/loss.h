/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel writes a LOST record only ahead of a later record, and it lumps all
 * events together. Each event's own count is exact, so records are made from it.
 */
#ifndef PERFNET_PIPELINE_LOSS_H
#define PERFNET_PIPELINE_LOSS_H

#include "measure/counters.h"
#include "pipeline/decoder.h"

/*
 * After counters_read() on a kernel whose events count no losses, adds each ring's to one of its
 * events. Clears *@is_exact if some may be missing.
 */
bool loss_add_rings(struct decoder *decoder, struct counters *counters, bool *is_exact,
		    GError **error);

/*
 * After counters_read(), gives @decoder records at @time for the losses that are
 * new. With @last it also makes the LOST records that the rings will now never get.
 */
void loss_write(struct decoder *decoder, const struct counters *counters, u64 time, bool last);

#endif
