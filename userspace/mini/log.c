// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>

#include "mini/log.h"
#include "lib/text.h"

/* The kernel's default rate. */
#define BURST		10
#define BURST_MS	5000

#define LINE_SIZE	320

enum use { PRINT = 1, KEEP = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;	/* covers the next three */
static char last[LINE_SIZE] = "none";
static u64 burst_end;
static unsigned int printed;

static bool may_print(void)
{
	u64 now = now_ms();

	if (now >= burst_end) {
		burst_end = now + BURST_MS;
		printed = 0;
	}
	return printed++ < BURST;
}

static __printf(2, 0) void put(unsigned int use, const char *fmt, va_list args)
{
	char text[LINE_SIZE], line[LINE_SIZE];
	bool print;

	vsnprintf(text, sizeof(text), fmt, args);
	perfnet_escape(line, sizeof(line), text, strlen(text));

	pthread_mutex_lock(&lock);
	if (use & KEEP)
		memcpy(last, line, sizeof(last));
	print = use & PRINT && may_print();
	pthread_mutex_unlock(&lock);

	if (print)
		fprintf(stderr, "perfnet-mini: %s\n", line);
}

void log_notice(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	put(PRINT, fmt, args);
	va_end(args);
}

void log_error(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	put(PRINT | KEEP, fmt, args);
	va_end(args);
}

void log_quietly(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	put(KEEP, fmt, args);
	va_end(args);
}

void log_show(struct perfnet_buffer *out)
{
	pthread_mutex_lock(&lock);
	perfnet_printf(out, "last error: %s\n", last);
	pthread_mutex_unlock(&lock);
}
