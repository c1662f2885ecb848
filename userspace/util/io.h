/* SPDX-License-Identifier: GPL-2.0 */
/* Descriptors, time and arrays of bytes. */
#ifndef PERFNET_UTIL_IO_H
#define PERFNET_UTIL_IO_H

#include <endian.h>
#include <unistd.h>

#include "lib/buffer.h"
#include "util/error.h"

#define HOST_BIG_ENDIAN	(htobe16(1) == 1)

#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL

static inline void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define auto_fd		__attribute((cleanup(close_fd))) int

static inline u64 now_ns(void)
{
	return g_get_monotonic_time() * 1000;
}

/* Returns a timeout for poll(), which is 0 once @deadline has passed. */
int ms_until(u64 deadline);

/* These leave the cause in errno. Only the third signal to stop cuts them short. */
bool write_all(int fd, const void *data, size_t len);
bool pwrite_all(int fd, const void *data, size_t len, u64 offset);

static inline struct perfnet_reader reader_of(const GByteArray *bytes)
{
	return (struct perfnet_reader) { .next = bytes->data, .left = bytes->len };
}

static inline void append(GByteArray *bytes, const void *data, size_t len)
{
	g_byte_array_append(bytes, data, len);
}

static inline void append_text(GByteArray *bytes, const char *text)
{
	append(bytes, text, strlen(text) + 1);
}

static inline void append_u32(GByteArray *bytes, u32 value)
{
	append(bytes, &value, sizeof(value));
}

static inline void append_u64(GByteArray *bytes, u64 value)
{
	append(bytes, &value, sizeof(value));
}

/* @ids is an array of u32. They go in the wire's byte order. */
static inline void append_ids(GByteArray *bytes, const GArray *ids)
{
	for (guint i = 0; i < ids->len; i++)
		append_u32(bytes, htole32(g_array_index(ids, u32, i)));
}

static inline u64 hash_mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Appends zeros up to a multiple of @alignment. */
void append_padding(GByteArray *bytes, size_t alignment);

#endif
