// SPDX-License-Identifier: GPL-2.0
#include "symbols/symbol_list.h"
#include "util/message.h"

static bool parse_line(char *line, struct symbol *symbol)
{
	char *after_start, *after_size;

	symbol->start = g_ascii_strtoull(line, &after_start, 16);
	symbol->size = g_ascii_strtoull(after_start, &after_size, 16);
	if (after_start == line || after_size == after_start || !g_ascii_isspace(*after_size))
		return false;

	symbol->name = g_strstrip(after_size);
	sanitize_name(symbol->name);
	return *symbol->name && symbol->start + symbol->size > symbol->start;
}

GArray *symbols_parse(char *text)
{
	GArray *symbols = g_array_new(false, false, sizeof(struct symbol));
	struct symbol symbol;

	while (text) {
		if (parse_line(strsep(&text, "\n"), &symbol))
			g_array_append_val(symbols, symbol);
	}
	return symbols;
}
