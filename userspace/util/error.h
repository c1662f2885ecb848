/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The error convention: a function that can fail returns false or NULL and
 * sets a GError. Its message is one sentence with the cause and, when known,
 * the remedy. Its code is an errno, or ERROR_USAGE.
 */
#ifndef PERFNET_UTIL_ERROR_H
#define PERFNET_UTIL_ERROR_H

#include <glib.h>
#include <stdbool.h>

#define ERROR_USAGE	(-1)
#define EXIT_USAGE	2

/* Sets @error and returns false. */
bool fail(GError **error, int code, const char *fmt, ...) G_GNUC_PRINTF(3, 4);

/* The same for errno, whose text goes after the message. */
bool fail_errno(GError **error, const char *fmt, ...) G_GNUC_PRINTF(2, 3);

/* Prints @error and returns the exit status that goes with it. */
int error_report(const GError *error);

#endif
