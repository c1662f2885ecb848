// SPDX-License-Identifier: GPL-2.0
#include "record/ties.h"

/* A tick of 4 ms at 1 GB/s. A clock that stands still must not take all memory. */
#define BUFFER_SIZE	(4 << 20)

void ties_flush(struct ties *ties, struct output *output)
{
	if (ties->len)
		output_write(output, ties->buffer + BUFFER_SIZE - ties->len, ties->len);
	ties->len = 0;
}

void ties_add(struct ties *ties, struct output *output, u64 time, const void *record, size_t len)
{
	if (!ties->buffer)
		ties->buffer = g_malloc(BUFFER_SIZE);
	if (time != ties->time || len > BUFFER_SIZE - ties->len)
		ties_flush(ties, output);

	ties->time = time;
	ties->len += len;
	memcpy(ties->buffer + BUFFER_SIZE - ties->len, record, len);
}

void ties_clear(struct ties *ties)
{
	g_free(ties->buffer);
}
