// SPDX-License-Identifier: GPL-2.0
#include <libiberty/demangle.h>

#include "symbols/cache.h"
#include "symbols/elf_code.h"
#include "symbols/elf_plt.h"
#include "symbols/local.h"
#include "symbols/symtab.h"
#include "util/message.h"

struct function {
	u64 start, end;
	const char *name;
	GRefString *shown;	/* NULL until it is asked for */
	bool has_size;		/* if not, ->end is that of its section at first */
	u8 binding;
};

struct symtab {
	GArray *functions;	/* sorted, and no two start at one address */
	GArray *segments;
	GStringChunk *texts;
	bool has_file;
};

static struct function *function_at(const struct symtab *symtab, guint index)
{
	return &g_array_index(symtab->functions, struct function, index);
}

/* What follows an @ is a version, or says that this is an entry of the PLT. */
static char *demangle(const char *name)
{
	size_t len = strcspn(name, "@");
	g_autofree char *bare = *name == '_' ? g_strndup(name, len) : NULL;
	g_autofree char *plain = bare ? cplus_demangle(bare, DMGL_AUTO) : NULL;

	return plain ? g_strconcat(plain, name + len, NULL) : g_strdup(name);
}

GRefString *symtab_intern(const char *name)
{
	g_autofree char *safe = escape(name);

	return g_ref_string_new_intern(safe);
}

static void add_functions(struct symtab *symtab, Elf *elf)
{
	struct symbol_iter at = { .elf = elf };

	while (elf_next_code_symbol(&at)) {
		const char *name = elf_strptr(elf, at.strings, at.symbol.st_name);
		struct function function = {
			.start = at.symbol.st_value,
			.end = at.symbol.st_size ? at.symbol.st_value + at.symbol.st_size :
						   at.text.sh_addr + at.text.sh_size,
			.has_size = at.symbol.st_size,
			.binding = GELF_ST_BIND(at.symbol.st_info),
		};

		if (!name || !*name || elf_is_tools_label(&at))
			continue;
		function.name = g_string_chunk_insert(symtab->texts, name);
		g_array_append_val(symtab->functions, function);
	}
}

/* The functions must have been settled. */
static struct function *function_around(const struct symtab *symtab, u64 address)
{
	guint low = 0, high = symtab->functions->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (function_at(symtab, middle)->start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address >= function_at(symtab, low - 1)->end)
		return NULL;
	return function_at(symtab, low - 1);
}

static const char *name_at(void *symtab, u64 address)
{
	const struct function *function = function_around(symtab, address);

	return function && function->start == address ? function->name : NULL;
}

static void add_plt(struct symtab *symtab, Elf *elf)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct symbol));

	elf_add_plt_symbols(elf, entries, symtab->texts, name_at, symtab);
	for (guint i = 0; i < entries->len; i++) {
		const struct symbol *entry = &g_array_index(entries, struct symbol, i);
		const struct function function = {
			entry->start, entry->start + entry->size, entry->name, NULL, true,
			STB_GLOBAL,
		};

		g_array_append_val(symtab->functions, function);
	}
}

static int by_start(const void *a, const void *b)
{
	const struct function *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

static int binding_rank(const struct function *function)
{
	return 4 * function->has_size + 2 * (function->binding != STB_WEAK) +
	       (function->binding == STB_GLOBAL);
}

/* Among aliases, perf takes the strongest, then the fewest underscores, then the longest name. */
static bool is_better_alias(const struct function *new, const struct function *old)
{
	g_autofree char *ours = NULL;
	g_autofree char *theirs = NULL;

	if (binding_rank(new) != binding_rank(old))
		return binding_rank(new) > binding_rank(old);
	if (!strcmp(new->name, old->name))
		return false;

	ours = demangle(new->name);
	theirs = demangle(old->name);
	if (strspn(ours, "_") != strspn(theirs, "_"))
		return strspn(ours, "_") < strspn(theirs, "_");
	return strlen(ours) > strlen(theirs);
}

/* A label within a function is dropped. Any other symbol with no size reaches to the next. */
static void settle_functions(struct symtab *symtab)
{
	struct function *last = NULL;
	guint kept = 0;

	g_array_sort(symtab->functions, by_start);
	for (guint i = 0; i < symtab->functions->len; i++) {
		const struct function *next = function_at(symtab, i);

		if (last && next->start == last->start) {
			if (is_better_alias(next, last))
				*last = *next;
		} else if (!last || !last->has_size || next->has_size || next->start >= last->end) {
			last = function_at(symtab, kept++);
			*last = *next;
		}
	}
	g_array_set_size(symtab->functions, kept);
}

struct symtab *symtab_load(const struct perfnet_build_id *id, const char *path)
{
	g_autofree char *program_path = cache_find(id, "elf") ?: cache_find(id, "vdso") ?:
					local_program(id, path, &(struct fingerprint){});
	g_autofree char *debug_path = cache_find(id, "debug") ?: local_debug_file(id);
	auto_elf program = elf_open(program_path);
	auto_elf debug = elf_open(debug_path);
	struct symtab *symtab = g_new0(struct symtab, 1);

	symtab->functions = g_array_new(false, false, sizeof(struct function));
	symtab->segments = elf_segments(program.elf);
	symtab->texts = g_string_chunk_new(16 << 10);

	/* A debug file alone does not say where its code lies in the program. */
	symtab->has_file = program.elf;
	if (symtab->has_file) {
		add_functions(symtab, debug.elf);
		add_functions(symtab, program.elf);
		settle_functions(symtab);
		add_plt(symtab, program.elf);
		settle_functions(symtab);
	}
	return symtab;
}

void symtab_free(struct symtab *symtab)
{
	if (!symtab)
		return;

	for (guint i = 0; i < symtab->functions->len; i++)
		g_clear_pointer(&function_at(symtab, i)->shown, g_ref_string_release);
	g_array_unref(symtab->functions);
	g_array_unref(symtab->segments);
	g_string_chunk_free(symtab->texts);
	g_free(symtab);
}

bool symtab_has_file(const struct symtab *symtab)
{
	return symtab->has_file;
}

GRefString *symtab_function(struct symtab *symtab, u64 offset)
{
	u64 address = elf_address_of(symtab->segments, offset);
	struct function *function = function_around(symtab, address);

	if (!function)
		return NULL;

	if (!function->shown) {
		g_autofree char *plain = demangle(function->name);

		function->shown = symtab_intern(plain);
	}
	return function->shown;
}

bool symtab_find(const struct symtab *symtab, const char *name, u64 size, u64 *address)
{
	for (guint i = 0; i < symtab->functions->len; i++) {
		const struct function *function = function_at(symtab, i);

		if (function->end - function->start >= size && !strcmp(function->name, name)) {
			*address = function->start;
			return true;
		}
	}
	return false;
}
