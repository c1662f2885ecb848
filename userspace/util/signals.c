// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

#include "util/signals.h"

#define SECONDS_TO_END	3

static sig_atomic_t stop_count, last_stop, usr2_seen, seconds_insisted;
static sig_atomic_t limit = 1;

static void on_stop(int number)
{
	bool insisted = signals_insist();

	if (__atomic_load_n(&seconds_insisted, __ATOMIC_RELAXED) >= SECONDS_TO_END) {
		signal(number, SIG_DFL);
		raise(number);
	}
	__atomic_store_n(&last_stop, number, __ATOMIC_RELAXED);
	__atomic_add_fetch(&stop_count, 1, __ATOMIC_RELAXED);
	if (!insisted && signals_insist())
		alarm(1);
}

static void signal_handler(int number)
{
	if (number == SIGUSR2) {
		__atomic_store_n(&usr2_seen, 1, __ATOMIC_RELAXED);
	} else if (number != SIGALRM) {
		on_stop(number);
	} else if (signals_insist()) {
		__atomic_add_fetch(&seconds_insisted, 1, __ATOMIC_RELAXED);
		alarm(1);
	}
}

/* Without SA_RESTART a signal ends a poll. Every poll is short, in case one came just before. */
void signals_init(void)
{
	const struct sigaction action = { .sa_handler = signal_handler };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	sigaction(SIGALRM, &action, NULL);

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

int signals_set_limit(int count)
{
	return __atomic_exchange_n(&limit, count, __ATOMIC_RELAXED);
}

bool signals_at_limit(void)
{
	return signals_count() >= __atomic_load_n(&limit, __ATOMIC_RELAXED);
}

bool signals_insist(void)
{
	return signals_count() > 1 && signals_at_limit();
}
