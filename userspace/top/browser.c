// SPDX-License-Identifier: GPL-2.0
#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "top/browser.h"

/* The status, the title and the headings are above the rows, and the keys below. */
#define LINES_ABOVE	3
#define LINES_BELOW	1

#define KEY_ESCAPE	27
#define KEY_RUBOUT	127

struct opened_row {
	u64 id;
	char *name;
};

static void clear_opened(void *row)
{
	g_free(((struct opened_row *)row)->name);
}

void browser_init(struct browser *browser, const struct options *options)
{
	*browser = (struct browser) {
		.view = { options, options->children, "", 0 },
		.rows = g_array_sized_new(false, false, sizeof(struct table_row), 1),
		.opened = g_array_new(false, false, sizeof(struct opened_row)),
		.filter = g_string_new(NULL),
	};
	g_array_set_clear_func(browser->opened, clear_opened);
}

void browser_clear(struct browser *browser)
{
	g_clear_pointer(&browser->tables, g_ptr_array_unref);
	g_array_unref(browser->rows);
	g_array_unref(browser->opened);
	g_string_free(browser->filter, true);
}

static const struct table_row *row_at(const struct browser *browser, int index)
{
	return (const struct table_row *)browser->rows->data + index;
}

static const struct opened_row *last_opened(const struct browser *browser)
{
	guint depth = browser->opened->len;

	return depth ? &g_array_index(browser->opened, struct opened_row, depth - 1) : NULL;
}

static int page_size(const struct browser *browser)
{
	int room = MAX(LINES - LINES_ABOVE - LINES_BELOW, 1);

	return (int)MIN((u32)room, browser->view.options->entries ?: UINT32_MAX);
}

static void select_rows(struct browser *browser)
{
	if (!browser->tables)
		return;

	browser->view.filter = browser->filter->str;
	browser->view.callee = last_opened(browser) ? last_opened(browser)->id : 0;
	g_array_unref(browser->rows);
	browser->rows = table_select(browser->tables->pdata[browser->event], &browser->view);

	browser->cursor = 0;
	for (int i = 0; i < (int)browser->rows->len; i++) {
		if (row_at(browser, i)->id == browser->chosen)
			browser->cursor = i;
	}
}

void browser_set_tables(struct browser *browser, GPtrArray *tables)
{
	g_clear_pointer(&browser->tables, g_ptr_array_unref);
	browser->tables = tables;
	select_rows(browser);
}

/* A cursor at the top stays there, whichever row comes first. */
static void move_cursor(struct browser *browser, int steps)
{
	browser->cursor = MAX(MIN(browser->cursor + steps, (int)browser->rows->len - 1), 0);
	browser->chosen = browser->cursor ? row_at(browser, browser->cursor)->id : 0;
}

static void start_over(struct browser *browser, u64 chosen)
{
	browser->chosen = chosen;
	browser->first = 0;
	select_rows(browser);
}

static void open_callers(struct browser *browser)
{
	const struct sort_keys *sort = &browser->view.options->sort;
	const struct table_row *row;
	struct opened_row opened;

	if (!browser->rows->len)
		return;

	row = row_at(browser, browser->cursor);
	opened.id = row->id;
	opened.name = g_strdup(row->cells[SORT_SYMBOL] ?: row->cells[sort->keys[sort->count - 1]]);
	g_array_append_val(browser->opened, opened);
	start_over(browser, 0);
}

static void go_back(struct browser *browser)
{
	u64 chosen = last_opened(browser) ? last_opened(browser)->id : browser->chosen;

	if (last_opened(browser))
		g_array_set_size(browser->opened, browser->opened->len - 1);
	else
		g_string_truncate(browser->filter, 0);
	start_over(browser, chosen);
}

static void type_key(struct browser *browser, wint_t key, bool is_function)
{
	GString *text = browser->filter;

	if (is_function ? key == KEY_BACKSPACE : key == '\b' || key == KEY_RUBOUT)
		g_string_truncate(text, !text->len ? 0 :
				  g_utf8_prev_char(text->str + text->len) - text->str);
	else if (is_function || key == '\n' || key == KEY_ESCAPE)
		browser->is_typing = false;
	else if (g_unichar_isprint(key))
		g_string_append_unichar(text, key);

	if (key == KEY_ESCAPE)
		g_string_truncate(text, 0);
	start_over(browser, 0);
}

static void take_function_key(struct browser *browser, wint_t key)
{
	if (key == KEY_UP || key == KEY_DOWN)
		move_cursor(browser, key == KEY_UP ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		move_cursor(browser, (key == KEY_PPAGE ? -1 : 1) * page_size(browser));
	else if (key == KEY_HOME || key == KEY_END)
		move_cursor(browser, (key == KEY_HOME ? -1 : 1) * (int)browser->rows->len);
	else if (key == KEY_RIGHT || key == KEY_ENTER)
		open_callers(browser);
	else if (key == KEY_LEFT || key == KEY_BACKSPACE)
		go_back(browser);
}

static void take_letter(struct browser *browser, wint_t key)
{
	if (key == 'j' || key == 'k') {
		move_cursor(browser, key == 'k' ? -1 : 1);
	} else if (key == '\n') {
		open_callers(browser);
	} else if (key == KEY_ESCAPE) {
		go_back(browser);
	} else if (key == 'p' || key == ' ') {
		browser->is_paused ^= true;
	} else if (key == 's' || key == '/' || key == 'e') {
		browser->view.by_total ^= key == 's';
		browser->is_typing = key == '/';
		if (key == 'e' && browser->tables)
			browser->event = (browser->event + 1) % browser->tables->len;
		g_array_set_size(browser->opened, 0);
		start_over(browser, 0);
	}
}

bool browser_read_keys(struct browser *browser)
{
	wint_t key;
	int kind;

	while ((kind = get_wch(&key)) != ERR) {
		bool is_function = kind == KEY_CODE_YES;

		if (is_function && key == KEY_RESIZE)
			continue;
		if (!browser->is_typing && !is_function && key == 'q')
			return false;

		if (browser->is_typing)
			type_key(browser, key, is_function);
		else if (is_function)
			take_function_key(browser, key);
		else
			take_letter(browser, key);
	}
	return true;
}

static void draw_line(int y, const char *text, attr_t look)
{
	size_t used;

	if (mvaddnstr(y, 0, text, (int)text_fit(text, COLS, &used)) != ERR || used)
		mvchgat(y, 0, -1, look, 0, NULL);
}

static char *describe_view(const struct browser *browser)
{
	const char *paused = browser->is_paused ? "[paused] " : "";

	if (last_opened(browser))
		return g_strdup_printf("%s%s of %s", paused,
				       browser->rows->len ? "Callers" : "No callers",
				       last_opened(browser)->name);
	return g_strdup_printf("%sSorted by %s%s%s%s", paused,
			       browser->view.by_total ? "total" : "self",
			       browser->filter->len || browser->is_typing ? "; filter: " : "",
			       browser->filter->str, browser->is_typing ? "_" : "");
}

static const char *describe_keys(const struct browser *browser)
{
	if (browser->is_typing)
		return "Type a part of a name   Enter keep   Esc clear";
	if (browser->tables && browser->tables->len > 1)
		return "Enter callers  Esc back  s sort  / filter  p pause  e next event  q quit";
	return "Enter callers   Esc back   s sort   / filter   p pause   q quit";
}

void browser_draw(struct browser *browser, const char *notice)
{
	const struct top_table *table =
		browser->tables ? browser->tables->pdata[browser->event] : NULL;
	int room = MAX(page_size(browser) - (notice && page_size(browser) + LINES_ABOVE +
					     LINES_BELOW == LINES), 1);
	g_autofree char *title = describe_view(browser);
	g_autoptr(GPtrArray) lines = NULL;

	browser->first = CLAMP(browser->first, browser->cursor - room + 1, browser->cursor);
	lines = table_format(&browser->view, row_at(browser, browser->first),
			     MIN(room, (int)browser->rows->len - browser->first));

	erase();
	draw_line(0, table ? table->status : "Waiting for the first samples", A_BOLD);
	draw_line(1, title, A_NORMAL);
	for (int i = 0; i < (int)lines->len; i++)
		draw_line(LINES_ABOVE - 1 + i, lines->pdata[i],
			  !i ? A_UNDERLINE :
			  browser->first + i - 1 == browser->cursor ? A_REVERSE : A_NORMAL);
	if (notice && move(LINES - 2, 0) != ERR && clrtoeol() != ERR)
		draw_line(LINES - 2, notice, A_BOLD);
	if (move(LINES - 1, 0) != ERR && clrtoeol() != ERR)
		draw_line(LINES - 1, describe_keys(browser), A_DIM);
	refresh();
}
