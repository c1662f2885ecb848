// SPDX-License-Identifier: GPL-2.0
/* The core's clocks, memory figures, random numbers and log. */
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/ratelimit.h>
#include <linux/rcupdate.h>
#include <linux/timekeeping.h>
#include <linux/vmalloc.h>

#include "compat/arch.h"
#include "core/os.h"

u64 perfnet_os_now_ms(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}

u64 perfnet_os_clock_ns(clockid_t clock)
{
	switch (clock) {
	case CLOCK_REALTIME:
		return ktime_get_real_ns();
	case CLOCK_MONOTONIC_RAW:
		return ktime_get_raw_ns();
	case CLOCK_BOOTTIME:
		return ktime_get_boottime_ns();
	case CLOCK_TAI:
		return ktime_get_clocktai_ns();
	default:
		return ktime_get_ns();
	}
}

void perfnet_os_memory(u64 *total_bytes, u64 *available_bytes)
{
	/* A board may keep half of its memory for devices, and lend that only to movable pages. */
	long available = si_mem_available() - global_zone_page_state(NR_FREE_CMA_PAGES);
	unsigned long high, high_available;

	perfnet_high_memory(&high, &high_available);
	*total_bytes = (u64)(totalram_pages() - high) << PAGE_SHIFT;
	/* ARM keeps rings in vmalloc space. With this, the limit is half of that. */
	*total_bytes = min_t(u64, *total_bytes, 2ULL * (VMALLOC_END - VMALLOC_START));
	*available_bytes = (u64)max(available - (long)high_available, 0L) << PAGE_SHIFT;
}

int perfnet_os_random(void *to, size_t len)
{
	get_random_bytes(to, len);
	return 0;
}

void perfnet_os_synchronize(bool expedited)
{
	if (expedited)
		synchronize_rcu_expedited();
	else
		synchronize_rcu();
}

void perfnet_os_log(const char *line)
{
	pr_warn_ratelimited("%s\n", line);
}
