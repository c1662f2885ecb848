/* SPDX-License-Identifier: GPL-2.0 */
/* An unwind table while it is being made. */
#ifndef PERFNET_UNWIND_ROWS_H
#define PERFNET_UNWIND_ROWS_H

#include "lib/stepper.h"
#include "util/io.h"

struct rows {
	enum perfnet_abi_number abi;
	u64 bias;		/* an address less its offset in the file, in the present section */

	/* The rest is private. */
	GArray *starts, *numbers;
	GByteArray *rules;
	GHashTable *by_rule;
};

void rows_init(struct rows *rows, enum perfnet_abi_number abi);

/* @rule holds from @address on, in place of any rows that start there or later. */
void rows_add(struct rows *rows, u64 address, struct perfnet_unwind_rule rule);

/* Each distinct rule has a number. 0 and UINT16_MAX stand for UNKNOWN. */
u16 rows_number(struct rows *rows, const struct perfnet_unwind_rule *rule);
struct perfnet_unwind_rule rows_rule(const struct rows *rows, u16 number);

/* Clears @rows, and returns the table. */
GBytes *rows_finish(struct rows *rows);

static inline int rows_word(const struct rows *rows)
{
	return perfnet_abis[rows->abi].word;
}

/* The alignment of an instruction. */
static inline u64 rows_quantum(const struct rows *rows)
{
	return rows->abi == PERFNET_ABI_ARM64 ? 4 : perfnet_abis[rows->abi].link ? 2 : 1;
}

static inline struct perfnet_unwind_rule rule_of_kind(enum perfnet_rule_kind kind)
{
	return (struct perfnet_unwind_rule) { .kind = kind };
}

/* For code that has moved sp by @pushed bytes since it was called, and has saved no register. */
struct perfnet_unwind_rule rule_of_leaf(const struct rows *rows, int pushed);

#endif
