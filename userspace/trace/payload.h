/* SPDX-License-Identifier: GPL-2.0 */
/* Describes a sample's payload: a marker, or a tracepoint's raw data by libtraceevent. */
#ifndef PERFNET_TRACE_PAYLOAD_H
#define PERFNET_TRACE_PAYLOAD_H

#include "data/layout.h"
#include "measure/counters.h"
#include "trace/fields.h"

/* @kallsyms is the path of the kernel's symbols, or NULL. */
struct formats *formats_new(const struct counters *counters, const char *kallsyms);
void formats_free(struct formats *formats);

/* The kernel's function at @address, or NULL. */
const char *formats_function(struct formats *formats, u64 address);

void payload_describe(struct formats *formats, const struct event *event,
		      const struct sample *sample, struct fields *fields);

#endif
