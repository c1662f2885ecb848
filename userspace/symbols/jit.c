// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_write.h"
#include "symbols/jit.h"
#include "util/message.h"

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

GArray *jit_parse_map(char *text, u32 pid, bool is_quiet)
{
	GArray *symbols = symbols_parse(text);
	unsigned int ambiguous = drop_ambiguous(symbols);

	if (ambiguous && !is_quiet)
		message_info("%u entries of process %u's JIT map overlap, and are left unnamed",
			     ambiguous, pid);
	return symbols;
}

const struct symbol *jit_find(const GArray *symbols, u64 start, u64 size)
{
	const struct symbol *all = (const struct symbol *)symbols->data;
	guint low = 0, high = symbols->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (all[middle].start + all[middle].size <= start)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < symbols->len && (all[low].start <= start || all[low].start - start < size))
		return &all[low];
	return NULL;
}

GArray *jit_add_inherited(GArray *own, const GArray *inherited)
{
	GArray *all = g_array_new(false, false, sizeof(struct symbol));

	for (guint i = 0; i < inherited->len; i++) {
		const struct symbol *symbol = &g_array_index(inherited, struct symbol, i);

		if (!own || !jit_find(own, symbol->start, symbol->size))
			g_array_append_vals(all, symbol, 1);
	}
	if (own) {
		g_array_append_vals(all, own->data, own->len);
		g_array_unref(own);
	}
	g_array_sort(all, by_start);
	return all;
}

bool jit_cache_symbols(const GArray *symbols, const struct perfnet_build_id *id, const char *name,
		       const char *machine, GError **error)
{
	const struct elf_image image = { .type = ET_DYN, .machine = machine, .symbols = symbols };

	return cache_add_image(&image, id, name, "elf", error);
}

struct perfnet_build_id jit_function_id(const char *function, u64 size)
{
	return id_derive("function", function, strlen(function), size);
}

/* The path has the id, as perf report merges functions at one offset in files of one name. */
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
	return cache_has(&id, "elf") || jit_cache_symbols(symbols, &id, path, machine, error);
}
