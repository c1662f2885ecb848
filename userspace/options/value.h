/* SPDX-License-Identifier: GPL-2.0 */
/* Values that options, event terms and sysfs files have in common. */
#ifndef PERFNET_OPTIONS_VALUE_H
#define PERFNET_OPTIONS_VALUE_H

#include <perfnet/unwind.h>

#include "options/options.h"

#define DEFAULT_STACK_SIZE	8192
#define MAX_STACK_SIZE		65528
#define DEFAULT_UNWIND_DEPTH	256

/* Of the dumps that stand in for the module's unwinder. 8 KiB cut one in eight of Python's. */
#define UNWIND_STACK_SIZE	16384

struct callgraph_choice {
	enum callgraph mode;
	uint32_t stack_size;
	uint16_t max_stack;
};

/* A number is decimal, or hexadecimal after 0x. */
bool value_number(const char *text, uint64_t *number);

/* A size is above 0, and ends in B, K, M or G. */
bool value_size(const char *text, uint64_t *bytes);

/* A time is above 0, and ends in s, m, h or d. */
bool value_time(const char *text, uint64_t *seconds);

/* These say in @error what they expected. */
bool value_range(const char *text, uint64_t min, uint64_t max, uint64_t *number, GError **error);
bool value_callgraph(const char *text, struct callgraph_choice *choice, GError **error);
bool value_branches(const char *text, uint64_t *type, GError **error);
bool value_clock(const char *text, int *clockid, GError **error);
bool value_delay(const char *text, struct delay *delay, GError **error);
bool value_synth(const char *text, unsigned int *left_out, GError **error);
bool value_sort_keys(const char *text, struct sort_keys *sort, GError **error);

/* A file's ending says its format. */
bool value_export_format(const char *path, enum export_format *format, GError **error);
extern const char *const export_endings[NR_EXPORT_FORMATS];

/* Both add to an array of uint32_t, and leave it sorted and without repeats. */
bool value_cpus(const char *text, GArray *cpus, GError **error);
bool value_ids(const char *text, GArray *ids, GError **error);

bool value_has_id(const GArray *ids, uint32_t id);

/* Formats such an array as a list with commas. */
char *value_format_ids(const GArray *ids);

#endif
