/* SPDX-License-Identifier: GPL-2.0 */
/* How options bear on each other: which conflict, and which imply others. */
#ifndef PERFNET_OPTIONS_RULES_H
#define PERFNET_OPTIONS_RULES_H

#include "options/options.h"

/* Sets the options that others imply, as perf does. */
void options_imply(struct options *options);

bool options_check(const struct options *options, GError **error);
bool options_check_events(const struct options *options, GError **error);
bool options_check_sampling(const struct options *options, GError **error);

#endif
