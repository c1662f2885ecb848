// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf.h"
#include "symbols/jit.h"

static int by_start(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

/* A map has no times, so where an address was reused, either name could be the wrong one. */
static unsigned int drop_ambiguous(GArray *symbols)
{
	struct symbol *all = (struct symbol *)symbols->data;
	unsigned int first, next, kept = 0, dropped = 0;

	g_array_sort(symbols, by_start);
	for (first = 0; first < symbols->len; first = next) {
		u64 end = all[first].start + all[first].size;
		bool agree = true;

		for (next = first + 1; next < symbols->len && all[next].start < end; next++) {
			end = MAX(end, all[next].start + all[next].size);
			agree &= !strcmp(all[next].name, all[first].name);
		}
		all[first].size = end - all[first].start;
		if (agree)
			all[kept++] = all[first];
		else
			dropped += next - first;
	}
	g_array_set_size(symbols, kept);
	return dropped;
}

static bool cache_symbols(const GArray *symbols, const struct perfnet_build_id *id,
			  const char *name, const char *machine, GError **error)
{
	auto_draft draft = DRAFT_INIT;

	return draft_open(&draft, error) &&
	       elf_write_symbols(draft.fd, id, machine, false, symbols, error) &&
	       cache_commit(&draft, id, name, "elf", error);
}

bool jit_cache_map(const char *path, const struct perfnet_build_id *id, const char *name,
		   const char *machine, unsigned int *ambiguous, GError **error)
{
	g_autoptr(GArray) symbols = NULL;
	g_autofree char *text = NULL;
	char *last_line;

	if (!g_file_get_contents(path, &text, NULL, error))
		return false;

	/* The JIT may be in the middle of writing it. */
	last_line = strrchr(text, '\n');
	if (last_line)
		*last_line = '\0';

	symbols = symbols_parse(text);
	*ambiguous = drop_ambiguous(symbols);
	return cache_symbols(symbols, id, name, machine, error);
}

struct perfnet_build_id jit_function_id(const char *function, u64 size)
{
	return id_derive("function", function, strlen(function), size);
}

/* perf report takes functions at one offset in files of one name for the same. */
char *jit_function_path(const struct perfnet_build_id *id)
{
	char text[ID_TEXT_SIZE];

	return g_strdup_printf("/perfnet/jit/jitted-%.12s", id_text(id, text));
}

bool jit_cache_function(const char *function, u64 size, const char *machine, GError **error)
{
	const struct perfnet_build_id id = jit_function_id(function, size);
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct symbol));
	const struct symbol symbol = { 0, size, (char *)function };
	g_autofree char *path = jit_function_path(&id);

	g_array_append_val(symbols, symbol);
	return cache_has(&id, "elf") || cache_symbols(symbols, &id, path, machine, error);
}
