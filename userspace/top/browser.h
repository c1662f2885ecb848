/* SPDX-License-Identifier: GPL-2.0 */
/* Draws top's tables with ncurses, and moves about in them by keys. */
#ifndef PERFNET_TOP_BROWSER_H
#define PERFNET_TOP_BROWSER_H

#include "top/table.h"

struct browser {
	struct table_view view;
	GPtrArray *tables;	/* one for each event; NULL before the first */
	GArray *rows;		/* those that the view selects */
	guint event;
	int cursor, first;	/* the rows that are chosen, and at the top of the screen */
	u64 chosen;		/* the cursor stays on this row as shares change; or 0 */
	GArray *opened;		/* the way into the callers */
	GString *filter;
	bool is_typing, is_paused;
};

void browser_init(struct browser *browser, const struct options *options);
void browser_clear(struct browser *browser);

/* Takes over @tables. */
void browser_set_tables(struct browser *browser, GPtrArray *tables);

/* Acts on all keys that have been pressed. False if one of them says to quit. */
bool browser_read_keys(struct browser *browser);

/* @notice may be NULL. */
void browser_draw(struct browser *browser, const char *notice);

#endif
