// SPDX-License-Identifier: GPL-2.0
#include "lib/unwind_table.h"
#include "unwind/rows.h"

static guint rule_hash(const void *key)
{
	const struct perfnet_unwind_rule *rule = key;

	return (((guint)rule->cfa * 31 + rule->ra) * 31 + rule->kept[0]) * 31 + rule->kept[1] +
	       rule->load;
}

static gboolean rule_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct perfnet_unwind_rule));
}

/* The first rule is UNKNOWN, and stands in for any that the table has no room for. */
u16 rows_number(struct rows *rows, const struct perfnet_unwind_rule *rule)
{
	guint count = g_hash_table_size(rows->by_rule);
	void *number;

	if (g_hash_table_lookup_extended(rows->by_rule, rule, NULL, &number))
		return GPOINTER_TO_UINT(number);
	if (count == PERFNET_UNWIND_MAX_RULES - 1)
		return 0;

	g_hash_table_insert(rows->by_rule, g_memdup2(rule, sizeof(*rule)), GUINT_TO_POINTER(count));
	append(rows->rules, rule, sizeof(*rule));
	return count;
}

struct perfnet_unwind_rule rows_rule(const struct rows *rows, u16 number)
{
	if (number >= g_hash_table_size(rows->by_rule))
		return rule_of_kind(PERFNET_RULE_UNKNOWN);
	return ((const struct perfnet_unwind_rule *)rows->rules->data)[number];
}

void rows_init(struct rows *rows, enum perfnet_abi_number abi)
{
	const struct perfnet_unwind_rule unknown = {};

	*rows = (struct rows) {
		.abi = abi,
		.starts = g_array_new(false, false, sizeof(u32)),
		.numbers = g_array_new(false, false, sizeof(u16)),
		.rules = g_byte_array_new(),
		.by_rule = g_hash_table_new_full(rule_hash, rule_equal, g_free, NULL),
	};
	rows_number(rows, &unknown);
}

void rows_add(struct rows *rows, u64 address, struct perfnet_unwind_rule rule)
{
	u32 start = MIN(address - rows->bias, UINT32_MAX);
	guint count = rows->starts->len;
	u16 number;

	while (count && g_array_index(rows->starts, u32, count - 1) >= start)
		count--;
	g_array_set_size(rows->starts, count);
	g_array_set_size(rows->numbers, count);

	/* The last row that fits must not lend its rule to the code after it. */
	number = count < PERFNET_UNWIND_MAX_ROWS - 1 ? rows_number(rows, &rule) : 0;
	if (number != (count ? g_array_index(rows->numbers, u16, count - 1) : 0)) {
		g_array_append_val(rows->starts, start);
		g_array_append_val(rows->numbers, number);
	}
}

GBytes *rows_finish(struct rows *rows)
{
	const struct perfnet_unwind_table header = {
		g_hash_table_size(rows->by_rule), rows->starts->len,
	};
	GByteArray *table = g_byte_array_prepend(rows->rules, (const u8 *)&header, sizeof(header));

	append(table, rows->starts->data, header.nr_rows * sizeof(u32));
	append(table, rows->numbers->data, header.nr_rows * sizeof(u16));
	g_array_unref(rows->starts);
	g_array_unref(rows->numbers);
	g_hash_table_unref(rows->by_rule);
	return g_byte_array_free_to_bytes(table);
}

struct perfnet_unwind_rule rule_of_leaf(const struct rows *rows, int pushed)
{
	const struct perfnet_abi *abi = &perfnet_abis[rows->abi];
	struct perfnet_unwind_rule rule = {
		.kind = PERFNET_RULE_BY_SP,
		.reg = abi->sp,
		.cfa = pushed + abi->word,
		.ra = -abi->word,
		.kept = { PERFNET_KEPT_SAME, PERFNET_KEPT_SAME },
	};

	if (abi->link) {
		rule.kind = PERFNET_RULE_BY_REG;
		rule.flags = PERFNET_RULE_RA_IN_REG;
		rule.cfa = pushed;
		rule.ra = abi->link;
	}
	return rule;
}
