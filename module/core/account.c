// SPDX-License-Identifier: GPL-2.0
#include "core/account.h"
#include "core/session.h"

/* A host that was refused may try again at once, before its last recording has been freed. */
#define REFUND_WAIT_MS	5000
#define REFUND_POLL_MS	50

/* With 32 bits, only low memory counts. */
#define WHOLE_SHARE	(sizeof(long) == 4 ? "at most a quarter of it" : "a quarter of it")

static const struct {
	const char *name;
	const char *remedy;
} perfnet_costs[] = {
	[PERFNET_COST_RINGS] = { "rings", "use a smaller -m" },
	[PERFNET_COST_EVENTS] = { "events", "use fewer events or threads, or -a" },
	[PERFNET_COST_FILES] = { "held files", "try again when they are fetched" },
	[PERFNET_COST_BUFFERS] = { "buffers", "free some memory there" },
	[PERFNET_COST_LOADER] = { "loader", "load the module with insmod" },
	[PERFNET_COST_UNWINDING] = { "unwinder", "use --writer=kernel" },
	[PERFNET_COST_TABLES] = { "unwind tables", "use --writer=kernel" },
};

/* Covers every change of these three. @memory is the sum of all that is not on disk. */
static DEFINE_MUTEX(account_lock);
static u64 charges[PERFNET_NR_COSTS];
static unsigned long memory;
static unsigned int refunds_due;

static void perfnet_account_change(enum perfnet_cost cost, u64 added, u64 removed)
{
	lockdep_assert_held(&account_lock);
	charges[cost] += added - removed;
	if (cost != PERFNET_COST_DISK)
		WRITE_ONCE(memory, memory + added - removed);
}

/* Sets *@scarce if what is available bounds it, and not the size of the memory. */
static u64 perfnet_account_limit(bool *scarce)
{
	u64 total, available, half;

	perfnet_os_memory(&total, &available);
	half = available / 2 + memory / 2;
	*scarce = half < total / 4;
	return *scarce ? half : total / 4;
}

/* The request that meets the limit may be a small one, so the largest cost gets the blame. */
static int perfnet_account_refuse(u64 limit, bool scarce, struct perfnet_request *req)
{
	enum perfnet_cost cost, largest = PERFNET_COST_RINGS;

	for (cost = largest; cost < PERFNET_COST_DISK; cost++) {
		if (charges[cost] > charges[largest])
			largest = cost;
	}
	return perfnet_refuse(req, -ENOMEM,
			      "perfnet may take %llu MiB of the target's memory, %s, which is too little for the %s; %s%s",
			      (__u64)(limit + (1 << 19)) >> 20,
			      scarce ? "half of what is available" : WHOLE_SHARE,
			      perfnet_costs[largest].name, perfnet_costs[largest].remedy,
			      charges[PERFNET_COST_BUFFERS] > PERFNET_RECORDING_BYTES ?
			      ", or end another recording" : "");
}

void perfnet_account_expect_refunds(bool expect)
{
	mutex_lock(&account_lock);
	refunds_due += expect ? 1 : -1;
	mutex_unlock(&account_lock);
}

int perfnet_account_charge(enum perfnet_cost cost, u64 bytes, struct perfnet_request *req)
{
	u64 limit, deadline = perfnet_os_now_ms() + REFUND_WAIT_MS;
	bool scarce;
	int err = 0;

	if (!bytes)
		return 0;

	for (;;) {
		mutex_lock(&account_lock);
		limit = perfnet_account_limit(&scarce);
		if (memory + bytes <= limit || !refunds_due || !req->session ||
		    perfnet_os_now_ms() >= deadline)
			break;
		mutex_unlock(&account_lock);
		perfnet_os_sleep(req->session->waker, 0, perfnet_os_now_ms() + REFUND_POLL_MS);
	}

	if (memory + bytes > limit) {
		charges[cost] += bytes;
		err = perfnet_account_refuse(limit, scarce, req);
		charges[cost] -= bytes;
	} else {
		perfnet_account_change(cost, bytes, 0);
	}
	mutex_unlock(&account_lock);
	return err;
}

void perfnet_account_refund(enum perfnet_cost cost, u64 bytes)
{
	perfnet_account_settle(cost, &bytes, 0);
}

void perfnet_account_settle(enum perfnet_cost cost, u64 *charged, u64 bytes)
{
	if (bytes == *charged)
		return;

	mutex_lock(&account_lock);
	perfnet_account_change(cost, bytes, *charged);
	WRITE_ONCE(*charged, bytes);
	mutex_unlock(&account_lock);
}

/*
 * Only @bytes is held against what is available. If the workload has used the memory
 * up, giving up a little would cost the recording much and gain the target nothing.
 */
bool perfnet_account_may_keep(u64 charged, u64 bytes)
{
	u64 total, available;

	perfnet_os_memory(&total, &available);
	return bytes <= available && READ_ONCE(memory) + bytes <= total / 4 + charged;
}

void perfnet_account_show(struct perfnet_buffer *out)
{
	enum perfnet_cost cost;
	bool scarce;

	mutex_lock(&account_lock);
	perfnet_printf(out, "memory: %lu of %llu KiB\n", memory >> 10,
		       (__u64)perfnet_account_limit(&scarce) >> 10);
	for (cost = 0; cost < PERFNET_COST_DISK; cost++)
		perfnet_printf(out, "  for %s: %llu KiB\n", perfnet_costs[cost].name,
			       (__u64)charges[cost] >> 10);
	perfnet_printf(out, "disk: %llu KiB\n", (__u64)charges[PERFNET_COST_DISK] >> 10);
	mutex_unlock(&account_lock);
}
