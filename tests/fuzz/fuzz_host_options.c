// SPDX-License-Identifier: GPL-2.0
/*
 * The command line, a target's options, event syntax, and the sysfs and tracefs files behind it.
 *
 * Input: texts that each end in a NUL. First the arguments, one a line; then the target's events=,
 * freq=, callgraph= and record=; then for each of its files the path and the contents.
 */
#include "events/events.h"
#include "fuzz.h"
#include "util/message.h"

struct tree {
	struct event_source source;
	struct perfnet_reader files;
};

static void *absent(const char *path, GError **error)
{
	fail(error, ENOENT, "there is no %s", path);
	return NULL;
}

static char *read_file(struct event_source *source, const char *path, GError **error)
{
	struct perfnet_reader in = ((struct tree *)source)->files;

	while (!in.failed) {
		const char *name = perfnet_get_text(&in), *text = perfnet_get_text(&in);

		if (!strcmp(name, path))
			return g_strdup(text);
	}
	return absent(path, error);
}

static char **list_folder(struct event_source *source, const char *path, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct perfnet_reader in = ((struct tree *)source)->files;
	size_t len = strlen(path);

	for (; !in.failed; perfnet_get_text(&in)) {
		const char *file = perfnet_get_text(&in);
		g_autofree char *name = NULL;

		if (strncmp(file, path, len) != 0 || file[len] != '/')
			continue;
		name = g_strndup(file + len + 1, strcspn(file + len + 1, "/"));
		if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	if (!names->len)
		return absent(path, error);
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_steal(names, NULL);
}

static char *make_probe(struct event_source *source G_GNUC_UNUSED, const struct probe *probe,
			GError **error G_GNUC_UNUSED)
{
	require(probe->name && probe->place && probe->arguments);
	return g_strdup("probes");
}

/* The file "sdt" has the arguments of the one place that any USDT probe has. */
static GPtrArray *find_sdt(struct event_source *source, const char *provider G_GNUC_UNUSED,
			   const char *name G_GNUC_UNUSED, const char *path G_GNUC_UNUSED,
			   GError **error)
{
	static struct sdt_site site = { "provider", "name", "/program", 1, 2, NULL };
	GPtrArray *sites;

	g_free(site.arguments);
	site.arguments = read_file(source, "sdt", error);
	if (!site.arguments)
		return NULL;
	sites = g_ptr_array_new();
	g_ptr_array_add(sites, &site);
	return sites;
}

static char **list_cgroups(struct event_source *source, GError **error)
{
	return list_folder(source, "cgroups", error);
}

/* Whatever a target says, it chooses no place on the host and no command. */
static char *places_of(const struct options *options)
{
	return g_strdup_printf("%s|%s|%s|%s|%s|%s|%u", options->output ?: "", options->serve ?: "",
			       options->symfs ?: "", options->keyfile ?: "", options->listen ?: "",
			       options->remote ?: "", g_strv_length(options->args));
}

static bool merge(struct options *options, const struct target_options *given, GError **error)
{
	g_autofree char *before = places_of(options);
	bool ok = options_merge_target(options, given, error);
	g_autofree char *after = places_of(options);

	require(!strcmp(before, after));
	return ok;
}

static bool make_plan(const struct options *options, struct event_source *source, size_t choice,
		      GError **error)
{
	const struct plan_limits limits = { *options->args, choice & 1, choice & 2, choice & 4 };
	struct plan *plan = (options->command == COMMAND_STAT ? plan_stat : plan_record)
			    (options, source, &limits, error);
	int code = (int)(choice % 128);

	if (!plan)
		return false;

	require((plan->events->len || options->null_run) &&
		plan->events->len <= PERFNET_MAX_EVENTS);
	while (plan->events->len && event_fall_back(plan->events->pdata[0], code))
		;
	if (plan->events->len)
		event_explain(plan->events->pdata[0], code, error);
	plan_free(plan);
	return options->null_run;
}

static bool use(struct options *options, struct perfnet_reader *in, GError **error)
{
	struct tree tree = {
		.source = {
			read_file, list_folder, make_probe, "x86_64", 2, 0, find_sdt, list_cgroups,
		},
	};
	struct target_options given;

	given.events = perfnet_get_text(in);
	given.freq = perfnet_get_text(in);
	given.callgraph = perfnet_get_text(in);
	given.record = perfnet_get_text(in);
	tree.files = *in;

	switch (options->command) {
	case COMMAND_LIST:
		return events_list(&tree.source, options->args, stdout, error);
	case COMMAND_RECEIVE:
		if (!merge(options, &given, error))
			return false;
		/* fall through */
	case COMMAND_RECORD:
	case COMMAND_STAT:
	case COMMAND_TRACE:
		return make_plan(options, &tree.source, in->left, error);
	default:
		return true;
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct perfnet_reader in = { .next = data, .left = size };
	g_autofree char *line = g_strconcat("perfnet\n", perfnet_get_text(&in), NULL);
	g_auto(GStrv) argv = g_strsplit(line, "\n", -1);
	g_autoptr(GError) error = NULL;
	struct options *options = options_parse((int)g_strv_length(argv), argv, &error);

	require((options && use(options, &in, &error)) == !error);
	if (error)
		error_report(error);
	options_free(options);
	return 0;
}
