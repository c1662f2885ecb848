// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "top/table.h"

/* Of any column but the last. */
#define WIDEST_CELL	28

static const char *const headings[NR_SORT_KEYS] = {
	[SORT_COMM] = "Command", [SORT_PID] = "Pid", [SORT_TID] = "Tid", [SORT_CPU] = "CPU",
	[SORT_DSO] = "Shared Object", [SORT_SYMBOL] = "Symbol",
};

struct top_table *table_new(void)
{
	struct top_table *table = g_new0(struct top_table, 1);

	table->rows = g_array_new(false, false, sizeof(struct table_row));
	table->calls = g_array_new(false, false, sizeof(struct table_call));
	table->texts = g_string_chunk_new(16 << 10);
	return table;
}

void table_free(void *data)
{
	struct top_table *table = data;

	g_array_unref(table->rows);
	g_array_unref(table->calls);
	g_string_chunk_free(table->texts);
	g_free(table->status);
	g_free(table);
}

static bool has_text(const struct table_row *row, const char *text)
{
	for (int key = 0; key < NR_SORT_KEYS; key++) {
		if (row->cells[key] && strcasestr(row->cells[key], text))
			return true;
	}
	return false;
}

static int larger_first(double a, double b)
{
	return (a < b) - (a > b);
}

static int compare_rows(const void *a, const void *b, void *by_total)
{
	const struct table_row *left = a, *right = b;
	int self = larger_first(left->self, right->self);
	int total = larger_first(left->total, right->total);

	/* Of two frames with one total, the outer has been met later. */
	return (by_total ? total ?: self : self ?: total) ?:
	       (left->id < right->id) - (left->id > right->id);
}

GArray *table_select(const struct top_table *table, const struct table_view *view)
{
	g_autoptr(GHashTable) callers = g_hash_table_new(g_int64_hash, g_int64_equal);
	GArray *rows = g_array_sized_new(false, false, sizeof(struct table_row), 1);

	for (guint i = 0; i < table->calls->len; i++) {
		struct table_call *call = &g_array_index(table->calls, struct table_call, i);

		if (call->callee == view->callee)
			g_hash_table_insert(callers, &call->caller, call);
	}
	for (guint i = 0; i < table->rows->len; i++) {
		struct table_row row = g_array_index(table->rows, struct table_row, i);
		const struct table_call *call = g_hash_table_lookup(callers, &row.id);

		row.self = call ? call->share : row.self;
		if (view->callee ? !!call : has_text(&row, view->filter))
			g_array_append_val(rows, row);
	}
	g_array_sort_with_data(rows, compare_rows,
			       GINT_TO_POINTER(view->by_total && !view->callee));
	return rows;
}

size_t text_fit(const char *text, size_t columns, size_t *used)
{
	const char *end = text;

	for (*used = 0; *end; end = g_utf8_next_char(end)) {
		gunichar c = g_utf8_get_char(end);
		size_t width = g_unichar_iszerowidth(c) ? 0 : 1 + !!g_unichar_iswide(c);

		if (*used + width > columns)
			break;
		*used += width;
	}
	return end - text;
}

static char *end_line(GString *line, const struct sort_keys *sort, const char *const *cells,
		      const size_t *widths)
{
	for (int i = 0; i + 1 < sort->count; i++) {
		const char *cell = cells[sort->keys[i]];
		size_t used, len = text_fit(cell, widths[i], &used);

		g_string_append_printf(line, "  %.*s%*s", (int)len, cell,
				       (int)(widths[i] - used), "");
	}
	g_string_append_printf(line, "  %s", cells[sort->keys[sort->count - 1]]);
	return g_string_free(line, false);
}

GPtrArray *table_format(const struct table_view *view, const struct table_row *rows, guint count)
{
	bool with_samples = view->options->show_samples && !view->callee;
	const struct sort_keys *sort = &view->options->sort;
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	GString *line = g_string_new(view->callee ? "  Calls    Total" : "   Self    Total");
	size_t widths[NR_SORT_KEYS], used;

	for (int i = 0; i < sort->count; i++) {
		widths[i] = strlen(headings[sort->keys[i]]);
		for (guint n = 0; n < count; n++) {
			text_fit(rows[n].cells[sort->keys[i]], WIDEST_CELL, &used);
			widths[i] = MAX(widths[i], used);
		}
	}

	g_string_append(line, with_samples ? "   Samples" : "");
	g_ptr_array_add(lines, end_line(line, sort, headings, widths));
	for (guint n = 0; n < count; n++) {
		line = g_string_new(NULL);
		g_string_printf(line, "%6.2f%%  %6.2f%%", rows[n].self, rows[n].total);
		if (with_samples)
			g_string_append_printf(line, "  %8" PRIu64, rows[n].samples);
		g_ptr_array_add(lines, end_line(line, sort, rows[n].cells, widths));
	}
	return lines;
}
