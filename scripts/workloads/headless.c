// SPDX-License-Identifier: GPL-2.0
/* A process whose leader is a zombie, and so has no maps, while a thread works on. */
#include "burn.h"
#include "must.h"

DEFINE_BURNER(headless_loop)

static pthread_t leader;

static void *work(void *arg)
{
	pthread_join(leader, NULL);
	announce("ready");
	for (;;)
		headless_loop();
	return arg;
}

int main(void)
{
	leader = pthread_self();
	start_thread(work, NULL);
	pthread_exit(NULL);
}
