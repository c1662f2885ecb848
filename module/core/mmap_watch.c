// SPDX-License-Identifier: GPL-2.0
#include "core/mmap_watch.h"
#include "core/recording.h"

struct perfnet_cpu_watch {
	struct perfnet_ring *ring;
	unsigned int epoch;		/* the CPU's, when the ring was opened */
};

void perfnet_mmap_watch_open(struct perfnet_mmap_watch *watch, const struct perfnet_recording *rec)
{
	const struct perfnet_ring_config config = {
		.pages = 1,
		.watches_mmap = true,
		.waker = rec->waker,
	};
	u32 cpu;

	if (watch->wanted && !watch->cpus) {
		watch->cpus = perfnet_zalloc(rec->nr_cpus * sizeof(*watch->cpus));
		watch->nr_cpus = watch->cpus ? rec->nr_cpus : 0;
	}

	for (cpu = 0; cpu < watch->nr_cpus; cpu++) {
		struct perfnet_cpu_watch *old = &watch->cpus[cpu];
		unsigned int epoch = perfnet_os_cpu_epoch(rec, cpu);
		struct perfnet_request unanswered = {};
		struct perfnet_ring *ring;

		/* A CPU's events die when it goes offline, so an earlier epoch's are replaced. */
		if (perfnet_os_cpu_state(rec, cpu) != PERFNET_CPU_ONLINE ||
		    (old->ring && old->epoch == epoch))
			continue;

		perfnet_ring_free(old->ring);
		ring = perfnet_ring_new(cpu, &config, &unanswered);
		*old = (struct perfnet_cpu_watch) { IS_ERR(ring) ? NULL : ring, epoch };
		if (old->ring)
			perfnet_ring_pause(ring, watch->paused);
		cond_resched();
	}
}

void perfnet_mmap_watch_close(struct perfnet_mmap_watch *watch)
{
	while (watch->nr_cpus)
		perfnet_ring_free(watch->cpus[--watch->nr_cpus].ring);
	perfnet_free(watch->cpus);
	watch->cpus = NULL;
}

void perfnet_mmap_watch_pause(struct perfnet_mmap_watch *watch, bool paused)
{
	u32 cpu;

	for (cpu = 0; watch->paused != paused && cpu < watch->nr_cpus; cpu++) {
		if (watch->cpus[cpu].ring)
			perfnet_ring_pause(watch->cpus[cpu].ring, paused);
	}
	/* What was mapped during a pause has woken nobody, so the end of one counts too. */
	if (watch->paused != paused)
		WRITE_ONCE(watch->changes, watch->changes + 1);
	watch->paused = paused;
}
