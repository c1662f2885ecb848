// SPDX-License-Identifier: GPL-2.0
/*
 * The builder of unwind tables, to which any user of the target can hand a file by running it.
 *
 * Input: the file. It also serves as its own debug file.
 */
#include <sys/mman.h>

#include "fuzz.h"
#include "lib/unwind_table.h"
#include "unwind/build.h"

static void check_table(GBytes *bytes)
{
	const struct perfnet_unwind_table *table = g_bytes_get_data(bytes, NULL);
	const struct perfnet_unwind_rule *rules = (const void *)(table + 1);
	const u32 *starts = (const void *)(rules + table->nr_rules);
	const u16 *numbers = (const void *)(starts + table->nr_rows);

	require(perfnet_table_is_whole(table, g_bytes_get_size(bytes)));
	for (u32 i = 0; i < table->nr_rows; i++)
		require(numbers[i] < table->nr_rules && (!i || starts[i - 1] < starts[i]));

	/* No rule may hold beyond the code. */
	require(perfnet_table_rule(table, UINT32_MAX)->kind == PERFNET_RULE_UNKNOWN);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	auto_fd fd = memfd_create("program", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(GBytes) bytes = NULL;
	const gint give_up = false;

	require(write_all(fd, data, size));
	bytes = table_build(path, table_needs_debug_file(path) ? path : NULL, &give_up);
	check_table(bytes);
	return 0;
}
