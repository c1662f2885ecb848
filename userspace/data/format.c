// SPDX-License-Identifier: GPL-2.0
#include "data/format.h"

#define MISC_BUILD_ID_SIZE	(1 << 15)

void append_string(GByteArray *out, const char *text)
{
	guint start = out->len + sizeof(u32);
	u32 len;

	append_u32(out, 0);
	append_text(out, text);
	append_padding(out, 8);
	len = out->len - start;
	memcpy(out->data + start - sizeof(len), &len, sizeof(len));
}

void append_build_id(GByteArray *out, const struct perfnet_build_id *id, const char *name,
		     bool kernel)
{
	struct {
		struct perf_event_header header;
		int pid;
		u8 bytes[PERFNET_BUILD_ID_SIZE];
		u8 size, reserved[3];
	} entry = {
		.header.type = RECORD_BUILD_ID,
		.header.misc = MISC_BUILD_ID_SIZE |
			       (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
		.pid = -1,	/* the machine itself; with 0, perf lends the host's names */
		.size = id->size,
	};

	memcpy(entry.bytes, id->bytes, id->size);
	entry.header.size = (sizeof(entry) + strlen(name) + 8) & ~7U;
	append(out, &entry, sizeof(entry));
	append_text(out, name);
	append_padding(out, 8);
}

GByteArray *body_with(u64 first_word)
{
	GByteArray *body = g_byte_array_new();

	append_u64(body, first_word);
	return body;
}

bool put_record(GByteArray *out, u32 type, GByteArray *body)
{
	struct perf_event_header header = { .type = type };
	bool fits = body->len <= LONGEST_BODY;

	if (fits) {
		append_padding(body, 8);
		header.size = sizeof(header) + body->len;
		append(out, &header, sizeof(header));
		append(out, body->data, body->len);
	}
	g_byte_array_unref(body);
	return fits;
}
