/* SPDX-License-Identifier: GPL-2.0 */
/* The consumer that writes perf.data: one file, a pipe, or a series of files. */
#ifndef PERFNET_PERFDATA_PERFDATA_H
#define PERFNET_PERFDATA_PERFDATA_H

#include "pipeline/consumer.h"

/* That of -o, or the default. */
const char *perfdata_path(const struct options *options);

/* Fails now if -o cannot be written, so that no target is kept waiting for that. */
bool perfdata_check(const struct options *options, GError **error);

struct consumer *perfdata_new(const struct options *options);

#endif
