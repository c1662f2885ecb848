/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the module's compact records into perf's, and gives those to the decoder. */
#ifndef PERFNET_PIPELINE_EXPANDER_H
#define PERFNET_PIPELINE_EXPANDER_H

#include "measure/counters.h"
#include "pipeline/decoder.h"

struct expander *expander_new(const struct counters *counters, struct decoder *decoder);
void expander_free(struct expander *expander);

/* As decoder_take(), for a compact ring. A record builds on those before it, so none may repeat. */
ssize_t expander_take(struct expander *expander, u32 ring, const u8 *bytes, size_t len,
		      GError **error);

#endif
