// SPDX-License-Identifier: GPL-2.0
#include "options/parts.h"

#define DEFAULT_RESUME_TIMEOUT	60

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

	options->resume_timeout = DEFAULT_RESUME_TIMEOUT;
	options->repeat = 1;
	options->events = g_ptr_array_new_with_free_func(event_option_free);
	options->cpus = g_array_new(false, false, sizeof(uint32_t));
	options->pids = g_array_new(false, false, sizeof(uint32_t));
	options->tids = g_array_new(false, false, sizeof(uint32_t));
	return options;
}

void options_free(struct options *options)
{
	if (!options)
		return;

	g_strfreev(options->args);
	g_free(options->remote);
	g_strfreev(options->ssh);
	g_free(options->module);
	g_free(options->mini);
	g_free(options->listen);
	g_free(options->keyfile);
	g_free(options->output);
	g_ptr_array_unref(options->events);
	g_free(options->cgroups);
	g_array_unref(options->cpus);
	g_array_unref(options->pids);
	g_array_unref(options->tids);
	g_free(options->symfs);
	g_free(options->switch_event);
	g_free(options->serve);
	g_free(options->separator);
	g_free(options);
}
