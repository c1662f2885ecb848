// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: swarm OLD NEW
 * Makes threads without a pause. Thread N is named "tN", and makes events 0, 1
 * and 2 of stream N. The first OLD, and some of the rest, wait for SIGUSR1
 * to do so. After that signal come NEW more threads, and the end. Each thread
 * that makes its events after the signal prints its number, and calls getppid().
 */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "must.h"
#include "numbered.h"

#define EVENTS		3
#define MOST_WAITING	8000
#define AT_ONCE		4

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool signalled;

static void take_name(long number)
{
	char name[16];

	snprintf(name, sizeof(name), "t%d", (int)number);
	prctl(PR_SET_NAME, name);
}

static void *emit(void *number)
{
	bool expected = signalled;

	for (int i = 0; i < EVENTS; i++)
		emit_numbered((long)number, i);
	if (expected) {
		syscall(SYS_getppid);
		printf("%ld\n", (long)number);
	}
	return NULL;
}

static void *hasty(void *number)
{
	take_name((long)number);
	return emit(number);
}

static void *patient(void *number)
{
	take_name((long)number);
	pthread_rwlock_rdlock(&gate);
	return emit(number);
}

static void on_signal(int number)
{
	signalled = number;
}

int main(int argc, char **argv)
{
	static pthread_t waiting[MOST_WAITING];
	long next = 0, nr_waiting = 0, left;

	if (argc != 3 || atol(argv[1]) > MOST_WAITING)
		errx(2, "usage: swarm OLD NEW");
	signal(SIGUSR1, on_signal);
	pthread_rwlock_wrlock(&gate);
	while (next < atol(argv[1]))
		waiting[nr_waiting++] = start_thread(patient, (void *)next++);
	announce("ready");

	for (left = atol(argv[2]); left > 0; left -= signalled ? AT_ONCE : 0) {
		pthread_t batch[AT_ONCE];

		if (next % 40 < AT_ONCE && nr_waiting < MOST_WAITING)
			waiting[nr_waiting++] = start_thread(patient, (void *)next++);
		for (int i = 0; i < AT_ONCE; i++)
			batch[i] = start_thread(hasty, (void *)next++);
		for (int i = 0; i < AT_ONCE; i++)
			pthread_join(batch[i], NULL);
	}

	pthread_rwlock_unlock(&gate);
	while (nr_waiting)
		pthread_join(waiting[--nr_waiting], NULL);
	return 0;
}
