/* SPDX-License-Identifier: GPL-2.0 */
/* What the loads share. Each keeps every CPU busy, so a recorder's work comes out of its time. */
#ifndef LOAD_H
#define LOAD_H

#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "must.h"

/* In the offset of each lseek, above a step's number. samples.py looks for it. */
#define TAG		0x7e57ab1e5eed0000

#define NS_PER_S	1000000000LL

/*
 * Keeps a recorder's start-up out of the load. After a real-time one, the scheduler
 * may favour the load for up to a second, and the recorder would lose samples.
 */
#define SETTLE_US	1500000

static inline long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline void set_policy(int policy, int priority)
{
	const struct sched_param param = { .sched_priority = priority };

	must(!sched_setscheduler(0, policy, &param), "sched_setscheduler");
}

struct load {
	void (*run)(void);
	cpu_set_t cpu;
};

static inline void *run_load(void *arg)
{
	const struct load *load = arg;

	/* Or a DWARF sample would find less than 8 KiB of stack to copy. */
	long stack[1024];

	for (int i = 0; i < 1024; i++)
		stack[i] = i % 4 ? (long)&stack[i] : random();
	asm volatile("" : : "r"(stack) : "memory");
	must(!sched_setaffinity(0, sizeof(load->cpu), &load->cpu), "sched_setaffinity");
	usleep(SETTLE_US);
	load->run();
	return NULL;
}

/* Returns the number of CPUs. */
static inline int on_each_cpu(void (*run)(void))
{
	static struct load loads[CPU_SETSIZE];
	pthread_t threads[CPU_SETSIZE];
	cpu_set_t allowed;
	int count = 0;

	/* A real-time recorder hands its policy down. */
	set_policy(SCHED_OTHER, 0);
	must(!sched_getaffinity(0, sizeof(allowed), &allowed), "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		loads[count].run = run;
		CPU_SET(cpu, &loads[count].cpu);
		threads[count] = start_thread(run_load, &loads[count]);
		count++;
	}
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return count;
}

#endif
