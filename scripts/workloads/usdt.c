// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: usdt N
 * Passes the probe shop:sale N times, at two places, and prints how often its
 * semaphore was raised. Then it passes shop:closed.
 */
#define _SDT_HAS_SEMAPHORES 1
#include <stdint.h>
#include <stdlib.h>
#include <sys/sdt.h>

#include "must.h"

#define SEMAPHORE	__attribute((section(".probes"), used)) unsigned short

SEMAPHORE shop_sale_semaphore;
SEMAPHORE shop_closed_semaphore;

static bool is_watched(void)
{
	return __atomic_load_n(&shop_sale_semaphore, __ATOMIC_RELAXED);
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? atoi(argv[1]) : 0, watched = 0;

	for (int i = 0; i < count && is_watched(); i++, watched++) {
		if (i % 2)
			DTRACE_PROBE3(shop, sale, -i, (uint64_t)i << 40, 1);
		else
			DTRACE_PROBE3(shop, sale, -i, (uint64_t)i << 40, 0);
	}
	printf("%d\n", watched);
	fflush(stdout);
	DTRACE_PROBE(shop, closed);
	return 0;
}
