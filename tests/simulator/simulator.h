/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A third system for the target's core, beside the module and the mini recorder.
 * It has one thread, a virtual clock, and a socket, rings and files in memory. It
 * aborts when the core breaks a rule, such as freeing ring bytes that it never sent.
 *
 * A script drives it. The next step is taken only when the session sleeps, so a
 * run depends on nothing but the script. tests/harness/core.py writes scripts.
 */
#ifndef PERFNET_SIMULATOR_H
#define PERFNET_SIMULATOR_H

#include <assert.h>

#include "core/os.h"

/* The core's header sets the parameters, and a simulation needs few of them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A script starts with a byte of these. */
#define SIM_KEYED	(1 << 0)	/* every HMAC is all zeros */
#define SIM_ALLOW_EXEC	(1 << 1)

/* Each step is one of these bytes and a 16-bit number N. */
enum sim_step {
	SIM_SEND,	/* the host sends the N bytes that follow */
	SIM_WAIT,	/* N ms pass */
	SIM_SAMPLE,	/* N / 4 samples are taken on CPU N % 4 */
	SIM_WINDOW,	/* the socket takes N more bytes, or with 0xffff any number */
	SIM_CUT,	/* the connection breaks, and calls fail for N ms */
	SIM_HOTPLUG,	/* CPU N goes offline, or comes back */
	SIM_MMAP,	/* a task maps code */
	SIM_UNLOAD,	/* as rmmod */
	SIM_NO_MEMORY,	/* the Nth allocation from now fails */
	SIM_LOAD,	/* other tasks use the CPU as enum sim_load N says */
	SIM_RATE,	/* the socket drains at N kbit/s, or with 0xffff at once */
	SIM_NR_STEPS
};

enum sim_load {
	SIM_IDLE,
	SIM_CROWD,	/* an ordinary task runs only at every 100th ms */
	SIM_HOG,	/* it runs in the last 50 ms of each second, and a real-time one never */
	SIM_NR_LOADS
};

#define SIM_CPUS	4

/* The program that runs the simulator defines these. Reading fails at the end of the script. */
bool sim_read_script(void *to, size_t len);

/* Before each step: what has reached the host since the last one, and over which connection. */
void sim_report(u64 now_ms, u32 connection, const struct perfnet_buffer *sent);

/* Runs a session that dials, until the script and then the session have ended. */
void sim_run(void);

/* Between the simulator's own files. */
extern u8 sim_settings;
void sim_perf_reset(void);
void sim_perf_sample(u32 cpu, u32 count);
void sim_perf_hotplug(u32 cpu);
void sim_perf_mmap(void);

#endif
