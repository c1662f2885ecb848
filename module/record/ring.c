// SPDX-License-Identifier: GPL-2.0
#include <linux/mman.h>

#include "compat/compat.h"
#include "loader.h"
#include "perf/private.h"
#include "record/ring.h"
#include "perf/syscall.h"

static atomic_long_t pages_in_rings;

static size_t mapping_size(const struct perfnet_ring *ring)
{
	return ring->span.size + PAGE_SIZE;
}

/* perf would sooner wake the OOM killer than fail, so refuse first. */
static int charge(u32 pages, struct perfnet_request *req)
{
	unsigned long limit = totalram_pages() / 4;

	if (atomic_long_add_return(pages, &pages_in_rings) > limit)
		return perfnet_refuse(req, -ENOMEM,
				      "rings may take a quarter of the target's memory, %lu MiB; use a smaller -m",
				      limit >> (20 - PAGE_SHIFT));
	if (pages > si_mem_available() / 2)
		return perfnet_refuse(req, -ENOMEM,
				      "the target is too short of memory for the rings; use a smaller -m");
	return 0;
}

/* A packet holds a little under 64 KiB, so a full half would need one more for the last bytes. */
static u32 watermark(const struct perfnet_ring *ring)
{
	return ring->span.size / 64 * 31;
}

static int open_owner(struct perfnet_ring *ring, const struct perfnet_ring_setup *setup)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = !setup->is_bell,
		.mmap = setup->is_bell,
		.write_backward = perfnet_ring_is_backward(ring->number),
		.use_clockid = setup->use_clockid,
		.clockid = setup->clockid,
		.watermark = 1,
		.wakeup_watermark = setup->is_bell ? 1 : watermark(ring),
	};
	int cpu = ring->number % PERFNET_MAX_CPUS;
	struct file *file = perfnet_perf_open(&attr, -1, cpu, NULL, NULL);

	/* On a CPU that is offline, only a task's event opens. Any task will do. */
	if (file == ERR_PTR(-ENODEV) && !setup->is_bell)
		file = perfnet_perf_open(&attr, 0, cpu, NULL, NULL);
	if (IS_ERR(file))
		return PTR_ERR(file);
	ring->owner = file;
	return 0;
}

static int take_pages(struct perfnet_ring *ring)
{
	struct page *page = perfnet_get_ring_page(ring->address);

	if (!page)
		return -ENOMEM;
	ring->control = page_address(page);

	while (ring->nr_pages < ring->span.size / PAGE_SIZE) {
		page = perfnet_get_ring_page(ring->address + (ring->nr_pages + 1UL) * PAGE_SIZE);
		if (!page)
			return -ENOMEM;
		ring->pages[ring->nr_pages++] = (struct bio_vec) {
			.bv_page = page,
			.bv_len = PAGE_SIZE,
		};
		cond_resched();
	}
	return 0;
}

static int map(struct perfnet_ring *ring, bool overwrite)
{
	/* A read-only mapping is how perf is told to overwrite. */
	int prot = PROT_READ | (overwrite ? 0 : PROT_WRITE);
	unsigned long address;
	int err;

	perfnet_loader_enter();
	address = vm_mmap(ring->owner, 0, mapping_size(ring), prot, MAP_SHARED, 0);
	err = IS_ERR_VALUE(address) ? address : 0;
	if (!err) {
		ring->address = address;
		err = take_pages(ring);
	}
	perfnet_loader_leave();
	return err;
}

/* A loader that lives on may have put something of its own there. */
static void unmap(struct perfnet_ring *ring)
{
	struct vm_area_struct *vma;
	bool ours;

	perfnet_loader_enter();
	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, ring->address);
	ours = vma && vma->vm_file == ring->owner;
	mmap_read_unlock(current->mm);
	if (ours)
		vm_munmap(ring->address, mapping_size(ring));
	perfnet_loader_leave();
}

struct perfnet_ring *perfnet_ring_new(u32 number, const struct perfnet_ring_setup *setup,
				      struct perfnet_request *req)
{
	struct perfnet_ring *ring = kvzalloc(struct_size(ring, pages, setup->pages), GFP_KERNEL);
	int err;

	if (!ring)
		return ERR_PTR(-ENOMEM);

	ring->number = number;
	ring->span.size = (u64)setup->pages * PAGE_SIZE;
	err = charge(setup->pages, req) ?: open_owner(ring, setup) ?:
	      map(ring, setup->is_bell || perfnet_ring_is_backward(number));
	if (err) {
		perfnet_ring_free(ring);
		return ERR_PTR(err);
	}

	if (!perfnet_ring_is_backward(number))
		perfnet_watch_start(&ring->watch, perfnet_perf_waitq(ring->owner),
				    setup->waker,
				    setup->is_bell ? PERFNET_NEWS_BELL : PERFNET_NEWS_RINGS);
	return ring;
}

/* Pages that a socket still has are freed when it lets go of them. */
void perfnet_ring_free(struct perfnet_ring *ring)
{
	perfnet_watch_stop(&ring->watch);
	while (ring->nr_pages)
		put_page(ring->pages[--ring->nr_pages].bv_page);
	if (ring->control)
		put_page(virt_to_page(ring->control));
	if (ring->address)
		unmap(ring);
	perfnet_perf_close(ring->owner);
	atomic_long_sub(ring->span.size / PAGE_SIZE, &pages_in_rings);
	kvfree(ring);
}

u64 perfnet_ring_fill(const struct perfnet_ring *ring)
{
	u64 head = READ_ONCE(ring->control->data_head);

	if (perfnet_ring_is_backward(ring->number))
		return min(READ_ONCE(ring->last_head) - head, ring->span.size);
	return min(head - READ_ONCE(ring->span.acked), ring->span.size);
}

bool perfnet_ring_look(struct perfnet_ring *ring)
{
	if (!perfnet_ring_is_backward(ring->number))
		/* C, which pairs with B. */
		perfnet_span_advance(&ring->span, smp_load_acquire(&ring->control->data_head));
	return ring->span.head != ring->span.sent;
}

int perfnet_ring_send(struct perfnet_ring *ring, struct perfnet_conn *conn)
{
	struct perfnet_span *span = &ring->span;
	const struct perfnet_position from = {
		.ring = cpu_to_le32(ring->number),
		.pos = cpu_to_le64(span->sent),
	};
	u64 offset = span->sent + ring->bias;
	u64 left = span->head - span->sent;
	int err;

	if (!left)
		return 0;

	/* First, since acks come in while the send is stalled. */
	span->sent = span->head;

	err = perfnet_conn_send_bulk(conn, PERFNET_DATA, &from, sizeof(from), left);
	while (!err && left) {
		u64 len = perfnet_span_run(span, offset, left);
		u32 first = (offset & (span->size - 1)) / PAGE_SIZE;

		/* A round frame always follows, and pushes the last segment out. */
		err = perfnet_conn_splice(conn, ring->pages + first, ring->nr_pages - first,
					  offset_in_page(offset), len, true);
		offset += len;
		left -= len;
	}
	return err;
}

void perfnet_ring_set_paused(struct perfnet_ring *ring, bool paused)
{
	perfnet_perf_ioctl(ring->owner, PERF_EVENT_IOC_PAUSE_OUTPUT, paused);
	ring->paused = paused;
}

int perfnet_ring_ack(struct perfnet_ring *ring, u64 pos)
{
	int err = perfnet_span_ack(&ring->span, pos);

	if (err)
		return err;

	if (!perfnet_ring_is_backward(ring->number))
		/* D, which pairs with A. */
		smp_store_release(&ring->control->data_tail, pos);
	else if (ring->paused && pos == ring->span.head)
		perfnet_ring_set_paused(ring, false);
	return 0;
}

static u16 record_size(const struct perfnet_ring *ring, u64 offset)
{
	const struct bio_vec *page = &ring->pages[(offset & (ring->span.size - 1)) / PAGE_SIZE];
	const struct perf_event_header *header = page_address(page->bv_page) +
						 offset_in_page(offset);

	return READ_ONCE(header->size);
}

/* The head counts down, so the newest record is first, and the oldest may be torn. */
void perfnet_ring_capture(struct perfnet_ring *ring)
{
	u64 head = READ_ONCE(ring->control->data_head) & ~7ULL;
	u64 written = min(ring->last_head - head, ring->span.size);
	u64 whole = 0;

	while (whole < written) {
		u16 size = record_size(ring, head + whole);

		if (!size || size % 8 || size > written - whole)
			break;
		whole += size;
		cond_resched();
	}

	WRITE_ONCE(ring->last_head, head);
	ring->bias = head - ring->span.head;
	ring->span.head += whole;
	if (!whole)
		perfnet_ring_set_paused(ring, false);
}
