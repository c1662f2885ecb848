/* SPDX-License-Identifier: GPL-2.0 */
/* /proc/kallsyms, which is long, and can only be read from its start. */
#ifndef PERFNET_MINI_FETCH_KALLSYMS_H
#define PERFNET_MINI_FETCH_KALLSYMS_H

#include "mini/base/textfile.h"

/* The strings last until the next is read. */
struct ksym {
	u64 address;
	const char *name;
	const char *module;	/* "" for the kernel's own */
};

/* All zeros is a closed one. */
struct kallsyms {
	struct lines *lines;
	struct ksym last;
	unsigned int count;
	int error;
};

int kallsyms_open(struct kallsyms *kallsyms);

/*
 * Moves ->last on to the next function. False at the end, or with ->error set.
 * Now and then it serves the rings of @session, unless that is NULL.
 */
bool kallsyms_next(struct kallsyms *kallsyms, struct perfnet_session *session);
void kallsyms_close(struct kallsyms *kallsyms);

/* _stext, or 0 if addresses are hidden. */
u64 kallsyms_text(void);

/* Closes what a KALLSYMS request of this thread left open for the next. */
void kallsyms_thread_exit(void);

#endif
