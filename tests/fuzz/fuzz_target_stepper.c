// SPDX-License-Identifier: GPL-2.0
/*
 * The stepper and the reader of tables, which the module runs on what the network and any process
 * give it. The stack is a dump, so this also covers the host's reader of those.
 *
 * Input: a 16-bit length, a table of that length, and then a struct perfnet_dump with all that
 * follows it. The table serves for every address, by its low 16 bits.
 */
#include "fuzz.h"
#include "lib/unwind_table.h"
#include "unwind/dump.h"

/* A signal frame takes the most: its ip, its sp and each register. */
#define MOST_PEEKS	(2 + PERFNET_NR_REGS)

static unsigned int peeks;

static int count_peek(const struct perfnet_stepper *stepper, u64 address, u64 *value)
{
	require(++peeks <= MOST_PEEKS);
	return dump_peek(stepper, address, value);
}

static void walk(const struct perfnet_unwind_table *table, size_t size, struct dump *dump)
{
	int end = 0;

	for (int depth = 0; !end && depth < PERFNET_UNWIND_MAX_DEPTH; depth++) {
		u16 offset = dump->stepper.at.ip;
		const struct perfnet_unwind_rule *rule = perfnet_table_rule(table, offset);
		size_t at = (uintptr_t)rule - (uintptr_t)table;

		require(at + sizeof(*rule) <= size || rule->kind == PERFNET_RULE_UNKNOWN);
		peeks = 0;
		end = perfnet_stepper_step(&dump->stepper, rule, count_peek);
		require(end >= 0 && end < PERFNET_NR_ENDS && end != PERFNET_END_NO_USER);
	}
	peeks = 0;
	perfnet_stepper_settle(&dump->stepper, count_peek);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct perfnet_reader in = { .next = data, .left = size };
	size_t len = next_byte(&in);
	g_autofree struct perfnet_unwind_table *table = NULL;
	struct dump dump = {};

	len |= next_byte(&in) << 8;
	table = g_malloc(len);
	if (len && perfnet_get(&in, table, len) && perfnet_table_is_whole(table, len) &&
	    !dump_from_module(&dump, &in))
		walk(table, len, &dump);
	return 0;
}
