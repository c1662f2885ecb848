// SPDX-License-Identifier: GPL-2.0
#include "unwind/go.h"

#define LARGEST_FRAME	(1 << 30)

static u32 get_varint(struct perfnet_reader *in)
{
	u32 value = 0;
	u8 byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		perfnet_get(in, &byte, sizeof(byte));
		value |= (u32)(byte & 0x7f) << shift;
	}
	return value;
}

/* These leave a goroutine for good, so that the scheduler's stack begins with them. */
static bool is_outermost(const struct go_function *function)
{
	static const char *const names[] = {
		"runtime.mcall", "runtime.morestack", "runtime.clone", NULL,
	};

	return function->flags & GO_TOP_FRAME || g_strv_contains(names, function->name);
}

static struct perfnet_unwind_rule rule_of(const struct rows *rows,
					  const struct go_function *function, u32 size)
{
	struct perfnet_unwind_rule rule = rule_of_kind(PERFNET_RULE_UNKNOWN);
	bool has_fp = rows->abi == PERFNET_ABI_X86_64 || rows->abi == PERFNET_ABI_ARM64;
	int word = rows_word(rows);

	/* A signal handler fakes a call of the second, so its caller's address is in no call. */
	if (size > LARGEST_FRAME || !strcmp(function->name, "runtime.asyncPreempt"))
		return rule;
	if (function->flags & GO_WRITES_SP) {
		if (size && has_fp) {
			rule.kind = PERFNET_RULE_FRAME;
			rule.flags = PERFNET_RULE_NEW_STACK;
		}
		return rule;
	}

	rule = rule_of_leaf(rows, (int)size);
	if (size && perfnet_abis[rows->abi].link) {
		rule.kind = PERFNET_RULE_BY_SP;
		rule.flags = 0;
		rule.ra = -rule.cfa;
	}

	/* Go keeps no other register. Only a change of stacks, which loses them, leads to C. */
	if (size && has_fp)
		rule.kept[0] = rule.ra - word;
	return rule;
}

/* The table has pairs: a change of the size in zigzag form, and for how long that holds. */
void go_add(struct rows *rows, const struct go_function *function, u64 limit)
{
	struct perfnet_reader in = function->pcsp;
	u64 at = function->start;
	u32 size = -1;

	if (is_outermost(function)) {
		rows_add(rows, at, rule_of_kind(PERFNET_RULE_OUTERMOST));
		return;
	}

	rows_add(rows, at, rule_of_kind(PERFNET_RULE_UNKNOWN));
	while (at < limit) {
		u32 change = get_varint(&in);
		u64 length = change ? (u64)get_varint(&in) * function->quantum : 0;

		if (!length)
			break;
		size += change & 1 ? ~(change >> 1) : change >> 1;
		rows_add(rows, at, rule_of(rows, function, size));
		at += length;
	}
}
