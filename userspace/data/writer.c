// SPDX-License-Identifier: GPL-2.0
#include "data/writer.h"
#include "util/thread.h"

struct writer {
	write_fn *write;
	void *data;
	GThread *thread;	/* if none could start, writer_wait() writes all */
	const u8 *end;		/* of what was added since the last wait; the owner's alone */

	GMutex lock;		/* covers all below */
	GCond changed;
	const u8 *next;
	size_t left;
	bool busy, closed;
};

/* The lock is dropped during the write. */
static void write_queued(struct writer *writer)
{
	const u8 *bytes = writer->next;
	size_t len = writer->left;

	writer->left = 0;
	writer->busy = true;
	g_mutex_unlock(&writer->lock);
	writer->write(writer->data, bytes, len);
	g_mutex_lock(&writer->lock);
	writer->busy = false;
}

static void *writer_thread(void *data)
{
	struct writer *writer = data;

	g_mutex_lock(&writer->lock);
	while (!writer->closed) {
		if (writer->left) {
			write_queued(writer);
			continue;
		}
		g_cond_signal(&writer->changed);
		g_cond_wait(&writer->changed, &writer->lock);
	}
	g_mutex_unlock(&writer->lock);
	return NULL;
}

struct writer *writer_new(write_fn *write, void *data)
{
	struct writer *writer = g_new0(struct writer, 1);

	g_mutex_init(&writer->lock);
	g_cond_init(&writer->changed);
	writer->write = write;
	writer->data = data;
	writer->thread = thread_try_start("writer", writer_thread, writer, NULL);
	return writer;
}

void writer_add(struct writer *writer, const u8 *bytes, size_t len)
{
	if (bytes != writer->end)
		writer_wait(writer);
	writer->end = bytes + len;

	g_mutex_lock(&writer->lock);
	if (!writer->left)
		writer->next = bytes;
	writer->left += len;
	g_mutex_unlock(&writer->lock);
	g_cond_signal(&writer->changed);
}

/* The caller writes what the thread has not begun, so a host with no idle CPU loses little. */
void writer_wait(struct writer *writer)
{
	if (!writer || !writer->end)
		return;

	writer->end = NULL;
	g_mutex_lock(&writer->lock);
	while (writer->busy)
		g_cond_wait(&writer->changed, &writer->lock);
	if (writer->left)
		write_queued(writer);
	g_mutex_unlock(&writer->lock);
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;

	writer_wait(writer);
	g_mutex_lock(&writer->lock);
	writer->closed = true;
	g_cond_signal(&writer->changed);
	g_mutex_unlock(&writer->lock);
	if (writer->thread)
		g_thread_join(writer->thread);

	g_cond_clear(&writer->changed);
	g_mutex_clear(&writer->lock);
	g_free(writer);
}
