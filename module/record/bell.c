// SPDX-License-Identifier: GPL-2.0
#include <linux/cpumask.h>
#include <linux/sched.h>

#include "record/bell.h"
#include "record/recording.h"

static void remove_bell(struct perfnet_ring *bell)
{
	list_del(&bell->node);
	perfnet_ring_free(bell);
}

/* A CPU's events die when it goes offline, so a bell from before its last start is removed. */
static bool has_live_bell(struct list_head *bells, int cpu, unsigned int epoch)
{
	struct perfnet_ring *bell;

	list_for_each_entry(bell, bells, node) {
		if (bell->number != cpu)
			continue;
		if (bell->epoch == epoch)
			return true;
		remove_bell(bell);
		break;
	}
	return false;
}

void perfnet_bells_open(struct list_head *bells, struct perfnet_waker *waker, bool mute)
{
	const struct perfnet_ring_setup setup = { .pages = 1, .is_bell = true, .waker = waker };
	int cpu;

	for_each_online_cpu(cpu) {
		unsigned int epoch = perfnet_cpu_epoch(cpu);
		struct perfnet_request unanswered = {};
		struct perfnet_ring *bell;

		cond_resched();
		if (has_live_bell(bells, cpu, epoch))
			continue;

		bell = perfnet_ring_new(cpu, &setup, &unanswered);
		if (IS_ERR(bell))
			continue;
		bell->epoch = epoch;
		perfnet_ring_set_paused(bell, mute);
		list_add(&bell->node, bells);
	}
}

void perfnet_bells_close(struct list_head *bells)
{
	struct perfnet_ring *bell, *next;

	list_for_each_entry_safe(bell, next, bells, node)
		remove_bell(bell);
}

void perfnet_bells_mute(struct list_head *bells, bool mute)
{
	struct perfnet_ring *bell;

	list_for_each_entry(bell, bells, node)
		perfnet_ring_set_paused(bell, mute);
}
