// SPDX-License-Identifier: GPL-2.0
#include "core/account.h"
#include "core/ring.h"

/* With the control page, and the tables that list each page. */
static u64 perfnet_ring_cost(u64 size)
{
	return size + size / 128 + 2ULL * PAGE_SIZE;
}

struct perf_event_attr perfnet_ring_dummy(const struct perfnet_ring *ring,
					  const struct perfnet_ring_config *config)
{
	return (struct perf_event_attr) {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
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
}

static int perfnet_ring_open_owner(struct perfnet_ring *ring,
				   const struct perfnet_ring_config *config)
{
	const struct perf_event_attr attr = perfnet_ring_dummy(ring, config);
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

static u64 perfnet_ring_fill_at(const struct perfnet_ring *ring, unsigned long head)
{
	u64 fill = perfnet_ring_is_backward(ring) ?
		   (u64)READ_ONCE(ring->written) + (READ_ONCE(ring->last_head) - head) :
		   (u32)(head - READ_ONCE(ring->span.acked));

	return min(fill, ring->span.size);
}

u64 perfnet_ring_fill(const struct perfnet_ring *ring)
{
	return perfnet_ring_fill_at(ring, perfnet_ring_head(ring));
}

/* Each pass does this, since between two snapshots a head of 32 bits can go all the way round. */
static void perfnet_ring_follow_backward(struct perfnet_ring *ring)
{
	unsigned long head = perfnet_ring_head(ring) & ~7UL;

	WRITE_ONCE(ring->written, perfnet_ring_fill_at(ring, head));
	WRITE_ONCE(ring->last_head, head);
}

u64 perfnet_ring_take_head(struct perfnet_ring *ring)
{
	if (perfnet_ring_is_backward(ring))
		perfnet_ring_follow_backward(ring);
	else
		perfnet_span_advance(&ring->span, perfnet_ring_head(ring));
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
		smp_store_release(PERFNET_READERS_TAIL(ring->control), pos);
	else if (ring->paused && pos == ring->span.head)
		perfnet_ring_pause(ring, false);
	return 0;
}

struct perf_event_header perfnet_ring_record(const struct perfnet_ring *ring, u64 offset, u64 len)
{
	union {
		u64 word;
		struct perf_event_header header;
	} start = { len ? perfnet_ring_word(ring, offset) : 0 };

	if (start.header.size % 8 || start.header.size > len)
		start.header.size = 0;
	return start.header;
}

/* The head counts down, so the newest is first, and the oldest may be partly overwritten. */
void perfnet_ring_capture(struct perfnet_ring *ring)
{
	u32 size, whole = 0;

	perfnet_ring_follow_backward(ring);
	while ((size = perfnet_ring_record(ring, ring->last_head + whole,
					   ring->written - whole).size)) {
		whole += size;
		cond_resched();
	}

	WRITE_ONCE(ring->written, 0);
	ring->tally.head = ring->last_head;
	ring->tally.is_due = true;
	ring->bias = ring->last_head - ring->span.head;
	ring->span.head += whole;
	if (!whole)
		perfnet_ring_pause(ring, false);
}
