// SPDX-License-Identifier: GPL-2.0
/* A ring is mapped into this process, and its bytes are copied into the socket. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "core/ring.h"
#include "mini/base/waker.h"
#include "mini/perf/alias.h"
#include "mini/perf/syscall.h"

#define LONGEST_RECORD	65536

struct perfnet_os_ring {
	u8 *data;
	struct perfnet_buffer aliases;
};

int perfnet_os_ring_map(struct perfnet_ring *ring, bool writable, struct perfnet_request *req)
{
	u8 *pages;

	ring->os = calloc(1, sizeof(*ring->os));
	if (!ring->os)
		return -ENOMEM;

	pages = mmap(NULL, ring->span.size + PAGE_SIZE, PROT_READ | (writable ? PROT_WRITE : 0),
		     MAP_SHARED | MAP_POPULATE, ring->owner->fd, 0);
	if (pages == MAP_FAILED && errno == EPERM)
		return perfnet_refuse(req, -EPERM,
				      "the mini recorder may not lock that much memory; run it as root, or use a smaller -m");
	if (pages == MAP_FAILED)
		return -errno;

	ring->control = (struct perf_event_mmap_page *)pages;
	ring->os->data = pages + PAGE_SIZE;
	return 0;
}

void perfnet_os_ring_unmap(struct perfnet_ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->span.size + PAGE_SIZE);
	perfnet_buffer_free(&ring->os->aliases);
	free(ring->os);
}

int perfnet_os_ring_watch(struct perfnet_ring *ring, struct perfnet_waker *waker,
			  enum perfnet_wakeup wakeup)
{
	return waker_watch(waker, wakeup, ring->owner->fd, EPOLLIN | EPOLLET);
}

u64 perfnet_os_ring_word(const struct perfnet_ring *ring, size_t offset)
{
	u64 word;

	memcpy(&word, ring->os->data + offset, sizeof(word));
	return word;
}

/*
 * We may be unable to run on the ring's CPU. But the exit of a child writes a READ record into
 * its parent's ring from anywhere. perf would swap the events of the two if they had the same, so
 * the parent has one more.
 */
void perfnet_os_ring_poke(const struct perfnet_ring *ring, const struct perfnet_ring_config *config)
{
	struct perf_event_attr attr = perfnet_ring_dummy(ring, config);
	struct file *event, *unshared = perf_open_dummy((struct perf_event_attr){ .disabled = 1 });
	pid_t child = -1;

	attr.inherit = 1;
	attr.inherit_stat = 1;
	event = perfnet_os_perf_open(&attr, 0, perfnet_ring_cpu(ring), NULL, NULL);
	if (!IS_ERR(event) && !ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->owner->fd))
		child = fork();
	if (!child)
		_exit(0);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));

	if (!IS_ERR(event))
		perfnet_os_perf_close(event);
	if (!IS_ERR(unshared))
		perfnet_os_perf_close(unshared);
}

int perfnet_os_perf_attach(struct file *event, struct perfnet_ring *ring, u64 *id)
{
	if (ioctl(event->fd, PERF_EVENT_IOC_ID, &event->id) ||
	    (ring && ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->owner->fd)))
		return -errno;

	*id = *id ?: event->id;
	return ring && *id != event->id ? alias_add(&ring->os->aliases, event, *id) : 0;
}

/* Splits @len bytes at @offset into those before the ring's end and those after it. */
static void ring_locate(const struct perfnet_ring *ring, u64 offset, u64 len, struct iovec runs[2])
{
	u64 first = perfnet_span_run(&ring->span, offset, len);

	runs[0] = (struct iovec) { ring->os->data + (offset & (ring->span.size - 1)), first };
	runs[1] = (struct iovec) { ring->os->data, len - first };
}

/* The ring's pages cannot be written, so ids are changed in a copy. */
static int ring_send_aliased(struct perfnet_conn *conn, struct iovec header,
			     const struct perfnet_ring *ring, u64 offset, u64 len)
{
	u64 copy[LONGEST_RECORD / sizeof(u64)];
	int err = 0;

	while (!err && len) {
		size_t whole, part = MIN(len, sizeof(copy));
		struct iovec runs[2];

		ring_locate(ring, offset, part, runs);
		memcpy(mempcpy(copy, runs[0].iov_base, runs[0].iov_len), runs[1].iov_base,
		       runs[1].iov_len);
		whole = alias_rewrite(&ring->os->aliases, copy, part);
		if (!whole)
			return -ERANGE;

		err = perfnet_os_send(conn, (struct iovec[]){ header, { copy, whole } }, 2, true);
		header.iov_len = 0;
		offset += whole;
		len -= whole;
	}
	return err;
}

int perfnet_os_send_ring(struct perfnet_conn *conn, const void *header, size_t header_len,
			 const struct perfnet_ring *ring, u64 offset, u64 len)
{
	struct iovec parts[3] = { { (void *)header, header_len } };

	if (ring->os->aliases.len)
		return ring_send_aliased(conn, parts[0], ring, offset, len);

	ring_locate(ring, offset, len, parts + 1);
	return perfnet_os_send(conn, parts, ARRAY_SIZE(parts), true);
}
