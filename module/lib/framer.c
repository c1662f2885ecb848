// SPDX-License-Identifier: GPL-2.0
#include "lib/framer.h"

#define ROOM		2048
#define LONGEST_FRAME	(sizeof(struct perfnet_frame) + PERFNET_MAX_REQUEST + \
			 sizeof(struct perfnet_seal))

static size_t perfnet_seal_size(const struct perfnet_framer *framer)
{
	return framer->sealed ? sizeof(struct perfnet_seal) : 0;
}

void *perfnet_framer_room(struct perfnet_framer *framer, size_t *len)
{
	struct perfnet_buffer *bytes = &framer->bytes;
	void *room;

	if (framer->start) {
		bytes->len -= framer->start;
		memmove(bytes->data, bytes->data + framer->start, bytes->len);
		framer->start = 0;
	}
	if (bytes->len >= LONGEST_FRAME)
		return NULL;

	room = perfnet_reserve(bytes, ROOM);
	*len = bytes->size - bytes->len;
	return room;
}

int perfnet_framer_peek(const struct perfnet_framer *framer, struct perfnet_incoming *frame)
{
	size_t have = framer->bytes.len - framer->start;
	struct perfnet_frame header;
	u32 len;

	if (have < sizeof(header))
		return 0;

	frame->bytes = framer->bytes.data + framer->start;
	memcpy(&header, frame->bytes, sizeof(header));
	len = le32_to_cpu(header.len);
	if (len > PERFNET_MAX_REQUEST)
		return -EMSGSIZE;

	frame->type = le16_to_cpu(header.type);
	frame->flags = le16_to_cpu(header.flags);
	frame->len = sizeof(header) + len;
	frame->payload = (struct perfnet_reader) {
		.next = frame->bytes + sizeof(header),
		.left = len,
	};
	return have >= frame->len + perfnet_seal_size(framer);
}

void perfnet_framer_skip(struct perfnet_framer *framer, const struct perfnet_incoming *frame)
{
	framer->start += frame->len + perfnet_seal_size(framer);
}

int perfnet_hello_check(const struct perfnet_hello *hello, bool from_host)
{
	bool is_host = le16_to_cpu(hello->flags) & PERFNET_HELLO_HOST;

	if (memcmp(hello->magic, PERFNET_MAGIC, sizeof(hello->magic)) != 0)
		return -EPROTO;
	return hello->version && is_host == from_host ? 0 : -EPROTO;
}
