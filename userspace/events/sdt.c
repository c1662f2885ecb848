// SPDX-License-Identifier: GPL-2.0
/* USDT probes. Each place of one becomes a uprobe, whose arguments are called arg1, arg2, ... */
#include <inttypes.h>

#include "events/parser.h"
#include "util/message.h"

#define PREFIX		"sdt_"
#define NUMBER		"(-?(?:0x[0-9a-f]+|[0-9]+))"

enum { GROUP_CONSTANT = 1, GROUP_REGISTER, GROUP_BASE, GROUP_OFFSET };

/* The kernel has one name for all widths of a register: ax for al, ax, eax and rax. */
struct assembler {
	const char *machine;
	const char *operand;	/* with the groups above */
	const char *registers;	/* its groups spell the kernel's name, but for the renaming */
	const char *renamed[4][2];
	const char *before_number;
};

#define ARM_OPERAND	"^(?:#?" NUMBER "|(\\w+)|\\[(\\w+)(?:, *#?" NUMBER ")?\\])$"

/* The last is for any other machine. */
static const struct assembler assemblers[] = {
	{ "aarch64", ARM_OPERAND, "^(?:[wx]([0-9]|[12][0-9]|30)|(sp))$", { { "30", "lr" } }, "x" },
	{ "arm", ARM_OPERAND, "^(r[0-9]|r10|s[blp]|[fi]p|lr)$",
	  { { "sb", "r9" }, { "sl", "r10" } }, "" },
	{ "riscv64", "^(?:" NUMBER "|(\\w+)|(?=.*\\((\\w+)\\)$)" NUMBER "?\\(\\w+\\))$",
	  "^(ra|[sgt]p|[ast][0-9]|s1[01])$", {}, "" },
	{ NULL, "^(?:\\$" NUMBER "|%(\\w+)|(?=.*\\(%(\\w+)\\)$)" NUMBER "?\\(%\\w+\\))$",
	  "^(?:[er]?(?|([a-d])[xl]|(si|di|bp|sp)l?)|(r(?:[89]|1[0-5]))[dwb]?)$",
	  { { "a", "ax" }, { "b", "bx" }, { "c", "cx" }, { "d", "dx" } }, "" },
};

static const struct assembler *assembler_of(const char *machine)
{
	const struct assembler *assembler = assemblers;

	while (assembler->machine && !machine_is(machine, assembler->machine))
		assembler++;
	return assembler;
}

static char *kernel_register(const char *name, const struct assembler *assembler)
{
	g_auto(GStrv) parts = g_regex_split_simple(assembler->registers, name, 0, 0);
	g_autofree char *core = g_strjoinv("", parts);

	if (g_strv_length(parts) < 2)
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(assembler->renamed); i++) {
		if (!g_strcmp0(core, assembler->renamed[i][0]))
			return g_strconcat("%", assembler->renamed[i][1], NULL);
	}
	return g_strconcat("%", g_ascii_isdigit(*core) ? assembler->before_number : "", core, NULL);
}

/* Returns the operand as the kernel's fetch argument, or NULL if that has no such form. */
static char *kernel_operand(const char *operand, const struct assembler *assembler)
{
	g_autoptr(GRegex) regex = g_regex_new(assembler->operand, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *base = NULL;
	g_auto(GStrv) groups = NULL;
	const char *offset;

	if (!g_regex_match(regex, operand, 0, &match))
		return NULL;

	groups = g_match_info_fetch_all(match);
	if (*groups[GROUP_CONSTANT])
		return g_strconcat("\\", groups[GROUP_CONSTANT], NULL);
	if (*groups[GROUP_REGISTER])
		return kernel_register(groups[GROUP_REGISTER], assembler);

	base = kernel_register(groups[GROUP_BASE], assembler);
	offset = groups[GROUP_OFFSET] ?: "0";
	return base ? g_strdup_printf("%s%s(%s)", *offset == '-' ? "" : "+", offset, base) : NULL;
}

struct arguments {
	GString *text;
	GString *types;		/* the names and types alone */
	GString *left_out;
};

/* @word is "SIZE@OPERAND". A minus makes the size signed, and an f a float's, shown as its bits. */
static void add_argument(struct arguments *arguments, unsigned int number, const char *word,
			 const struct assembler *assembler)
{
	const char *at = strchr(word, '@');
	g_autofree char *fetch = kernel_operand(at ? at + 1 : word, assembler);
	long size = at ? strtol(word, NULL, 10) : (long)sizeof(uint64_t);
	char kind = at && at > word && at[-1] == 'f' ? 'x' : size < 0 ? 's' : 'u';

	if (!fetch || (size != 1 && size != -1 && size != 2 && size != -2 && size != 4 &&
		       size != -4 && size != 8 && size != -8)) {
		g_string_append_printf(arguments->left_out, " arg%u (%s)", number, word);
		return;
	}
	g_string_append_printf(arguments->text, " arg%u=%s:%c%ld", number, fetch, kind,
			       8 * labs(size));
	g_string_append_printf(arguments->types, " %u%c%ld", number, kind, labs(size));
}

/* Returns the site's arguments in the kernel's syntax. *@types tells which sites are alike. */
static char *convert_arguments(const struct sdt_site *site, const char *machine, char **types)
{
	g_auto(GStrv) words = g_regex_split_simple("(?<!,) +", site->arguments, G_REGEX_RAW, 0);
	g_autoptr(GString) left_out = g_string_new(NULL);
	struct arguments arguments = { g_string_new(NULL), g_string_new(NULL), left_out };
	g_autofree char *safe = NULL;

	for (unsigned int i = 0; words[i]; i++)
		if (*words[i])
			add_argument(&arguments, i + 1, words[i], assembler_of(machine));

	safe = escape(left_out->str);
	if (*safe)
		message_warn(PREFIX "%s:%s: the kernel cannot read, and so leaves out,%s",
			     site->provider, site->name, safe);
	*types = g_string_free(arguments.types, false);
	return g_string_free(arguments.text, false);
}

/* @made has the probe's name for each label and list of types. Such places share an event. */
static bool add_site(struct parser *parser, GPtrArray *events, const struct sdt_site *site,
		     GHashTable *made)
{
	g_autofree char *label = g_strdup_printf(PREFIX "%s:%s", site->provider, site->name);
	g_autofree char *types = NULL;
	struct probe probe = {
		.user = true,
		.path = g_strdup(site->path),
		.place = g_strdup_printf(site->semaphore ? "0x%" PRIx64 "(0x%" PRIx64 ")" :
					 "0x%" PRIx64, site->offset, site->semaphore),
		.arguments = convert_arguments(site, parser->source->machine, &types),
	};
	char *key = g_strconcat(label, types, NULL);
	g_autofree char *group = NULL;
	bool ok;

	probe.name = g_strdup(g_hash_table_lookup(made, key));
	if (probe.name)
		group = parser->source->probe(parser->source, &probe, parser->error);
	ok = probe.name ? !!group :
			  probe_add(parser, events, &probe, label + strlen(PREFIX), "", label);
	g_hash_table_insert(made, key, g_strdup(probe.name));
	probe_clear(&probe);
	return ok;
}

bool sdt_add(struct parser *parser, GPtrArray *events, const char *system, const char *name)
{
	g_autoptr(GHashTable) made = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) sites = NULL;
	g_autofree char *path = NULL;

	if (*parser->at == '@') {
		if (*++parser->at != '/')
			return parser_fail(parser, parser->at,
					   "expected a full path on the target");
		path = parser_take(parser, strcspn(parser->at, ",:}" BLANKS));
	}

	sites = parser->source->find_sdt(parser->source, system + strlen(PREFIX), name, path,
					 parser->error);
	for (unsigned int i = 0; sites && i < sites->len; i++)
		if (!add_site(parser, events, sites->pdata[i], made))
			return false;
	return sites;
}
