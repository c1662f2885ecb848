// SPDX-License-Identifier: GPL-2.0
#include <event-parse.h>

#include "data/marker.h"
#include "trace/payload.h"

/* A field's location has 16 bits each for its offset and its length. */
#define FURTHEST_FIELD	(2 * UINT16_MAX + 8)

struct formats {
	struct tep_handle *tep;
	GHashTable *by_event;	/* struct tep_event, by struct event */
	struct trace_seq text;

	/* libtraceevent trusts offsets and NULs, so it reads from a copy with zeros after it. */
	u8 raw[FURTHEST_FIELD];
};

static bool has_sane_fields(const struct tep_format_field *field)
{
	for (; field; field = field->next) {
		if (field->offset < 0 || field->size < 0 || field->offset > UINT16_MAX ||
		    field->size > UINT16_MAX)
			return false;
	}
	return true;
}

static void add_format(struct formats *formats, const struct event *event)
{
	struct tep_event *format = tep_find_event(formats->tep, (int)event->attr.config);

	if (!format) {
		/* Even if libtraceevent cannot follow the print format, it keeps the fields. */
		tep_parse_format(formats->tep, &format, event->format, strlen(event->format),
				 event->system);
		if (format && !tep_find_event(formats->tep, format->id))
			format = NULL;
	}
	if (format && has_sane_fields(format->format.common_fields) &&
	    has_sane_fields(format->format.fields))
		g_hash_table_insert(formats->by_event, (void *)event, format);
}

struct formats *formats_new(const struct counters *counters, const char *kallsyms)
{
	g_autofree char *strings = target_read(counters->target, "tracing/printk_formats", NULL);
	struct formats *formats = g_new0(struct formats, 1);
	g_autofree char *symbols = NULL;
	u32 i;

	tep_set_loglevel(TEP_LOG_NONE);
	formats->tep = tep_alloc();
	formats->by_event = g_hash_table_new(NULL, NULL);
	trace_seq_init(&formats->text);
	tep_set_long_size(formats->tep, counters->target->word);
	tep_set_file_bigendian(formats->tep,
			       tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (strings)
		tep_parse_printk_formats(formats->tep, strings);
	if (kallsyms && g_file_get_contents(kallsyms, &symbols, NULL, NULL))
		tep_parse_kallsyms(formats->tep, symbols);

	for (i = 0; i < counters->len; i++) {
		if (counters->all[i].event->format)
			add_format(formats, counters->all[i].event);
	}
	return formats;
}

void formats_free(struct formats *formats)
{
	if (!formats)
		return;

	trace_seq_destroy(&formats->text);
	g_hash_table_unref(formats->by_event);
	tep_free(formats->tep);
	g_free(formats);
}

const char *formats_function(struct formats *formats, u64 address)
{
	return tep_find_function(formats->tep, address);
}

static void describe_field(struct formats *formats, struct tep_format_field *field,
			   struct fields *fields)
{
	const u8 *start = formats->raw + field->offset;
	bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;
	size_t len = field->size;
	unsigned long long number;

	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		u32 location = load_u32(start);
		bool relative = field->flags & TEP_FIELD_IS_RELATIVE;
		size_t base = relative ? field->offset + field->size : 0;

		start = formats->raw + MIN(base + (location & 0xffff), UINT16_MAX);
		len = location >> 16;
	}

	if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") &&
	    !strstr(field->type, "unsigned")) {
		g_autofree char *text = g_strndup((const char *)start, len);

		fields_add_text(fields, field->name, text);
	} else if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) ||
		   tep_read_number_field(field, formats->raw, &number)) {
		fields_add_bytes(fields, field->name, start, len);
	} else {
		if (is_signed && len < sizeof(number) && number >> (8 * len - 1))
			number |= ~0ULL << 8 * len;
		fields_add_number(fields, field->name, number, is_signed);
	}
}

static void describe_tracepoint(struct formats *formats, const struct event *event,
				const struct sample *sample, struct fields *fields)
{
	struct tep_event *format = g_hash_table_lookup(formats->by_event, event);
	struct tep_record record = { .data = formats->raw, .size = (int)sample->raw_size };
	struct tep_format_field *field;

	if (!format) {
		fields_add_bytes(fields, "raw", sample->raw, sample->raw_size);
		return;
	}

	memcpy(formats->raw, sample->raw, sample->raw_size);
	if (fields->json || format->flags & TEP_EVENT_FL_FAILED ||
	    tep_data_type(formats->tep, &record) != format->id) {
		for (field = format->format.fields; field; field = field->next)
			describe_field(formats, field, fields);
	} else {
		trace_seq_reset(&formats->text);
		tep_print_event(formats->tep, &formats->text, &record, "%s", TEP_PRINT_INFO);
		trace_seq_terminate(&formats->text);
		fields_add_text(fields, NULL, g_strchomp(formats->text.buffer));
	}
	memset(formats->raw, 0, sample->raw_size);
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

/* Each type of marker in the registry has a row here. */
static void describe_marker(const struct marker *marker, struct fields *fields)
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

void payload_describe(struct formats *formats, const struct event *event,
		      const struct sample *sample, struct fields *fields)
{
	struct marker marker;

	if (event->role == EVENT_MARKER && marker_parse(sample, &marker)) {
		describe_marker(&marker, fields);
	} else if (event->attr.sample_type & PERF_SAMPLE_RAW) {
		describe_tracepoint(formats, event, sample, fields);
	} else {
		fields_add_address(fields, "ip", sample->ip);
		if (event->attr.sample_type & PERF_SAMPLE_ADDR)
			fields_add_address(fields, "addr", sample->address);
		fields_add_number(fields, "period", sample->period, false);
	}
}
