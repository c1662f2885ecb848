// SPDX-License-Identifier: GPL-2.0
#include "ssh/marks.h"

#define LONGEST_LINE	512

/* The first byte at which a line starts, or might once more has come. */
static u8 *find_start(const char *mark, u8 *at, u8 *end)
{
	for (; (at = memchr(at, *mark, end - at)); at++) {
		size_t left = end - at;

		if (!memcmp(at, mark, MIN(left, strlen(mark))) &&
		    (left < LONGEST_LINE || memchr(at, '\n', LONGEST_LINE)))
			return at;
	}
	return end;
}

void marks_scan(struct marks *marks, const void *data, size_t len)
{
	g_autofree char *mark = g_strdup_printf("\001%s ", marks->token);
	GByteArray *pending = g_byte_array_append(marks->pending, data, len);
	u8 *at = pending->data, *end = at + pending->len;

	while (at < end) {
		u8 *start = find_start(mark, at, end);
		u8 *newline = memchr(start, '\n', end - start);

		if (start > at)
			marks->output(marks, at, start - at);
		at = start;
		if (!newline)
			break;
		*newline = '\0';
		marks->line(marks, (char *)start + strlen(mark));
		at = newline + 1;
	}
	g_byte_array_remove_range(pending, 0, at - pending->data);
}
