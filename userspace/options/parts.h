/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this folder share. */
#ifndef PERFNET_OPTIONS_PARTS_H
#define PERFNET_OPTIONS_PARTS_H

#include "options/options.h"

/* options.c: with every default set. */
struct options *options_new(void);

/* scan.c */
bool options_scan_target(struct options *theirs, const struct target_options *target,
			 GError **error);

/* rules.c. What one option implies for others is as in perf. */
void options_imply(struct options *options);
bool options_check(const struct options *options, GError **error);
bool options_check_sampling(const struct options *options, GError **error);

#endif
