/* SPDX-License-Identifier: GPL-2.0 */
/* --export: runs "perfnet export" on each finished file, one at a time, while recording goes on. */
#ifndef PERFNET_PERFDATA_EXPORTER_H
#define PERFNET_PERFDATA_EXPORTER_H

#include "options/options.h"

/* NULL without --export, and the other functions accept that. */
struct exporter *exporter_new(const struct options *options);
void exporter_free(struct exporter *exporter);

/* Fails as an export would for its name, without touching anything. */
bool exporter_check(const struct options *options, GError **error);

/* @series is what the names of the recording's files start with. @path may be deleted at once. */
void exporter_add(struct exporter *exporter, const char *path, const char *series);
void exporter_poll(struct exporter *exporter);

/* Waits for all. False if any export has failed. */
bool exporter_finish(struct exporter *exporter, GError **error);

#endif
