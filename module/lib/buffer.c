// SPDX-License-Identifier: GPL-2.0
#include "lib/buffer.h"

const void *perfnet_take(struct perfnet_reader *in, size_t len)
{
	const u8 *data = in->next;

	if (in->failed || len > in->left) {
		in->failed = true;
		return NULL;
	}
	in->next += len;
	in->left -= len;
	return data;
}

bool perfnet_get(struct perfnet_reader *in, void *to, size_t len)
{
	const void *from = perfnet_take(in, len);

	if (from)
		memcpy(to, from, len);
	else
		memset(to, 0, len);
	return from;
}

u32 perfnet_get_le32(struct perfnet_reader *in)
{
	__le32 value;

	perfnet_get(in, &value, sizeof(value));
	return le32_to_cpu(value);
}

u64 perfnet_get_le64(struct perfnet_reader *in)
{
	__le64 value;

	perfnet_get(in, &value, sizeof(value));
	return le64_to_cpu(value);
}

const char *perfnet_get_text(struct perfnet_reader *in)
{
	size_t len = in->left ? strnlen((const char *)in->next, in->left) : 0;

	return perfnet_take(in, len + 1) ?: "";
}

void *perfnet_reserve(struct perfnet_buffer *out, size_t len)
{
	size_t size = out->size ?: 256;
	u8 *data;

	if (!out->error && len > PERFNET_MAX_REPLY - out->len)
		out->error = -EMSGSIZE;
	if (out->error)
		return NULL;
	if (out->data && len <= out->size - out->len)
		return out->data + out->len;

	while (size - out->len < len)
		size *= 2;
	data = perfnet_alloc(size);
	if (!data) {
		out->error = -ENOMEM;
		return NULL;
	}
	if (out->data)
		memcpy(data, out->data, out->len);
	perfnet_free(out->data);
	out->data = data;
	out->size = size;
	return data + out->len;
}

void perfnet_put(struct perfnet_buffer *out, const void *data, size_t len)
{
	void *to = len ? perfnet_reserve(out, len) : NULL;

	if (to) {
		memcpy(to, data, len);
		out->len += len;
	}
}

void perfnet_put_le64(struct perfnet_buffer *out, u64 value)
{
	__le64 wire = cpu_to_le64(value);

	perfnet_put(out, &wire, sizeof(wire));
}

void perfnet_put_text(struct perfnet_buffer *out, const char *text)
{
	perfnet_put(out, text, strlen(text) + 1);
}

void perfnet_printf(struct perfnet_buffer *out, const char *fmt, ...)
{
	size_t room = 128;
	va_list args;

	for (;;) {
		char *to = perfnet_reserve(out, room);
		size_t len;

		if (!to)
			return;
		va_start(args, fmt);
		len = vsnprintf(to, room, fmt, args);
		va_end(args);
		if (len < room) {
			out->len += len;
			return;
		}
		room = len + 1;
	}
}

void perfnet_buffer_free(struct perfnet_buffer *out)
{
	perfnet_free(out->data);
	memset(out, 0, sizeof(*out));
}
