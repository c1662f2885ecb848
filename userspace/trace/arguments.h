/* SPDX-License-Identifier: GPL-2.0 */
/* A system call's arguments and result, as perf trace shows them. */
#ifndef PERFNET_TRACE_ARGUMENTS_H
#define PERFNET_TRACE_ARGUMENTS_H

#include "events/syscalls.h"
#include "target/target.h"
#include "trace/fields.h"

#define NR_ARGUMENTS	6

struct call_arguments {
	const char *name;	/* of the call; NULL if unknown */
	bool is_32_bit;
	u64 values[NR_ARGUMENTS];
	char *paths[NR_ARGUMENTS];	/* what some of them point to */
};

/* Reads from the target the names and types of the arguments of the calls that are traced. */
struct signatures *signatures_new(struct target *target, const struct syscalls *syscalls,
				  GError **error);
void signatures_free(struct signatures *signatures);

/* Appends "name: value, ...", or the members of a JSON object. */
void arguments_describe(const struct signatures *signatures, const struct call_arguments *call,
			struct fields *fields);

/* The errno that @result stands for, or 0. */
static inline int result_error(int64_t result)
{
	return result < 0 && result >= -4095 ? (int)-result : 0;
}

/* Such as "ENOENT", also for the codes with which the kernel restarts a call. */
char *error_name(int error);

/* Appends what follows the '='. */
void result_describe(const struct call_arguments *call, int64_t result, GString *out);

#endif
