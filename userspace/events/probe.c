// SPDX-License-Identifier: GPL-2.0
/* Probes that the target makes for one recording. Once made, each is opened as a tracepoint. */
#include <errno.h>
#include <perfnet/wire.h>

#include "events/parser.h"

#define NAME_CHARS	LETTERS G_CSET_DIGITS "_"

/* The kernel allows 63 characters, and a name may yet get a suffix. */
#define MAX_NAME	48

static const struct probe_kind {
	const char *prefix;
	bool user;
	bool on_return;
} kinds[] = {
	{ "kprobe:", false, false },
	{ "kretprobe:", false, true },
	{ "uprobe:", true, false },
	{ "uretprobe:", true, true },
};

static const struct probe_kind *find_kind(const char *text)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (g_str_has_prefix(text, kinds[i].prefix))
			return &kinds[i];
	return NULL;
}

bool probe_is_next(const struct parser *parser)
{
	return find_kind(parser->at);
}

void probe_clear(struct probe *probe)
{
	g_free(probe->name);
	g_free(probe->path);
	g_free(probe->place);
	g_free(probe->arguments);
}

/* Gives the probe a unique name from @wanted, and returns how many probes wanted it before. */
static unsigned int choose_name(struct parser *parser, struct probe *probe, const char *wanted,
				const char *suffix)
{
	g_autofree char *stem = g_strdup_printf("%s%.*s%s", g_ascii_isdigit(*wanted) ? "p_" : "",
						MAX_NAME, wanted, suffix);
	unsigned int repeats = 0;

	g_strcanon(stem, NAME_CHARS, '_');
	probe->name = g_strdup(stem);
	while (g_hash_table_contains(parser->probes, probe->name)) {
		g_free(probe->name);
		probe->name = g_strdup_printf("%s_%u", stem, ++repeats);
	}
	g_hash_table_add(parser->probes, g_strdup(probe->name));
	return repeats;
}

bool probe_add(struct parser *parser, GPtrArray *events, struct probe *probe, const char *wanted,
	       const char *suffix, const char *label)
{
	g_autofree char *group = NULL;
	unsigned int repeats;
	struct parsed_event *parsed;

	if (!parser->probes)
		parser->probes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (g_hash_table_size(parser->probes) >= PERFNET_MAX_PROBES)
		return fail(parser->error, ERROR_USAGE,
			    "more than the limit of %d probes; choose fewer", PERFNET_MAX_PROBES);

	repeats = choose_name(parser, probe, wanted, suffix);
	group = parser->source->probe(parser->source, probe, parser->error);
	if (!group)
		return false;
	if (!*group || group[strspn(group, NAME_CHARS)])
		return fail(parser->error, EPROTO, "the target gave probe %s a malformed group",
			    probe->name);
	if (!tracepoint_add_exact(parser, events, group, probe->name))
		return false;

	/* The group differs from one recording to the next, so it stays out of the name. */
	parsed = events->pdata[events->len - 1];
	g_free(parsed->event.name);
	parsed->event.name = repeats ? g_strdup_printf("%s_%u", label, repeats) : g_strdup(label);
	parsed->is_uprobe = probe->user;
	return true;
}

/* A C++ name may have blanks and commas in its parameters and its template's arguments. */
static size_t length_of_place(const char *at)
{
	const char *end = at;
	int depth = 0;

	for (; *end && (depth || !strchr(BLANKS ",}", *end)); end++) {
		if (g_str_has_prefix(end, "operator"))
			end += strlen("operator") - 1 + strspn(end + strlen("operator"), "<>-=");
		else if (strchr("(<", *end))
			depth++;
		else if (depth && strchr(")>", *end))
			depth--;
	}
	return depth ? strcspn(at, BLANKS ",}") : (size_t)(end - at);
}

/* Reads "[PATH:]PLACE [ARGUMENTS]", which ends at @end. */
static bool parse_site(struct parser *parser, struct probe *probe, const char *end)
{
	size_t length;

	if (probe->user) {
		const char *colon = memchr(parser->at, ':', end - parser->at);

		if (*parser->at != '/' || !colon)
			return parser_fail(parser, parser->at,
					   "expected a full path and a symbol, as in /bin/sh:main");
		probe->path = g_strndup(parser->at, colon - parser->at);
		parser->at = colon + 1;
	}

	length = MIN(length_of_place(parser->at), (size_t)(end - parser->at));
	if (!length)
		return parser_fail(parser, parser->at, "expected a symbol or an address to probe");
	probe->place = parser_take(parser, length);
	probe->arguments = g_strstrip(parser_take(parser, end - parser->at));
	return true;
}

/* Finds the comma or brace that ends the probe. An argument may have a comma in quotes. */
static const char *find_end(const char *at)
{
	bool quoted = false;

	for (at += length_of_place(at); *at && (quoted || !strchr(",}", *at)); at++)
		quoted ^= *at == '"';
	return at;
}

bool probe_parse(struct parser *parser, GPtrArray *events)
{
	const struct probe_kind *kind = find_kind(parser->at);
	struct probe probe = { .user = kind->user, .on_return = kind->on_return };
	g_autofree char *label = NULL;
	bool ok;

	parser->at += strlen(kind->prefix);
	ok = parse_site(parser, &probe, find_end(parser->at));
	if (ok) {
		label = g_strconcat(kind->prefix, probe.path ?: "", probe.path ? ":" : "",
				    probe.place, NULL);
		ok = probe_add(parser, events, &probe, probe.place,
			       probe.on_return ? "__return" : "", label);
	}
	probe_clear(&probe);
	return ok;
}

/* Reads "p:GROUP/NAME " and returns "GROUP:NAME", which is what perf would show. */
static char *parse_label(struct parser *parser)
{
	const char *group = parser->at + 2, *name;
	size_t length;

	if (!g_str_has_prefix(parser->at, "p:") && !g_str_has_prefix(parser->at, "r:"))
		return NULL;
	length = strspn(group, NAME_CHARS);
	if (!length || group[length] != '/')
		return NULL;
	name = group + length + 1;
	length = strspn(name, NAME_CHARS);
	if (!length || !strspn(name + length, BLANKS))
		return NULL;

	parser->at = name + length + strspn(name + length, BLANKS);
	return g_strdelimit(g_strndup(group, name + length - group), "/", ':');
}

static bool parse_definition(struct parser *parser, const char *line, GPtrArray *events)
{
	struct probe probe = { .on_return = *line == 'r' };
	g_autofree char *label = NULL;
	bool ok;

	if (!parser_begin(parser, line))
		return false;
	label = parse_label(parser);
	if (!label)
		return parser_fail(parser, line, "expected what 'perf probe -D' prints, %s",
				   "such as 'p:probe/icmp_rcv icmp_rcv+0'");

	probe.user = *parser->at == '/';
	ok = parse_site(parser, &probe, line + strlen(line)) &&
	     probe_add(parser, events, &probe, strchr(label, ':') + 1, "", label);
	probe_clear(&probe);
	return ok;
}

/* A source line that was inlined has a definition for each copy. */
bool probe_parse_definitions(struct parser *parser, const char *text, GPtrArray *events)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	unsigned int before = events->len;

	for (char **line = lines; *line; line++)
		if (*g_strstrip(*line) && !parse_definition(parser, *line, events))
			return false;
	return events->len > before || parse_definition(parser, "", events);
}
