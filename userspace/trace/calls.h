/* SPDX-License-Identifier: GPL-2.0 */
/* Pairs the entries and exits of system calls, and makes one line of each pair. */
#ifndef PERFNET_TRACE_CALLS_H
#define PERFNET_TRACE_CALLS_H

#include "pipeline/live.h"

/* Gets a line without its newline, and in JSON without its closing brace. @exit may be NULL. */
typedef void call_line_fn(void *data, const char *line, const struct ordered_record *exit);

struct calls *calls_new(struct live_source *live, call_line_fn *print, void *data, GError **error);
void calls_free(struct calls *calls);

/* Takes a sample of an event that has a ->call_role. */
void calls_take(struct calls *calls, const struct ordered_record *record);

/* Prints the calls that have not returned, and forgets them. That is due after a loss too. */
void calls_flush(struct calls *calls);

/* Appends the summary, if that was asked for. */
void calls_summarize(const struct calls *calls, GString *out);

#endif
