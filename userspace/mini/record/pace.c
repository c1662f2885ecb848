// SPDX-License-Identifier: GPL-2.0
#include <sys/epoll.h>

#include "mini/record/pace.h"
#include "mini/record/perf.h"

#define FLUSH_MS	1000
#define EXEC_MS		50	/* while a short-lived program's files can still be held */

/* Events can fire on our own traffic. After a burst, that costs 50 passes a second. */
#define POLL_MS		20
#define BURST		32
#define HURRY_SHARE	10	/* percent of a ring: more than our own traffic fills in a poll */

#define AT_ONCE		64

/* The rings wake us only when half full, so each CPU has a small one that does for new code. */
struct bell {
	int fd;
	void *ring;
};

static size_t bell_size(void)
{
	return 2 * getpagesize();
}

static void free_bell(struct bell *bell)
{
	if (bell->ring != MAP_FAILED)
		munmap(bell->ring, bell_size());
	drop_fd(&bell->fd);
}

/* Where this fails, the flush timer does the same a little later. */
static void add_bell(struct pace *pace, int cpu)
{
	struct epoll_event wanted = { .events = EPOLLIN };
	struct perf_event_attr attr = perf_dummy();
	struct bell bell;

	attr.mmap = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = 1;
	bell.fd = perf_open(&attr, -1, cpu, -1, -1);
	bell.ring = mmap(NULL, bell_size(), PROT_READ, MAP_SHARED, MAX(bell.fd, -1), 0);

	if (bell.ring != MAP_FAILED && perfnet_reserve(&pace->bells, sizeof(bell)) &&
	    !epoll_ctl(pace->execs, EPOLL_CTL_ADD, bell.fd, &wanted))
		perfnet_put(&pace->bells, &bell, sizeof(bell));
	else
		free_bell(&bell);
}

void pace_init(struct pace *pace, u32 flags)
{
	*pace = (struct pace) {
		.due = now_ms() + FLUSH_MS,
		.no_delay = flags & PERFNET_BEGIN_NO_DELAY,
		.execs = flags & PERFNET_BEGIN_EXEC_FLUSH ? epoll_create1(EPOLL_CLOEXEC) : -1,
	};
}

static void free_bells(struct pace *pace)
{
	for (size_t at = 0; at < pace->bells.len; at += sizeof(struct bell))
		free_bell((struct bell *)(pace->bells.data + at));
	perfnet_buffer_free(&pace->bells);
}

void pace_set_cpus(struct pace *pace, const struct cpus *online)
{
	free_bells(pace);
	for (int cpu = 0; pace->execs >= 0 && cpu < PERFNET_MAX_CPUS; cpu++) {
		if (cpus_has(online, cpu))
			add_bell(pace, cpu);
	}
}

void pace_free(struct pace *pace)
{
	free_bells(pace);
	drop_fd(&pace->execs);
}

/* Asking a ring is what clears its wake-up. */
static void clear(int set)
{
	struct epoll_event unused[AT_ONCE];

	epoll_wait(set, unused, AT_ONCE, 0);
}

void pace_woken(struct pace *pace, int wakeups)
{
	u64 now = now_ms();

	clear(wakeups);
	pace->due = now;
	if (!pace->no_delay)
		return;

	pace->polling = pace->credit >= now + BURST * POLL_MS;
	if (!pace->polling)
		pace->credit = MAX(pace->credit, now) + POLL_MS;
}

void pace_exec_seen(struct pace *pace)
{
	pace->exec_seen = true;
	pace->due = MIN(pace->due, now_ms() + EXEC_MS);
}

void pace_passing(struct pace *pace)
{
	if (pace->exec_seen)
		clear(pace->execs);
	pace->exec_seen = false;
}

void pace_passed(struct pace *pace, unsigned int share)
{
	pace->polling &= share > 0;
	if (!pace->polling)
		pace->due = now_ms() + FLUSH_MS;
	else
		pace->due = now_ms() + (share < HURRY_SHARE ? POLL_MS : POLL_MS / 10);
}
