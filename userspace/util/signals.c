// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stddef.h>

#include "util/signals.h"

static sig_atomic_t stop_count, last_stop, usr2_seen;

static void signal_handler(int number)
{
	if (number == SIGUSR2) {
		__atomic_store_n(&usr2_seen, 1, __ATOMIC_RELAXED);
	} else {
		__atomic_store_n(&last_stop, number, __ATOMIC_RELAXED);
		__atomic_add_fetch(&stop_count, 1, __ATOMIC_RELAXED);
	}
}

/* Without SA_RESTART a signal ends a poll. Every poll is short, in case one came just before. */
void signals_init(void)
{
	const struct sigaction action = { .sa_handler = signal_handler };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);

	/* SIGHUP stays ignored under nohup. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int signals_count(void)
{
	return __atomic_load_n(&stop_count, __ATOMIC_RELAXED);
}

int signals_last(void)
{
	return __atomic_load_n(&last_stop, __ATOMIC_RELAXED);
}

bool signals_take_usr2(void)
{
	return __atomic_exchange_n(&usr2_seen, 0, __ATOMIC_RELAXED);
}
