// SPDX-License-Identifier: GPL-2.0
#include <event-parse.h>

#include "trace/decode.h"

/* A field's location has 16 bits each for its offset and its length. */
#define FURTHEST_FIELD	(2 * UINT16_MAX + 8)

struct decoder {
	struct tep_handle *tep;
	GHashTable *formats;	/* struct tep_event, by struct event */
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

static void add_format(struct decoder *decoder, const struct event *event)
{
	struct tep_event *format = tep_find_event(decoder->tep, (int)event->attr.config);

	if (!format) {
		/* A print format that it cannot follow still leaves the fields. */
		tep_parse_format(decoder->tep, &format, event->format, strlen(event->format),
				 event->system);
		if (format && !tep_find_event(decoder->tep, format->id))
			format = NULL;
	}
	if (format && has_sane_fields(format->format.common_fields) &&
	    has_sane_fields(format->format.fields))
		g_hash_table_insert(decoder->formats, (void *)event, format);
}

struct decoder *decoder_new(const struct counters *counters, const char *kallsyms)
{
	g_autofree char *strings = target_read(counters->target, "tracing/printk_formats", NULL);
	struct decoder *decoder = g_new0(struct decoder, 1);
	g_autofree char *symbols = NULL;
	u32 i;

	tep_set_loglevel(TEP_LOG_NONE);
	decoder->tep = tep_alloc();
	decoder->formats = g_hash_table_new(NULL, NULL);
	trace_seq_init(&decoder->text);
	tep_set_long_size(decoder->tep, sizeof(u64));
	tep_set_file_bigendian(decoder->tep,
			       tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (strings)
		tep_parse_printk_formats(decoder->tep, strings);
	if (kallsyms && g_file_get_contents(kallsyms, &symbols, NULL, NULL))
		tep_parse_kallsyms(decoder->tep, symbols);

	for (i = 0; i < counters->len; i++) {
		if (counters->all[i].event->format)
			add_format(decoder, counters->all[i].event);
	}
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;

	trace_seq_destroy(&decoder->text);
	g_hash_table_unref(decoder->formats);
	tep_free(decoder->tep);
	g_free(decoder);
}

const char *decoder_function(struct decoder *decoder, u64 address)
{
	return tep_find_function(decoder->tep, address);
}

static void describe_field(struct decoder *decoder, struct tep_format_field *field,
			   struct fields *fields)
{
	const u8 *start = decoder->raw + field->offset;
	bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;
	size_t len = field->size;
	unsigned long long number;

	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		u32 location = load_u32(start);
		bool relative = field->flags & TEP_FIELD_IS_RELATIVE;
		size_t base = relative ? field->offset + field->size : 0;

		start = decoder->raw + MIN(base + (location & 0xffff), UINT16_MAX);
		len = location >> 16;
	}

	if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") &&
	    !strstr(field->type, "unsigned")) {
		g_autofree char *text = g_strndup((const char *)start, len);

		fields_add_text(fields, field->name, text);
	} else if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) ||
		   tep_read_number_field(field, decoder->raw, &number)) {
		fields_add_bytes(fields, field->name, start, len);
	} else {
		if (is_signed && len < sizeof(number) && number >> (8 * len - 1))
			number |= ~0ULL << 8 * len;
		fields_add_number(fields, field->name, number, is_signed);
	}
}

void decoder_describe(struct decoder *decoder, const struct event *event,
		      const struct sample *sample, struct fields *fields)
{
	struct tep_event *format = g_hash_table_lookup(decoder->formats, event);
	struct tep_record record = { .data = decoder->raw, .size = (int)sample->raw_size };
	struct tep_format_field *field;

	if (!format) {
		fields_add_bytes(fields, "raw", sample->raw, sample->raw_size);
		return;
	}

	memcpy(decoder->raw, sample->raw, sample->raw_size);
	if (fields->json || format->flags & TEP_EVENT_FL_FAILED ||
	    tep_data_type(decoder->tep, &record) != format->id) {
		for (field = format->format.fields; field; field = field->next)
			describe_field(decoder, field, fields);
	} else {
		trace_seq_reset(&decoder->text);
		tep_print_event(decoder->tep, &decoder->text, &record, "%s", TEP_PRINT_INFO);
		trace_seq_terminate(&decoder->text);
		fields_add_text(fields, NULL, g_strchomp(decoder->text.buffer));
	}
	memset(decoder->raw, 0, sample->raw_size);
}
