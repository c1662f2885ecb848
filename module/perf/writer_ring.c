// SPDX-License-Identifier: GPL-2.0
#include <linux/vmalloc.h>
#include <perfnet/compact.h>

#include "compat/compat.h"
#include "perf/ring_pages.h"
#include "perf/writer_ring.h"

static void perfnet_writer_ring_wake(struct irq_work *work)
{
	struct perfnet_writer_ring *compact = container_of(work, typeof(*compact), wakeup);

	perfnet_os_wake(compact->waker, PERFNET_WAKEUP_RING);
}

/*
 * An event may fire within the work itself. If each of its samples queued the work
 * again, the CPU would never leave the interrupt.
 */
notrace void perfnet_writer_ring_queue_wakeup(struct perfnet_writer_ring *compact)
{
	if (!perfnet_wakeup_is_pending(compact->waker, PERFNET_WAKEUP_RING))
		irq_work_queue(&compact->wakeup);
}

/* After the last page come the first again, as many as the longest record can reach into. */
static void *perfnet_writer_ring_vmap(const struct perfnet_os_ring *map)
{
	u32 i, count = map->nr_pages + DIV_ROUND_UP(PERFNET_COMPACT_MAX, PAGE_SIZE);
	struct page **pages = perfnet_alloc(count * sizeof(*pages));
	void *data;

	if (!pages)
		return NULL;

	for (i = 0; i < count; i++)
		pages[i] = map->pages[i % map->nr_pages].bv_page;
	data = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	perfnet_free(pages);
	return data;
}

int perfnet_writer_ring_map(struct perfnet_ring *ring)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
	int cpu = perfnet_ring_cpu(ring), node = cpu_to_node(cpu);
	struct perfnet_writer_ring *compact = kmalloc_node(sizeof(*compact), gfp, node);
	struct perfnet_os_ring *map = ring->os;

	if (!compact)
		return -ENOMEM;

	/* Under PREEMPT_RT a thread would run other work, and it stops when its CPU goes offline. */
	compact->wakeup = IRQ_WORK_INIT_HARD(perfnet_writer_ring_wake);
	compact->cpu = cpu;
	compact->nested.mask = ring->span.size - 1;
	compact->nested.watermark = perfnet_ring_watermark(ring);
	compact->nested.wake_at = compact->nested.watermark;
	map->compact = compact;

	while (map->nr_pages < ring->span.size / PAGE_SIZE) {
		struct page *page = alloc_pages_node(node, gfp, 0);

		if (!page)
			return -ENOMEM;
		perfnet_ring_add_page(map, page);
		cond_resched();
	}

	ring->control = &compact->nested.control;
	compact->nested.data = perfnet_writer_ring_vmap(map);
	return compact->nested.data ? 0 : -ENOMEM;
}

/* No writer is left, so nothing can queue the work again. */
void perfnet_writer_ring_unmap(struct perfnet_ring *ring)
{
	struct perfnet_writer_ring *compact = ring->os->compact;

	if (!compact)
		return;

	irq_work_sync(&compact->wakeup);
	vunmap(compact->nested.data);
	kfree(compact);
}

/* The snapshot has been read before a writer sees the end of the pause. */
void perfnet_writer_ring_pause(struct perfnet_ring *ring, bool paused)
{
	/* Pairs with the acquire in perfnet_writer_reserve(). */
	smp_store_release(&ring->os->compact->paused, paused);
}
