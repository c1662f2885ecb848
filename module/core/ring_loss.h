/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts losses on a kernel whose events do not. Such a kernel has one count for each ring, and
 * gives it up only in a LOST record ahead of the next record that fits. The host adds those up.
 * What is left to the target is in the comment on struct perfnet_ring_loss.
 */
#ifndef PERFNET_CORE_RING_LOSS_H
#define PERFNET_CORE_RING_LOSS_H

#include "core/stream.h"

/*
 * A backward ring loses records only in a pause, and the first record after it tells how many.
 * This reads that record before it is overwritten. Returns whether to look again at once.
 */
bool perfnet_stream_tally(struct perfnet_stream *stream);

int perfnet_serve_losses(struct perfnet_request *req);

#endif
