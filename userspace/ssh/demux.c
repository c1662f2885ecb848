// SPDX-License-Identifier: GPL-2.0
#include "ssh/demux.h"

#define LONGEST_LINE	512

/* Returns the first byte at which a control line starts, or might once more bytes have come. */
static u8 *find_line_start(const char *prefix, u8 *at, u8 *end)
{
	for (; (at = memchr(at, *prefix, end - at)); at++) {
		size_t left = end - at;

		if (!memcmp(at, prefix, MIN(left, strlen(prefix))) &&
		    (left < LONGEST_LINE || memchr(at, '\n', LONGEST_LINE)))
			return at;
	}
	return end;
}

void demux_feed(struct demux *demux, const void *data, size_t len)
{
	g_autofree char *prefix = g_strdup_printf("\001%s ", demux->token);
	GByteArray *pending = g_byte_array_append(demux->pending, data, len);
	u8 *at = pending->data, *end = at + pending->len;

	while (at < end) {
		u8 *start = find_line_start(prefix, at, end);
		u8 *newline = memchr(start, '\n', end - start);

		if (start > at)
			demux->output(demux, at, start - at);
		at = start;
		if (!newline)
			break;
		*newline = '\0';
		demux->line(demux, (char *)start + strlen(prefix));
		at = newline + 1;
	}
	g_byte_array_remove_range(pending, 0, at - pending->data);
}
