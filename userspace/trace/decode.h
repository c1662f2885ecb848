/* SPDX-License-Identifier: GPL-2.0 */
/* A tracepoint's raw data, decoded by libtraceevent. */
#ifndef PERFNET_TRACE_DECODE_H
#define PERFNET_TRACE_DECODE_H

#include "data/layout.h"
#include "measure/counters.h"
#include "trace/fields.h"

/* @kallsyms is the path of the kernel's symbols, or NULL. */
struct decoder *decoder_new(const struct counters *counters, const char *kallsyms);
void decoder_free(struct decoder *decoder);

/* The kernel's function at @address, or NULL. */
const char *decoder_function(struct decoder *decoder, u64 address);

void decoder_describe(struct decoder *decoder, const struct event *event,
		      const struct sample *sample, struct fields *fields);

#endif
