/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes markers. A type of the registry has its decoder in marker.c. */
#ifndef PERFNET_TRACE_MARKER_H
#define PERFNET_TRACE_MARKER_H

#include <perfnet/marker.h>

#include "data/layout.h"
#include "trace/fields.h"

struct marker {
	u32 type;
	struct perfnet_reader text, data;
};

bool marker_parse(const struct sample *sample, struct marker *marker);

/* The escaped name, or NULL if this is not a well-formed JIT marker. */
char *marker_jit(const struct marker *marker, struct perfnet_marker_jit *code);

void marker_describe(const struct marker *marker, struct fields *fields);

#endif
