/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The unwind tables of a recording's files. A table may take a long fetch and a long build, so
 * that work is done in short steps, between which the recording goes on as usual.
 */
#ifndef PERFNET_UNWIND_TABLES_H
#define PERFNET_UNWIND_TABLES_H

#include "symbols/files.h"

struct table {
	struct perfnet_build_id id;
	bool is_pending;
	bool had_handle;	/* the target held the file at the last try */
	GBytes *bytes;		/* NULL if the file could not be had */
};

struct tables *tables_new(struct files *files);
void tables_free(struct tables *tables);

/* Never NULL, and valid until tables_free(). If there is no table yet, it is queued. */
const struct table *tables_get(struct tables *tables, struct file *file);

/* Whether any table is pending. */
bool tables_are_busy(const struct tables *tables);

/* Works on the next table for a moment. That goes on when the link has failed. */
void tables_step(struct tables *tables, unsigned int output);

#endif
