// SPDX-License-Identifier: GPL-2.0
#include "data/marker.h"
#include "util/message.h"

static bool marker_field(const struct sample *sample, u32 location, struct perfnet_reader *part)
{
	struct perfnet_reader in = { sample->raw, sample->raw_size, false };

	perfnet_take(&in, location & 0xffff);
	*part = (struct perfnet_reader){ perfnet_take(&in, location >> 16), location >> 16, false };
	return !in.failed;
}

bool marker_parse(const struct sample *sample, struct marker *marker)
{
	struct perfnet_marker_sample head;

	if (sample->raw_size < sizeof(head))
		return false;

	memcpy(&head, sample->raw, sizeof(head));
	marker->type = head.type;
	return marker_field(sample, head.text, &marker->text) && marker_field(sample, head.data,
									      &marker->data);
}

char *marker_jit(const struct marker *marker, struct perfnet_marker_jit *code)
{
	struct perfnet_reader in = marker->data;
	g_autofree char *name = NULL;

	if (marker->type != PERFNET_MARKER_JIT || !perfnet_get(&in, code, sizeof(*code)) ||
	    code->address + code->size <= code->address)
		return NULL;

	name = g_strndup((const char *)in.next, in.left);
	return *name ? escape(name) : NULL;
}
