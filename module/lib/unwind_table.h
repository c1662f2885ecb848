/* SPDX-License-Identifier: GPL-2.0 */
/* Reads an unwind table. Only its size needs a check: any rows and rules are safe to use. */
#ifndef PERFNET_LIB_UNWIND_TABLE_H
#define PERFNET_LIB_UNWIND_TABLE_H

#include "lib/env.h"

#include <perfnet/unwind.h>

#define PERFNET_TABLE_SIZE(rules, rows) \
	(sizeof(struct perfnet_unwind_table) + (u64)(rules) * sizeof(struct perfnet_unwind_rule) + \
	 (u64)(rows) * (sizeof(u32) + sizeof(u16)))

#define PERFNET_LARGEST_TABLE \
	PERFNET_TABLE_SIZE(PERFNET_UNWIND_MAX_RULES, PERFNET_UNWIND_MAX_ROWS)

static inline bool perfnet_table_is_whole(const struct perfnet_unwind_table *table, u64 size)
{
	return size >= sizeof(*table) && size <= PERFNET_LARGEST_TABLE &&
	       size == PERFNET_TABLE_SIZE(table->nr_rules, table->nr_rows);
}

/* Never NULL. The rule lasts as long as the table. */
static inline const struct perfnet_unwind_rule *
perfnet_table_rule(const struct perfnet_unwind_table *table, u64 offset)
{
	static const struct perfnet_unwind_rule unknown;
	const struct perfnet_unwind_rule *rules = (const void *)(table + 1);
	const u32 *starts = (const void *)(rules + table->nr_rules);
	const u16 *numbers = (const void *)(starts + table->nr_rows);
	const u32 *row = starts;
	size_t count = table->nr_rows;

	if (!count || *row > offset)
		return &unknown;

	/* This form of the search needs no branch but the loop's. */
	while (count > 1) {
		size_t half = count / 2;

		row = row[half] <= offset ? row + half : row;
		count -= half;
	}
	return numbers[row - starts] < table->nr_rules ? &rules[numbers[row - starts]] : &unknown;
}

/* A table with one rule for all of its file. */
struct perfnet_uniform_table {
	struct perfnet_unwind_table table;
	struct perfnet_unwind_rule rule;
	u32 start;
	u16 number;
};

#define PERFNET_UNIFORM_TABLE(name)	{ .table = { 1, 1 }, .rule.kind = PERFNET_RULE_##name }

#endif
