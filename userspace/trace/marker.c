// SPDX-License-Identifier: GPL-2.0
#include "trace/marker.h"
#include "util/message.h"

static bool locate(const struct sample *sample, u32 location, struct perfnet_reader *part)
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
	return locate(sample, head.text, &marker->text) && locate(sample, head.data, &marker->data);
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

static bool describe_text(const struct marker *marker, struct fields *fields)
{
	g_autofree char *text = g_strndup((const char *)marker->text.next, marker->text.left);

	if (fields->json)
		fields_add_text(fields, "type", "text");
	fields_add_text(fields, fields->json ? "text" : NULL, text);
	return true;
}

static bool describe_clock(const struct marker *marker, struct fields *fields)
{
	struct perfnet_reader in = marker->data;
	struct perfnet_marker_clock clock;

	if (!perfnet_get(&in, &clock, sizeof(clock)))
		return false;

	fields_add_text(fields, "type", "clock");
	fields_add_number(fields, "clock", clock.clock, false);
	fields_add_number(fields, "time", clock.time, false);
	return true;
}

static bool describe_jit(const struct marker *marker, struct fields *fields)
{
	struct perfnet_marker_jit code;
	g_autofree char *name = marker_jit(marker, &code);

	if (!name)
		return false;

	fields_add_text(fields, "type", "jit");
	fields_add_address(fields, "address", code.address);
	fields_add_number(fields, "size", code.size, false);
	fields_add_text(fields, "name", name);
	return true;
}

void marker_describe(const struct marker *marker, struct fields *fields)
{
	static bool (*const decoders[])(const struct marker *, struct fields *) = {
		[PERFNET_MARKER_TEXT] = describe_text,
		[PERFNET_MARKER_CLOCK] = describe_clock,
		[PERFNET_MARKER_JIT] = describe_jit,
	};

	if (marker->type < G_N_ELEMENTS(decoders) && decoders[marker->type] &&
	    decoders[marker->type](marker, fields))
		return;

	fields_add_address(fields, "type", marker->type);
	fields_add_bytes(fields, "data", marker->data.next, marker->data.left);
}
