// SPDX-License-Identifier: GPL-2.0
#include "core/log.h"
#include "core/os.h"
#include "lib/text.h"

static DEFINE_MUTEX(lock);	/* covers @last */
static char last[320] = "none";

static __printf(2, 0) void perfnet_log_line(bool print, const char *fmt, va_list args)
{
	char text[sizeof(last)], line[sizeof(last)];

	vsnprintf(text, sizeof(text), fmt, args);
	perfnet_escape(line, sizeof(line), text, strlen(text));

	mutex_lock(&lock);
	memcpy(last, line, strlen(line) + 1);
	mutex_unlock(&lock);

	/* Printing can block on a full pipe, so it is done without the lock. */
	if (print)
		perfnet_os_log(line);
}

void perfnet_log(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	perfnet_log_line(true, fmt, args);
	va_end(args);
}

void perfnet_log_quietly(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	perfnet_log_line(false, fmt, args);
	va_end(args);
}

void perfnet_log_show(struct perfnet_buffer *out)
{
	mutex_lock(&lock);
	perfnet_printf(out, "last error: %s\n", last);
	mutex_unlock(&lock);
}
