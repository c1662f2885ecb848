// SPDX-License-Identifier: GPL-2.0
/*
 * The core of the module and the mini recorder, from the greeting to the end of a
 * session. It runs on the simulator, which checks all that the core asks of it.
 *
 * Input: a script, as tests/simulator/simulator.h describes it.
 */
#include "../simulator/simulator.h"
#include "lib/text.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static struct perfnet_reader script;

bool sim_read_script(void *to, size_t len)
{
	return perfnet_get(&script, to, len);
}

void sim_report(u64 now_ms, u32 connection, const struct perfnet_buffer *sent)
{
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 key[PERFNET_KEY_SIZE];

	/* The same bytes also stand for a key file. */
	perfnet_parse_key((const char *)data, size, key);

	script = (struct perfnet_reader) { .next = data, .left = size };
	sim_run();
	return 0;
}
