// SPDX-License-Identifier: GPL-2.0
#include "options/table.h"

static void event_option_free(void *data)
{
	struct event_option *event = data;

	g_free(event->text);
	g_free(event->filter);
	g_free(event);
}

struct options *options_new(void)
{
	struct options *options = g_new0(struct options, 1);

	options->events = g_ptr_array_new_with_free_func(event_option_free);
	options->notices = g_ptr_array_new_with_free_func(g_free);
	options->given = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (const struct option_spec *spec = option_specs; spec->set; spec++) {
		GArray **ids = spec->type == FIELD_IDS ? option_field(options, spec) : NULL;

		if (ids && !*ids)
			*ids = g_array_new(false, false, sizeof(uint32_t));
		if (spec->initial)
			spec->set(options, spec, spec->initial, NULL);
	}
	return options;
}

void options_free(struct options *options)
{
	if (!options)
		return;

	/* Rows may share a field, so each is cleared as it is freed. */
	for (const struct option_spec *spec = option_specs; spec->set; spec++) {
		if (spec->type == FIELD_TEXT)
			g_clear_pointer((char **)option_field(options, spec), g_free);
		if (spec->type == FIELD_IDS)
			g_clear_pointer((GArray **)option_field(options, spec), g_array_unref);
	}
	g_strfreev(options->args);
	g_strfreev(options->ssh);
	g_ptr_array_unref(options->events);
	g_ptr_array_unref(options->notices);
	g_hash_table_unref(options->given);
	g_free(options);
}
