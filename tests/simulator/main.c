// SPDX-License-Identifier: GPL-2.0
/* The simulator for the tests: the script comes on stdin, and each report goes to stdout. */
#include "simulator.h"

bool sim_read_script(void *to, size_t len)
{
	return fread(to, 1, len, stdin) == len;
}

void sim_report(u64 now_ms, u32 connection, const struct perfnet_buffer *sent)
{
	const u64 header[] = { now_ms, connection, sent->len };

	fwrite(header, 1, sizeof(header), stdout);
	if (sent->len)
		fwrite(sent->data, 1, sent->len, stdout);
	fflush(stdout);
}

int main(void)
{
	sim_run();
	return 0;
}
