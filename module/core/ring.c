// SPDX-License-Identifier: GPL-2.0
#include "core/account.h"
#include "core/ring.h"

/* With the control page, and the tables that list each page. */
static u64 perfnet_ring_cost(u64 size)
{
	return size + size / 128 + 2ULL * PAGE_SIZE;
}

static int perfnet_ring_open_owner(struct perfnet_ring *ring,
				   const struct perfnet_ring_config *config)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.disabled = !config->watches_mmap,
		.mmap = config->watches_mmap,
		.write_backward = perfnet_ring_is_backward(ring),
		.use_clockid = config->use_clockid,
		.clockid = config->clockid,
		.watermark = 1,
		.wakeup_watermark = config->watches_mmap ? 1 : perfnet_ring_watermark(ring),
	};
	int cpu = perfnet_ring_cpu(ring);
	struct file *owner = perfnet_os_perf_open(&attr, -1, cpu, NULL, NULL);
	int err = PTR_ERR_OR_ZERO(owner);

	/* An event of our own task needs neither the CPU to be online nor any privilege. */
	if ((err == -ENODEV || err == -EACCES || err == -EPERM) && !config->watches_mmap)
		owner = perfnet_os_perf_open(&attr, 0, cpu, NULL, NULL);
	if (IS_ERR(owner))
		return PTR_ERR(owner);
	ring->owner = owner;
	return 0;
}

struct perfnet_ring *perfnet_ring_new(u32 number, const struct perfnet_ring_config *config,
				      struct perfnet_request *req)
{
	u64 size = (u64)config->pages * PAGE_SIZE;
	struct perfnet_ring *ring = perfnet_zalloc(sizeof(*ring));
	bool forward, writable;
	int err = ring ? perfnet_account_charge(PERFNET_COST_RINGS, perfnet_ring_cost(size), req) :
			 -ENOMEM;

	if (err) {
		perfnet_free(ring);
		return ERR_PTR(err);
	}

	ring->number = number;
	ring->span.size = size;
	forward = !perfnet_ring_is_backward(ring);

	/* perf overwrites the old records of a ring that is mapped read-only. */
	writable = forward && !config->watches_mmap;

	if (!perfnet_ring_is_compact(ring))
		err = perfnet_ring_open_owner(ring, config);
	err = err ?: perfnet_os_ring_map(ring, writable, req);
	if (!err && forward)
		err = perfnet_os_ring_watch(ring, config->waker, config->watches_mmap ?
					    PERFNET_WAKEUP_MMAP : PERFNET_WAKEUP_RING);
	if (err) {
		perfnet_ring_free(ring);
		return ERR_PTR(err);
	}
	return ring;
}

void perfnet_ring_free(struct perfnet_ring *ring)
{
	if (!ring)
		return;

	if (ring->os)
		perfnet_os_ring_unmap(ring);
	if (ring->owner)
		perfnet_os_perf_close(ring->owner);
	perfnet_account_refund(PERFNET_COST_RINGS, perfnet_ring_cost(ring->span.size));
	perfnet_free(ring);
}

u64 perfnet_ring_fill(const struct perfnet_ring *ring)
{
	u64 head = READ_ONCE(ring->control->data_head);
	u64 fill = perfnet_ring_is_backward(ring) ? READ_ONCE(ring->last_head) - head :
						    head - READ_ONCE(ring->span.acked);

	return min(fill, ring->span.size);
}

u64 perfnet_ring_take_head(struct perfnet_ring *ring)
{
	if (!perfnet_ring_is_backward(ring))
		/* C, which pairs with B. */
		perfnet_span_advance(&ring->span, smp_load_acquire(&ring->control->data_head));
	return ring->span.head - ring->span.sent;
}

int perfnet_ring_send(struct perfnet_ring *ring, struct perfnet_conn *conn)
{
	u64 pos = ring->span.sent, len = ring->span.head - pos;
	const struct {
		struct perfnet_frame frame;
		struct perfnet_position from;
	} header = {
		.frame.len = cpu_to_le32(sizeof(header.from) + len),
		.frame.type = cpu_to_le16(PERFNET_DATA),
		.from.ring = cpu_to_le32(ring->number),
		.from.pos = cpu_to_le64(pos),
	};

	if (!len)
		return 0;

	/* The bytes count as sent from now on, since acks come in while the send is stalled. */
	WRITE_ONCE(ring->span.sent, ring->span.head);
	return perfnet_os_send_ring(conn, &header, sizeof(header), ring, pos + ring->bias, len);
}

void perfnet_ring_pause(struct perfnet_ring *ring, bool paused)
{
	if (perfnet_ring_is_compact(ring))
		perfnet_os.pause_compact_ring(ring, paused);
	else
		perfnet_os_perf_ioctl(ring->owner, PERF_EVENT_IOC_PAUSE_OUTPUT, paused);
	ring->paused = paused;
}

int perfnet_ring_ack(struct perfnet_ring *ring, u64 pos)
{
	int err = perfnet_span_ack(&ring->span, pos);

	if (err)
		return err;

	if (!perfnet_ring_is_backward(ring))
		/* D, which pairs with A. */
		smp_store_release(&ring->control->data_tail, pos);
	else if (ring->paused && pos == ring->span.head)
		perfnet_ring_pause(ring, false);
	return 0;
}

/* The size of the whole records among the @len bytes at @offset. */
static u64 perfnet_ring_whole_records(const struct perfnet_ring *ring, u64 offset, u64 len)
{
	u64 whole = 0;

	while (whole < len) {
		u64 at = (offset + whole) & (ring->span.size - 1);
		u16 size = READ_ONCE(perfnet_os_ring_record(ring, at)->size);

		if (!size || size % 8 || size > len - whole)
			break;
		whole += size;
		cond_resched();
	}
	return whole;
}

/* The head counts down, so the newest record is first, and the oldest may be partly overwritten. */
void perfnet_ring_capture(struct perfnet_ring *ring)
{
	u64 head = READ_ONCE(ring->control->data_head) & ~7ULL;
	u64 written = min(ring->last_head - head, ring->span.size);
	u64 whole = perfnet_ring_whole_records(ring, head, written);

	WRITE_ONCE(ring->last_head, head);
	ring->bias = head - ring->span.head;
	ring->span.head += whole;
	if (!whole)
		perfnet_ring_pause(ring, false);
}
