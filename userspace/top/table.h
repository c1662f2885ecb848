/* SPDX-License-Identifier: GPL-2.0 */
/* What top shows for one refresh. It shares nothing with the rest, so another thread may own it. */
#ifndef PERFNET_TOP_TABLE_H
#define PERFNET_TOP_TABLE_H

#include "options/options.h"
#include "util/io.h"

/* Shares are in percent of all samples. */
struct table_row {
	u64 id;				/* the same in every table, for as long as the row lasts */
	double self, total;
	u64 samples;
	const char *cells[NR_SORT_KEYS];	/* escaped; NULL for a column that is not shown */
};

struct table_call {
	u64 callee, caller;
	double share;
};

struct top_table {
	char *status;
	GArray *rows, *calls;
	GStringChunk *texts;
};

/* Which rows of a table are shown, and in what order. */
struct table_view {
	const struct options *options;
	bool by_total;
	const char *filter;	/* may be empty */
	u64 callee;		/* if not 0, only this row's callers, by their share in it */
};

struct top_table *table_new(void);
void table_free(void *table);

/* Returns copies of the rows. For callers, ->self is the share that has come through each. */
GArray *table_select(const struct top_table *table, const struct table_view *view);

/* Returns a line with the headings, and one for each of @count rows. */
GPtrArray *table_format(const struct table_view *view, const struct table_row *rows, guint count);

/* The bytes of @text that fit into @columns of a terminal. *@used is set to what they take. */
size_t text_fit(const char *text, size_t columns, size_t *used);

#endif
