/* SPDX-License-Identifier: GPL-2.0 */
/* The names in a running process's generated code, from its jitdump or else its perf-PID.map. */
#ifndef PERFNET_NAMES_JIT_NAMES_H
#define PERFNET_NAMES_JIT_NAMES_H

#include "symbols/files.h"

struct jit_names *jit_names_new(void);
void jit_names_free(struct jit_names *names);

/* Reads what has been fetched of the jitdump of @runtime, which is a FILE_JIT. */
void jit_names_update(struct jit_names *names, const struct file *runtime,
		      const struct clocks *clocks);

/* NULL if there is no name. It is valid until the next call, and @time may not go back. */
GRefString *jit_names_function(struct jit_names *names, const struct file *runtime, u64 address,
			       u64 time);

#endif
