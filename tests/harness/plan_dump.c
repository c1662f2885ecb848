// SPDX-License-Identifier: GPL-2.0
/*
 * Takes perfnet's command line, and prints the options and the plan for a
 * target whose files lie in a directory. The environment describes the rest:
 *
 *	ROOT		that directory
 *	MACHINE		as from uname -m
 *	LACKS		any of "follow" and "markers"
 *	TARGET_EVENTS, TARGET_FREQ, TARGET_CALLGRAPH, TARGET_RECORD
 *			the module's parameters
 *	REFUSALS	the errno values with which the first event is refused, in turn
 *	SDT_ARGUMENTS	a line for each place of any USDT probe
 *	CGROUPS		their names, with blanks between them
 *	READINGS	for stat, lines of "INDEX CPU VALUE ENABLED RUNNING", ended by
 *			"run NS [USER SYSTEM]" or "interval NS"; prints the report instead.
 *			"thread TID NAME" names a thread
 *
 * Each line is a kind, then fields as KEY=VALUE, with tabs between them.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "stat/report.h"
#include "util/message.h"

#define SENDER		77
#define PROBE_GROUP	"made"

static const char *setting(const char *name)
{
	return g_getenv(name) ?: "";
}

static void put_text(const char *key, const char *text)
{
	if (text)
		printf("\t%s=%s", key, text);
}

static void put_number(const char *key, uint64_t number)
{
	if (number)
		printf("\t%s=%" PRIu64, key, number);
}

static void put_list(const char *key, const GArray *list)
{
	for (unsigned int i = 0; list && i < list->len; i++) {
		if (!i)
			printf("\t%s=", key);
		printf("%s%u", i ? "," : "", g_array_index(list, uint32_t, i));
	}
}

#define TEXT(from, field)	put_text(#field, (from)->field)
#define NUMBER(from, field)	put_number(#field, (from)->field)

static char *locate(const char *path)
{
	if (!*setting("READINGS"))
		printf("request\tpath=%s\n", path);
	return g_build_filename(setting("ROOT"), path, NULL);
}

static void *absent(GError *cause, const char *path, GError **error)
{
	fail(error, cause->code == G_FILE_ERROR_NOENT ? ENOENT : EIO, "cannot read %s", path);
	g_error_free(cause);
	return NULL;
}

static char *read_file(struct event_source *source G_GNUC_UNUSED, const char *path, GError **error)
{
	g_autofree char *file = locate(path);
	GError *cause = NULL;
	char *text;

	/* Any probe has a format. */
	if (g_str_has_prefix(path, "tracing/events/" PROBE_GROUP "/"))
		return g_strdup("name: probe\nID: 2000\n");
	return g_file_get_contents(file, &text, NULL, &cause) ? text : absent(cause, path, error);
}

static char **list_directory(struct event_source *source G_GNUC_UNUSED, const char *path,
			     GError **error)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	g_autofree char *file = locate(path);
	GError *cause = NULL;

	g_autoptr(GDir) directory = g_dir_open(file, 0, &cause);

	if (!directory)
		return absent(cause, path, error);
	for (const char *name; (name = g_dir_read_name(directory));)
		g_strv_builder_add(names, name);
	return g_strv_builder_end(names);
}

static char *make_probe(struct event_source *source G_GNUC_UNUSED, const struct probe *probe,
			GError **error G_GNUC_UNUSED)
{
	fputs("probe", stdout);
	NUMBER(probe, user);
	NUMBER(probe, on_return);
	TEXT(probe, name);
	TEXT(probe, path);
	TEXT(probe, place);
	TEXT(probe, arguments);
	putchar('\n');
	return g_strdup(PROBE_GROUP);
}

static GPtrArray *find_sdt(struct event_source *source G_GNUC_UNUSED, const char *provider,
			   const char *name, const char *path, GError **error G_GNUC_UNUSED)
{
	static char **arguments;
	static GStringChunk *texts;
	GPtrArray *sites = g_ptr_array_new_with_free_func(g_free);

	arguments = arguments ?: g_strsplit(setting("SDT_ARGUMENTS"), "\n", -1);
	texts = texts ?: g_string_chunk_new(0);
	for (uint64_t i = 0; arguments[i]; i++) {
		const struct sdt_site site = {
			g_string_chunk_insert(texts, provider), g_string_chunk_insert(texts, name),
			g_string_chunk_insert(texts, path ?: "/found"), 16 + i, i, arguments[i],
		};

		g_ptr_array_add(sites, g_memdup2(&site, sizeof(site)));
	}
	return sites;
}

static char **list_cgroups(struct event_source *source G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	return g_strsplit(setting("CGROUPS"), " ", -1);
}

static void dump_options(const struct options *options)
{
	g_autofree char *args = g_strjoinv("|", options->args);

	fputs("options", stdout);
	put_text("args", args);
	TEXT(options, remote);
	TEXT(options, listen);
	TEXT(options, keyfile);
	TEXT(options, output);
	TEXT(options, symfs);
	TEXT(options, serve);
	put_number("duration_ms", options->duration * 1000);
	put_number("resume_ms", options->resume_timeout * 1000);
	printf("\tverbosity=%d", options->verbosity);
	put_list("cpus", options->cpus);
	put_list("pids", options->pids);
	put_list("tids", options->tids);
	NUMBER(options, all_cpus);
	NUMBER(options, no_inherit);
	put_number("delay_ms", options->delay.ms[0]);
	NUMBER(options, ring_pages);
	NUMBER(options, ring_bytes);
	NUMBER(options, no_buildid_cache);
	NUMBER(options, no_delay);
	NUMBER(options, trace);
	NUMBER(options, json);
	NUMBER(options, switch_signal);
	NUMBER(options, switch_bytes);
	NUMBER(options, switch_seconds);
	NUMBER(options, switch_max_files);
	NUMBER(options, max_size);
	putchar('\n');
}

static void dump_event(const struct plan *plan, const struct event *event)
{
	const unsigned char *bytes = (const void *)&event->attr;
	unsigned int leader;

	fputs("event", stdout);
	TEXT(event, name);
	TEXT(event, group_name);
	TEXT(event, filter);
	TEXT(event, cgroup);
	TEXT(event, system);
	TEXT(event, unit);
	NUMBER(event, is_default);
	NUMBER(event, is_trigger);
	NUMBER(event, selector);
	put_list("cpus", event->cpus);
	if (g_ptr_array_find(plan->events, event->leader, &leader))
		printf("\tleader=%u", leader);
	printf("\tscale=%g\tattr=", event->scale);
	for (uint32_t i = 0; i < event->attr.size; i++)
		printf("%02x", bytes[i]);
	putchar('\n');
}

static bool refuse(struct event *event, GError **error)
{
	g_auto(GStrv) codes = g_strsplit(setting("REFUSALS"), " ", -1);

	for (char **text = codes; *text; text++) {
		int code = (int)strtol(*text, NULL, 10);

		if (!event_fall_back(event, code))
			return event_explain(event, code, error);
	}
	return true;
}

static bool dump_plan(const struct plan *plan, GError **error)
{
	static const char *const scopes[] = { "system", "follow", "threads", "command" };

	if (plan->events->len && !refuse(plan->events->pdata[0], error))
		return false;
	printf("plan\tscope=%s\n", scopes[plan->scope]);
	for (unsigned int i = 0; i < plan->events->len; i++)
		dump_event(plan, plan->events->pdata[i]);
	return true;
}

static GPtrArray *readings_new(const struct plan *plan)
{
	GPtrArray *readings = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	while (readings->len < plan->events->len)
		g_ptr_array_add(readings, g_array_new(false, false, sizeof(struct reading)));
	return readings;
}

static void add_reading(GPtrArray *readings, char *line)
{
	unsigned long index = strtoul(line, &line, 10);
	struct reading reading;

	reading.where = (int)strtol(line, &line, 10);
	reading.value = strtoull(line, &line, 10);
	reading.enabled = strtoull(line, &line, 10);
	reading.running = strtoull(line, &line, 10);
	g_array_append_val(readings->pdata[index], reading);
}

/* @text is "ELAPSED [USER SYSTEM]". */
static struct run_times parse_times(char *text)
{
	struct run_times times = {};

	for (enum tool tool = 0; tool < NR_TOOLS && *text; tool++) {
		times.ns[tool] = strtoull(text, &text, 10);
		times.has_usage = tool;
	}
	return times;
}

static void print_report(const struct options *options, const struct plan *plan,
			 struct event_source *source)
{
	struct places *places = places_new(source, options->cache_level);
	struct report *report = report_new(options, plan, places, "subject", stdout);
	g_auto(GStrv) lines = g_strsplit(setting("READINGS"), "\n", -1);
	GPtrArray *readings = readings_new(plan);

	for (char **line = lines; *line; line++) {
		char *rest = strchr(*line, ' ');
		struct run_times times;

		if (g_ascii_isdigit(**line)) {
			add_reading(readings, *line);
			continue;
		}
		if (**line == 't') {
			int tid = (int)strtol(rest, &rest, 10);

			places_name_thread(places, tid, rest + 1);
			continue;
		}
		times = parse_times(rest);
		(**line == 'r' ? report_add_run : report_interval)(report, readings, &times);
		g_ptr_array_unref(readings);
		readings = readings_new(plan);
	}
	report_finish(report);
	report_free(report);
	places_free(places);
	g_ptr_array_unref(readings);
}

static bool measure(const struct options *options, struct event_source *source, GError **error)
{
	const struct plan_limits limits = {
		.has_command = *options->args,
		.can_follow = !strstr(setting("LACKS"), "follow"),
		.has_markers = !strstr(setting("LACKS"), "markers"),
		.can_select = !strstr(setting("LACKS"), "follow"),
	};
	struct plan *plan;
	bool ok = true;

	if (options->command == COMMAND_STAT)
		plan = plan_stat(options, source, &limits, error);
	else
		plan = plan_record(options, source, &limits, error);
	if (!plan)
		return false;

	if (*setting("READINGS"))
		print_report(options, plan, source);
	else
		ok = dump_plan(plan, error);
	plan_free(plan);
	return ok;
}

static bool run(struct options *options, GError **error)
{
	struct event_source source = {
		read_file, list_directory, make_probe, setting("MACHINE"), SENDER, 0, find_sdt,
		list_cgroups,
	};
	const struct target_options target = {
		setting("TARGET_EVENTS"), setting("TARGET_FREQ"), setting("TARGET_CALLGRAPH"),
		setting("TARGET_RECORD")
	};

	if (options->command == COMMAND_NONE)
		return true;
	if (options->command == COMMAND_RECEIVE && !options_merge_target(options, &target, error))
		return false;
	if (!*setting("READINGS"))
		dump_options(options);

	if (options->command == COMMAND_LIST)
		return events_list(&source, options->args, stdout, error);
	return options->command > COMMAND_LIST || measure(options, &source, error);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct options *options = options_parse(argc, argv, &error);
	bool ok = options && run(options, &error);

	options_free(options);
	return ok ? EXIT_SUCCESS : error_report(error);
}
