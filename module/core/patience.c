// SPDX-License-Identifier: GPL-2.0
#include "core/patience.h"
#include "core/settings.h"

/* 16 kbit/s. A host that only keeps asking for little things gains next to no time by that. */
#define SLOWEST_BYTES_PER_MS	2

static u64 perfnet_ms_left(u64 limit, u64 used)
{
	return limit - min(limit, used);
}

u64 perfnet_patience_left(const struct perfnet_patience *patience)
{
	u64 idle = perfnet_ms_left(perfnet_patience_ms(), patience->idle_ms);
	u64 host = perfnet_ms_left(PERFNET_MAX_PATIENCE_MS + patience->link_ms, patience->spent_ms);
	u64 total = perfnet_ms_left(PERFNET_LONGEST_END_MS, patience->spent_ms);

	host = min(host, total);
	return min(idle, host);
}

void perfnet_patience_count(struct perfnet_patience *patience, u64 start, u64 drained)
{
	u64 now = perfnet_os_now_ms();

	if (!patience->begun)
		patience->began = start;
	patience->begun = true;
	patience->idle_ms += now - start;
	patience->spent_ms = now - patience->began;
	if (!drained)
		return;

	patience->link_ms += min(patience->spent_ms - patience->credited_ms,
				 drained / SLOWEST_BYTES_PER_MS);
	patience->credited_ms = patience->spent_ms;
	patience->idle_ms = 0;
}

void perfnet_patience_explain(const struct perfnet_patience *patience, u64 queued, char *why,
			      size_t size)
{
	if (perfnet_patience_left(patience))
		snprintf(why, size, "the wait for the host was interrupted");
	else if (patience->idle_ms < perfnet_patience_ms())
		snprintf(why, size, "the host was still at work after %u s, of which the link took %u s",
			 (u32)patience->spent_ms / 1000, (u32)patience->link_ms / 1000);
	else
		snprintf(why, size,
			 "the host made no progress in time: no request, ack or drained byte in %u ms (patience_ms=), with %llu bytes left in the socket",
			 perfnet_patience_ms(), (__u64)queued);
}
