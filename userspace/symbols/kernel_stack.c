// SPDX-License-Identifier: GPL-2.0
#include "symbols/kernel_stack.h"
#include "symbols/symtab.h"

void kernel_stacks_init(struct kernel_stacks *stacks, const struct kernel *kernel)
{
	*stacks = (struct kernel_stacks) {
		kernel,
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)symtab_free),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
}

void kernel_stacks_clear(struct kernel_stacks *stacks)
{
	g_hash_table_unref(stacks->symtabs);
	g_hash_table_unref(stacks->addresses);
}

/* "[<0>] NAME+0xOFFSET/0xSIZE [MODULE]", which is a return address. Returns 0 if unknown. */
static u64 find_address(struct kernel_stacks *stacks, const char *line)
{
	g_auto(GStrv) words = g_regex_split_simple("^\\S+ ([^+]+)\\+(\\w+)/\\w+(?: \\[([^] ]+))?.*",
						   line, G_REGEX_RAW, 0);
	const char *module = g_strv_length(words) > 3 ? words[3] : NULL;
	struct perfnet_build_id id = stacks->kernel->id;
	u64 base = 0, offset, start;
	struct symtab *symtab;

	if (!module || (*module && !kernel_find_module(stacks->kernel, module, &id, &base)))
		return 0;

	symtab = g_hash_table_lookup(stacks->symtabs, module);
	if (!symtab) {
		symtab = symtab_load(&id, module);
		g_hash_table_insert(stacks->symtabs, g_strdup(module), symtab);
	}
	offset = MAX(g_ascii_strtoull(words[2], NULL, 0), 1);
	return symtab_find(symtab, words[1], offset, &start) ? base + start + offset - 1 : 0;
}

void kernel_stacks_parse(struct kernel_stacks *stacks, const char *text, GArray *frames)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", PERF_MAX_STACK_DEPTH);

	for (char **line = lines; *line; line++) {
		void *known;
		u64 address;

		if (!g_hash_table_lookup_extended(stacks->addresses, *line, NULL, &known)) {
			known = GSIZE_TO_POINTER(find_address(stacks, *line));
			g_hash_table_insert(stacks->addresses, g_strdup(*line), known);
		}
		address = GPOINTER_TO_SIZE(known);
		if (address)
			g_array_append_val(frames, address);
	}
}
