// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "mini/base/cpus.h"
#include "mini/base/textfile.h"

u32 cpus_read(struct cpus *cpus, const char *which)
{
	char text[4096], *next = text;
	u32 end = 0;

	memset(cpus, 0, sizeof(*cpus));
	file_text(text, sizeof(text), "/sys/devices/system/cpu/%s", which);
	while (isdigit((u8)*next)) {
		u32 cpu = strtoul(next, &next, 10);
		u32 last = *next == '-' ? strtoul(next + 1, &next, 10) : cpu;

		for (end = MIN(last + 1, PERFNET_MAX_CPUS); cpu < end; cpu++)
			setbit(cpus->bits, cpu);
		next += *next == ',';
	}
	return end;
}
