// SPDX-License-Identifier: GPL-2.0
#include <linux/mutex.h>
#include <linux/ratelimit.h>

#include "log.h"
#include "lib/text.h"

static DEFINE_MUTEX(lock);	/* covers @last */
static char last[320] = "none";

static __printf(2, 0) void keep(bool print, const char *fmt, va_list args)
{
	char text[256];
	int len = vscnprintf(text, sizeof(text), fmt, args);

	mutex_lock(&lock);
	perfnet_escape(last, sizeof(last), text, len);
	if (print)
		pr_warn_ratelimited("%s\n", last);
	mutex_unlock(&lock);
}

void perfnet_log(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	keep(true, fmt, args);
	va_end(args);
}

void perfnet_log_quietly(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	keep(false, fmt, args);
	va_end(args);
}

void perfnet_log_show(struct perfnet_buffer *out)
{
	mutex_lock(&lock);
	perfnet_printf(out, "last error: %s\n", last);
	mutex_unlock(&lock);
}
