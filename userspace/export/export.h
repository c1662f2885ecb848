/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a saved recording into a flame graph, folded stacks or a pprof file. */
#ifndef PERFNET_EXPORT_EXPORT_H
#define PERFNET_EXPORT_EXPORT_H

#include "util/error.h"

/* @event may be NULL. @output appears whole or not at all. */
bool export_file(const char *input, const char *event, const char *output, GError **error);

#endif
