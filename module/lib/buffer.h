/* SPDX-License-Identifier: GPL-2.0 */
/* Bounds-checked reading and writing. Failure is sticky: check once, at the end. */
#ifndef PERFNET_LIB_BUFFER_H
#define PERFNET_LIB_BUFFER_H

#include "lib/env.h"

struct perfnet_reader {
	const u8 *next;
	size_t left;
	bool failed;
};

/* Returns NULL if there are fewer than @len bytes. They may be unaligned. */
const void *perfnet_take(struct perfnet_reader *in, size_t len);

/* These give zeros, or "", on failure. */
bool perfnet_get(struct perfnet_reader *in, void *to, size_t len);
u32 perfnet_get_le32(struct perfnet_reader *in);
u64 perfnet_get_le64(struct perfnet_reader *in);
const char *perfnet_get_text(struct perfnet_reader *in);

/* Grows as needed, up to PERFNET_MAX_REPLY. All zeros is an empty one. */
struct perfnet_buffer {
	u8 *data;
	size_t len;
	size_t size;
	int error;
};

/* Room for @len more bytes, which the caller then adds to ->len; or NULL. */
void *perfnet_reserve(struct perfnet_buffer *out, size_t len);
void perfnet_put(struct perfnet_buffer *out, const void *data, size_t len);
void perfnet_put_le64(struct perfnet_buffer *out, u64 value);
void perfnet_put_text(struct perfnet_buffer *out, const char *text);
__printf(2, 3) void perfnet_printf(struct perfnet_buffer *out, const char *fmt, ...);
void perfnet_buffer_free(struct perfnet_buffer *out);

#endif
