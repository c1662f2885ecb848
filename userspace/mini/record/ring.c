// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>

#include "mini/files.h"
#include "mini/record/alias.h"
#include "mini/record/perf.h"
#include "mini/record/ring.h"

#define LONGEST_RECORD	65536

static atomic_ulong pages_in_rings;

static u64 meminfo_bytes(const char *key)
{
	char text[512];

	file_text(text, sizeof(text), "/proc/meminfo");
	return strtoull(text_field(text, key), NULL, 10) << 10 ?: NEVER;
}

/* Root may lock any amount of memory, and would meet the OOM killer before an error. */
static int charge(u32 pages, struct perfnet_request *req)
{
	u64 in_all = (u64)(atomic_fetch_add(&pages_in_rings, pages) + pages) * getpagesize();
	u64 limit = meminfo_bytes("MemTotal") / 4;

	if (in_all > limit)
		return perfnet_refuse(req, -ENOMEM,
				      "rings may take a quarter of the target's memory, %" PRIu64
				      " MiB; use a smaller -m", limit >> 20);
	if ((u64)pages * getpagesize() > meminfo_bytes("MemAvailable") / 2)
		return perfnet_refuse(req, -ENOMEM,
				      "the target is too short of memory for the rings; use a smaller -m");
	return 0;
}

static int open_owner(struct ring *ring, const struct perfnet_begin *begin)
{
	struct perf_event_attr attr = perf_dummy();
	int cpu = ring->number % PERFNET_MAX_CPUS;

	attr.disabled = 1;
	attr.write_backward = ring_is_backward(ring);
	attr.use_clockid = !!(le32toh(begin->flags) & PERFNET_BEGIN_CLOCKID);
	attr.clockid = attr.use_clockid ? le32toh(begin->clockid) : 0;
	attr.watermark = 1;
	attr.wakeup_watermark = ring->span.size / 2;

	/* A task's event needs neither the CPU to be online nor privilege. */
	ring->fd = perf_open(&attr, -1, cpu, -1, -1);
	if (ring->fd < 0)
		ring->fd = perf_open(&attr, 0, cpu, -1, -1);
	return MIN(ring->fd, 0);
}

/* perf overwrites a ring that is mapped read-only. */
static int map(struct ring *ring, struct perfnet_request *req)
{
	u8 *pages = mmap(NULL, ring->span.size + getpagesize(),
			 PROT_READ | (ring_is_backward(ring) ? 0 : PROT_WRITE),
			 MAP_SHARED | MAP_POPULATE, ring->fd, 0);

	if (pages == MAP_FAILED && errno == EPERM)
		return perfnet_refuse(req, -EPERM,
				      "the mini recorder may not lock that much memory; run it as root, or use a smaller -m");
	if (pages == MAP_FAILED)
		return -errno;

	ring->control = (struct perf_event_mmap_page *)pages;
	ring->data = pages + getpagesize();
	return 0;
}

int ring_new(u32 number, const struct perfnet_begin *begin, struct perfnet_request *req,
	     struct ring **ring)
{
	u32 pages = le32toh(number < PERFNET_MAX_CPUS ? begin->ring_pages : begin->backward_pages);
	struct ring *new = malloc(sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;

	*new = (struct ring) { .number = number, .fd = -1 };
	new->span.size = (u64)pages * getpagesize();
	err = charge(pages, req) ?: open_owner(new, begin) ?: map(new, req);
	if (err)
		ring_free(new);
	else
		*ring = new;
	return err;
}

void ring_free(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->span.size + getpagesize());
	drop_fd(&ring->fd);
	pages_in_rings -= ring->span.size / getpagesize();
	perfnet_buffer_free(&ring->aliases);
	free(ring);
}

/* Pairs with the kernel's barrier between a record and the head. */
static u64 head_of(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

u64 ring_fill(const struct ring *ring)
{
	return MIN(ring_is_backward(ring) ? ring->last_head - head_of(ring) :
					    head_of(ring) - ring->span.acked, ring->span.size);
}

bool ring_look(struct ring *ring)
{
	if (!ring_is_backward(ring))
		perfnet_span_advance(&ring->span, head_of(ring));
	return ring->span.head != ring->span.sent;
}

/* The bytes before the ring's end, and those after it. */
static void locate(const struct ring *ring, u64 offset, u64 len, struct iovec runs[2])
{
	u64 first = perfnet_span_run(&ring->span, offset, len);

	runs[0] = (struct iovec) { (u8 *)ring->data + (offset & (ring->span.size - 1)), first };
	runs[1] = (struct iovec) { (u8 *)ring->data, len - first };
}

/* Of the whole records among @len bytes. A header never wraps. */
static u64 whole_records(const struct ring *ring, u64 offset, u64 len)
{
	u64 whole = 0;

	while (whole < len) {
		struct perf_event_header header;

		memcpy(&header, ring->data + ((offset + whole) & (ring->span.size - 1)),
		       sizeof(header));
		if (!header.size || header.size % 8 || header.size > len - whole)
			break;
		whole += header.size;
	}
	return whole;
}

/* A round frame always follows. */
static int send_data(const struct ring *ring, struct conn *conn, u64 pos,
		     const struct iovec runs[2])
{
	struct perfnet_position from = { .ring = htole32(ring->number), .pos = htole64(pos) };
	const struct iovec parts[] = { { &from, sizeof(from) }, runs[0], runs[1] };

	return conn_send_bulk(conn, PERFNET_DATA, parts, true);
}

/* The ring's pages cannot be written, so ids are changed in a copy. */
static int send_renamed(const struct ring *ring, struct conn *conn, u64 pos, u64 end)
{
	u64 copy[LONGEST_RECORD / sizeof(u64)];
	int err = 0;

	while (!err && pos < end) {
		u64 len = whole_records(ring, pos + ring->bias, MIN(end - pos, sizeof(copy)));
		struct iovec runs[2];

		locate(ring, pos + ring->bias, len, runs);
		memcpy(mempcpy(copy, runs[0].iov_base, runs[0].iov_len), runs[1].iov_base,
		       runs[1].iov_len);
		for (u64 at = 0; at < len;) {
			struct perf_event_header header;

			memcpy(&header, copy + at / 8, sizeof(header));
			alias_rewrite(&ring->aliases, copy + at / 8);
			at += header.size ?: len;
		}
		runs[0] = (struct iovec) { copy, len };
		runs[1].iov_len = 0;
		err = len ? send_data(ring, conn, pos, runs) : -ERANGE;
		pos += len;
	}
	return err;
}

int ring_send(struct ring *ring, struct conn *conn)
{
	u64 pos = ring->span.sent, end = ring->span.head;
	struct iovec runs[2];

	if (pos == end)
		return 0;

	/* Acks for the first of it can come before the last has gone. */
	ring->span.sent = end;
	if (ring->aliases.len)
		return send_renamed(ring, conn, pos, end);

	locate(ring, pos + ring->bias, end - pos, runs);
	return send_data(ring, conn, pos, runs);
}

int ring_ack(struct ring *ring, u64 pos)
{
	if (perfnet_span_ack(&ring->span, pos))
		return -ERANGE;

	if (!ring_is_backward(ring))
		__atomic_store_n(&ring->control->data_tail, pos, __ATOMIC_RELEASE);
	else if (ring->paused && pos == ring->span.head)
		ring_set_paused(ring, false);
	return 0;
}

void ring_set_paused(struct ring *ring, bool paused)
{
	ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, (unsigned long)paused);
	ring->paused = paused;
}

/* From the head, which counts down, to the last snapshot or to a record that is overwritten. */
void ring_capture(struct ring *ring)
{
	u64 head = head_of(ring);
	u64 len = whole_records(ring, head, ring_fill(ring));

	ring->last_head = head;
	ring->bias = head - ring->span.head;
	ring->span.head += len;
	if (!len)
		ring_set_paused(ring, false);
}
