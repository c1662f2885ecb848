/* SPDX-License-Identifier: GPL-2.0 */
/* The perf.data of "stat record", which has counts in the place of samples. */
#ifndef PERFNET_PERFDATA_STAT_FILE_H
#define PERFNET_PERFDATA_STAT_FILE_H

#include "measure/counts.h"

/* @counts has one set of counters, and must outlive the file. @pid stands for its tasks. */
struct stat_file *stat_file_open(const struct counts *counts, u32 pid, GError **error);

/* Adds the readings of an interval, or without -I those of the run. @elapsed is in ns. */
void stat_file_add(struct stat_file *file, const GPtrArray *readings, u64 elapsed);

bool stat_file_finish(struct stat_file *file, GError **error);
void stat_file_free(struct stat_file *file);

#endif
