// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "util/error.h"
#include "util/message.h"

static GQuark error_domain(void)
{
	return g_quark_from_static_string("perfnet");
}

bool fail(GError **error, int code, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	g_propagate_error(error, g_error_new_valist(error_domain(), code, fmt, args));
	va_end(args);
	return false;
}

bool fail_errno(GError **error, const char *fmt, ...)
{
	g_autofree char *what = NULL;
	int code = errno;
	va_list args;

	va_start(args, fmt);
	what = g_strdup_vprintf(fmt, args);
	va_end(args);
	return fail(error, code, "%s: %s", what, g_strerror(code));
}

int error_report(const GError *error)
{
	message_warn("%s", error->message);
	return error->code == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
