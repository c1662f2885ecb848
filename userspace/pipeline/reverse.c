// SPDX-License-Identifier: GPL-2.0
#include "pipeline/reverse.h"

/* This holds a tick of 4 ms at 1 GB/s. A clock that stands still must not take all memory. */
#define BUFFER_SIZE	(4 << 20)

void reverser_flush(struct reverser *reverser, struct consumer *consumer)
{
	if (reverser->len)
		consumer->ops->write(consumer, reverser->buffer + BUFFER_SIZE - reverser->len,
				     reverser->len);
	reverser->len = 0;
}

void reverser_add(struct reverser *reverser, struct consumer *consumer, u64 time,
		  const void *record, size_t len)
{
	if (!reverser->buffer)
		reverser->buffer = g_malloc(BUFFER_SIZE);
	if (time != reverser->time || len > BUFFER_SIZE - reverser->len)
		reverser_flush(reverser, consumer);

	reverser->time = time;
	reverser->len += len;
	memcpy(reverser->buffer + BUFFER_SIZE - reverser->len, record, len);
}

void reverser_clear(struct reverser *reverser)
{
	g_free(reverser->buffer);
}
