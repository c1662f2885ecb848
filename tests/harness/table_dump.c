// SPDX-License-Identifier: GPL-2.0
/* Usage: table_dump FILE [DEBUG-FILE]. Writes the file's unwind table to stdout. */
#include <unistd.h>

#include "unwind/build.h"

int main(int argc, char **argv)
{
	const gint give_up = false;
	g_autoptr(GBytes) table = argc > 1 ? table_build(argv[1], argv[2], &give_up) : NULL;

	return !table || !write_all(STDOUT_FILENO, g_bytes_get_data(table, NULL),
				    g_bytes_get_size(table));
}
