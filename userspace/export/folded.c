// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "export/formats.h"

/* The format cannot escape its semicolon. And it reads a number at a name's end as a count. */
static char *fold_name(const char *name)
{
	char *text = g_strdelimit(g_strdup(name), ";", ':');
	char *space = strrchr(text, ' ');

	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return text;
}

void write_folded(const struct profile *profile, FILE *out)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < profile->labels->len; i++)
		g_ptr_array_add(names, fold_name(profile_label(profile, i)->name));

	for (guint i = 0; i < profile->stacks->len; i++) {
		const struct stack *stack = profile->stacks->pdata[i];
		u64 count = profile->has_off_cpu ? (stack->weight + 500) / 1000 : stack->samples;

		if (!count)
			continue;
		for (u32 n = 0; n < stack->len; n++) {
			fputs_unlocked(names->pdata[stack->frames[n]], out);
			fputc_unlocked(n + 1 < stack->len ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", count);
	}
}
