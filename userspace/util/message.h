/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Messages go to stderr, with every control character but the newline escaped. Text from a target
 * goes through escape() first, so that it cannot add a line.
 */
#ifndef PERFNET_UTIL_MESSAGE_H
#define PERFNET_UTIL_MESSAGE_H

#include <glib.h>
#include <stdbool.h>

/* A level below 0 is quiet, and one above 0 is verbose. */
void message_set_level(int level);

/* Names the target in each message, for a process that serves one of many. */
void message_set_subject(const char *subject);

/*
 * While something else has the terminal, @take gets each message in place of stderr, from any
 * thread but never twice at once. NULL ends that.
 */
typedef void message_fn(void *data, const char *text, bool is_status);
void message_divert(message_fn *take, void *data);

/* Prints a line, unless the level is below @min_level. */
void message_print(int min_level, const char *fmt, ...) G_GNUC_PRINTF(2, 3);

#define message_warn(...)	message_print(INT_MIN, __VA_ARGS__)	/* even with -q */
#define message_info(...)	message_print(0, __VA_ARGS__)
#define message_debug(...)	message_print(1, __VA_ARGS__)		/* only with -v */

/* Prints a line that the next message overwrites, and only on a terminal. */
void message_status(const char *fmt, ...) G_GNUC_PRINTF(1, 2);
void message_clear_status(void);

/* Returns a copy of @text with \xNN for control characters and broken UTF-8. */
char *escape(const char *text);

/* Turns control characters into '?' in place, for names that perf will print as they are. */
void sanitize_name(char *name);

#endif
