// SPDX-License-Identifier: GPL-2.0
/* perf's ring is mapped into the loader's address space, which gives its pages to splice from. */
#include <linux/cpu.h>
#include <linux/mman.h>
#include <linux/vmalloc.h>

#include "base/loader.h"
#include "core/ring.h"
#include "link/splice.h"
#include "perf/private.h"
#include "perf/ring_pages.h"
#include "perf/writer_ring.h"

static int perfnet_ring_get_pages(struct perfnet_ring *ring)
{
	struct perfnet_os_ring *map = ring->os;
	struct page *page;

	/* On ARM, perf's pages may lie in high memory. */
	map->control = perfnet_get_ring_page(map->address);
	if (map->control)
		ring->control = vmap(&map->control, 1, VM_MAP, PAGE_KERNEL);
	if (!ring->control)
		return -ENOMEM;

	while (map->nr_pages < ring->span.size / PAGE_SIZE) {
		page = perfnet_get_ring_page(map->address + (map->nr_pages + 1UL) * PAGE_SIZE);
		if (!page)
			return -ENOMEM;
		perfnet_ring_add_page(map, page);
		cond_resched();
	}
	return 0;
}

int perfnet_os_ring_map(struct perfnet_ring *ring, bool writable, struct perfnet_request *req)
{
	int prot = PROT_READ | (writable ? PROT_WRITE : 0);
	size_t nr_pages = ring->span.size / PAGE_SIZE;
	unsigned long address;
	int err;

	ring->os = kvzalloc(struct_size(ring->os, pages, nr_pages), GFP_KERNEL);
	if (!ring->os)
		return -ENOMEM;
	if (perfnet_ring_is_compact(ring))
		return perfnet_writer_ring_map(ring);

	perfnet_loader_enter();
	address = vm_mmap(ring->owner, 0, ring->span.size + PAGE_SIZE, prot, MAP_SHARED, 0);
	err = IS_ERR_VALUE(address) ? address : 0;
	if (!err) {
		ring->os->address = address;
		err = perfnet_ring_get_pages(ring);
	}
	perfnet_loader_leave();
	return err;
}

/* If the loader lives on, it may have mapped something of its own at the address. */
static void perfnet_ring_munmap(const struct perfnet_ring *ring)
{
	struct vm_area_struct *vma;
	bool ours;

	perfnet_loader_enter();
	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, ring->os->address);
	ours = vma && vma->vm_file == ring->owner;
	mmap_read_unlock(current->mm);
	if (ours)
		vm_munmap(ring->os->address, ring->span.size + PAGE_SIZE);
	perfnet_loader_leave();
}

/* Pages that a socket still has are freed when it lets go of them. */
void perfnet_os_ring_unmap(struct perfnet_ring *ring)
{
	struct perfnet_os_ring *map = ring->os;

	perfnet_watch_stop(&map->watch);
	if (perfnet_ring_is_compact(ring))
		perfnet_writer_ring_unmap(ring);
	else
		vunmap(ring->control);
	if (map->control)
		put_page(map->control);
	while (map->nr_pages)
		put_page(map->pages[--map->nr_pages].bv_page);
	if (map->address)
		perfnet_ring_munmap(ring);
	kvfree(map);
}

int perfnet_os_ring_watch(struct perfnet_ring *ring, struct perfnet_waker *waker,
			  enum perfnet_wakeup wakeup)
{
	if (perfnet_ring_is_compact(ring))
		ring->os->compact->waker = waker;
	else
		perfnet_watch_start(&ring->os->watch, perfnet_perf_waitq(ring->owner), waker,
				    wakeup);
	return 0;
}

u64 perfnet_os_ring_word(const struct perfnet_ring *ring, size_t offset)
{
	u64 word;

	memcpy_from_page((char *)&word, ring->os->pages[offset / PAGE_SIZE].bv_page,
			 offset_in_page(offset), sizeof(word));
	return word;
}

/* A ring's writers must all be on its CPU. One that is offline has none. */
void perfnet_os_ring_poke(const struct perfnet_ring *ring, const struct perfnet_ring_config *config)
{
	unsigned long flags;

	cpus_read_lock();
	if (smp_call_function_single(perfnet_ring_cpu(ring), perfnet_perf_write_empty_sample,
				     ring->owner, true)) {
		local_irq_save(flags);
		perfnet_perf_write_empty_sample(ring->owner);
		local_irq_restore(flags);
	}
	cpus_read_unlock();
}

/* The ROUND frame that follows flushes the batch. */
int perfnet_os_send_ring(struct perfnet_conn *conn, const void *header, size_t header_len,
			 const struct perfnet_ring *ring, u64 offset, u64 len)
{
	const struct perfnet_os_ring *map = ring->os;
	int err = perfnet_splice_bytes(conn, header, header_len);

	while (!err && len) {
		u64 run = perfnet_span_run(&ring->span, offset, len);
		u32 first = (offset & (ring->span.size - 1)) / PAGE_SIZE;

		err = perfnet_splice_pages(conn, map->pages + first, map->nr_pages - first,
					   offset_in_page(offset), run);
		offset += run;
		len -= run;
	}
	return err;
}
