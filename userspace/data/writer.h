/* SPDX-License-Identifier: GPL-2.0 */
/* A thread that writes bytes from where they lie, while its owner checks the next ones. */
#ifndef PERFNET_DATA_WRITER_H
#define PERFNET_DATA_WRITER_H

#include "util/io.h"

typedef void write_fn(void *data, const void *bytes, size_t len);

/* @write is called in the bytes' order and never twice at once, from either thread. */
struct writer *writer_new(write_fn *write, void *data);
void writer_free(struct writer *writer);

/* @bytes, and all that @write uses, belong to the writer until writer_wait(). */
void writer_add(struct writer *writer, const u8 *bytes, size_t len);
void writer_wait(struct writer *writer);

#endif
