/* SPDX-License-Identifier: GPL-2.0 */
/* What export writes. The caller looks for errors in the stream. */
#ifndef PERFNET_EXPORT_FORMATS_H
#define PERFNET_EXPORT_FORMATS_H

#include <stdio.h>

#include "export/profile.h"

/* These two need a sorted profile. */
void write_folded(const struct profile *profile, FILE *out);
void write_svg(const struct profile *profile, FILE *out);

/* This needs a profile by location. */
void write_pprof(const struct profile *profile, FILE *out);

#endif
