/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_MINI_BASE_CPUS_H
#define PERFNET_MINI_BASE_CPUS_H

#include "mini/base/base.h"

struct cpus {
	u8 bits[PERFNET_MAX_CPUS / 8];
};

/* @which is "possible", "present" or "online". Returns the highest CPU, plus one. */
u32 cpus_read(struct cpus *cpus, const char *which);

static inline bool cpus_has(const struct cpus *cpus, u32 cpu)
{
	return cpu < PERFNET_MAX_CPUS && isset(cpus->bits, cpu);
}

#endif
