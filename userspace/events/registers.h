/* SPDX-License-Identifier: GPL-2.0 */
/* Masks over each machine's asm/perf_regs.h, which the host's headers cannot give. */
#ifndef PERFNET_EVENTS_REGISTERS_H
#define PERFNET_EVENTS_REGISTERS_H

#include <stdint.h>

#include "util/error.h"

struct registers {
	const char *machine;
	uint64_t all;
	uint64_t ip_and_sp;
	uint64_t for_frame_pointers;
	const char *names;	/* by bit, with blanks between; "-" for one that is refused */
};

/* NULL for a machine that perfnet does not know. */
const struct registers *registers_of(const char *machine);

/* @list is the value of @option: names with commas, "" for all, or "?". */
bool registers_parse(const struct registers *registers, const char *option, const char *list,
		     uint64_t *mask, GError **error);

#endif
