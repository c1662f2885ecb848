/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a marker's sample apart. */
#ifndef PERFNET_DATA_MARKER_H
#define PERFNET_DATA_MARKER_H

#include <perfnet/marker.h>

#include "data/layout.h"

struct marker {
	u32 type;
	struct perfnet_reader text, data;
};

bool marker_parse(const struct sample *sample, struct marker *marker);

/* The escaped name, or NULL if this is not a well-formed JIT marker. */
char *marker_jit(const struct marker *marker, struct perfnet_marker_jit *code);

#endif
