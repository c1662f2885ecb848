// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "core/session.h"
#include "mini/base/system.h"
#include "mini/base/textfile.h"

/* The kernel's default rate for a log. */
#define LOG_BURST	10
#define LOG_BURST_MS	5000

#define STACK_SIZE	(256 << 10)
#define YIELD_EVERY	256

struct perfnet_thread {
	pthread_t id;
	pid_t tid;
	void (*fn)(void *data);
	void *data;
};

u64 perfnet_os_clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

u64 perfnet_os_now_ms(void)
{
	return perfnet_os_clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

static u64 meminfo_bytes(const char *text, const char *name)
{
	return strtoull(text_field(text, name), NULL, 10) << 10;
}

/* Only the page cache that high memory has no room for is sure to lie in low memory. */
static u64 low_memory_available(const char *text)
{
	u64 cache = meminfo_bytes(text, "Active(file)") + meminfo_bytes(text, "Inactive(file)");
	u64 high_used = meminfo_bytes(text, "HighTotal") - meminfo_bytes(text, "HighFree");

	return meminfo_bytes(text, "LowFree") + meminfo_bytes(text, "SReclaimable") + cache -
	       MIN(cache, high_used);
}

void perfnet_os_memory(u64 *total_bytes, u64 *available_bytes)
{
	char text[2048];

	file_text(text, sizeof(text), "/proc/meminfo");
	*total_bytes = meminfo_bytes(text, "MemTotal") ?: UINT64_MAX;
	*available_bytes = meminfo_bytes(text, "MemAvailable") ?: UINT64_MAX;
	*available_bytes -= MIN(meminfo_bytes(text, "CmaFree"), *available_bytes);

	/* Events cannot lie in high memory, and ARM's rings lie in vmalloc space. */
	if (meminfo_bytes(text, "HighTotal")) {
		*total_bytes = meminfo_bytes(text, "LowTotal");
		*available_bytes = MIN(*available_bytes, low_memory_available(text));
	}
	*total_bytes = MIN(*total_bytes, 2 * meminfo_bytes(text, "VmallocTotal") ?: UINT64_MAX);
}

int perfnet_os_random(void *to, size_t len)
{
	return getrandom(to, len, GRND_NONBLOCK) < 0 ? -errno : 0;
}

void perfnet_os_log(const char *line)
{
	static DEFINE_MUTEX(lock);	/* covers the next two */
	static unsigned int printed;
	static u64 burst_end;
	u64 now = perfnet_os_now_ms();
	bool print;

	mutex_lock(&lock);
	if (now >= burst_end) {
		burst_end = now + LOG_BURST_MS;
		printed = 0;
	}
	print = printed++ < LOG_BURST;
	mutex_unlock(&lock);

	if (print)
		fprintf(stderr, "perfnet-mini: %s\n", line);
}

void log_notice(const char *fmt, ...)
{
	char line[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	perfnet_os_log(line);
}

static void *thread_main(void *data)
{
	struct perfnet_thread *thread = data;

	thread->tid = gettid();
	thread->fn(thread->data);
	return NULL;
}

int perfnet_os_thread_start(struct perfnet_thread **thread, void (*fn)(void *data), void *data,
			    const char *name __always_unused)
{
	struct perfnet_thread *new = malloc(sizeof(*new));
	pthread_attr_t attr;
	int err;

	if (!new)
		return -ENOMEM;

	*new = (struct perfnet_thread) { .fn = fn, .data = data };
	*thread = new;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	err = -pthread_create(&new->id, &attr, thread_main, new);
	pthread_attr_destroy(&attr);
	if (err) {
		*thread = NULL;
		free(new);
	}
	return err;
}

void perfnet_os_thread_join(struct perfnet_thread *thread)
{
	pthread_join(thread->id, NULL);
	free(thread);
}

/* pthread_setschedparam() takes a lock, which a starved thread may be holding. */
void perfnet_os_set_realtime(struct perfnet_thread *thread, bool realtime)
{
	const struct sched_param priority = { .sched_priority = realtime };

	syscall(SYS_sched_setscheduler, thread->tid, realtime ? SCHED_FIFO : SCHED_OTHER,
		&priority);
}

/* Nothing can interrupt a request here, so a long one keeps the link and the rings going. */
int perfnet_os_checkpoint(struct perfnet_request *req)
{
	static __thread unsigned int calls;

	return req->session && !(++calls % YIELD_EVERY) ? perfnet_session_yield(req->session) : 0;
}
