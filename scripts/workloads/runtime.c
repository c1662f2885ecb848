// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: runtime STEP...
 * A JIT for x86-64 that does as it is told. Its functions lie in numbered slots, at one address
 * in every process.
 *   at=SLOT    the slot for the steps that follow
 *   run=MS     burns that much CPU time there
 *   as=NAME    names the thread
 *   map=NAME   names the slot in /tmp/perf-PID.map;   unlink  deletes that file
 *   dump       begins /tmp/jit-PID.dump;              unmap   drops its marker
 *   load=NAME  names the slot in the dump, which like node's stays empty until the end
 *   move=SLOT  moves the last loaded function there;  flush   writes the dump now
 *   empty      truncates the map;                     micro   the dump's times are microseconds
 *   exec       a new image takes the steps that follow
 *   protect    makes the kernel report the memory anew
 *   fork       a child takes the steps that follow
 *   shift=S    children get a CLOCK_MONOTONIC that is so many seconds ahead
 *   wait       says "ready", and waits for SIGUSR1
 */
#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "must.h"

#define SLOT_SIZE	64
#define MEMORY_AT	((void *)0x10000000)
#define ALL_ACCESS	(PROT_READ | PROT_WRITE | PROT_EXEC)

/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

static char *memory, *slot, *loaded;
static uint64_t nr_loads, time_unit = 1;
static void *marker;
static FILE *dump;
static sigset_t go_on;

static const char *own_path(const char *format)
{
	static char path[32];

	snprintf(path, sizeof(path), format, getpid());
	return path;
}

static void put_record(uint32_t type, const uint64_t *words, size_t size, size_t more)
{
	struct timespec now;
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
	} start = { type, sizeof(start) + size + more, 0, getpid(), getpid() };

	clock_gettime(CLOCK_MONOTONIC, &now);
	start.time = (now.tv_sec * 1000000000ULL + now.tv_nsec) / time_unit;
	fwrite(&start, sizeof(start), 1, dump);
	fwrite(words, size, 1, dump);
}

static void begin_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid() };

	dump = fopen(own_path("/tmp/jit-%d.dump"), "w+");
	must(dump, "the dump");
	fwrite(header, sizeof(header), 1, dump);
	marker = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

static void load(const char *name)
{
	const uint64_t words[] = { (uintptr_t)slot, (uintptr_t)slot, sizeof(loop), ++nr_loads };

	put_record(0, words, sizeof(words), strlen(name) + 1 + sizeof(loop));
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
	loaded = slot;
}

static void move(char *to)
{
	const uint64_t words[] = {
		(uintptr_t)to, (uintptr_t)loaded, (uintptr_t)to, sizeof(loop), nr_loads,
	};

	put_record(1, words, sizeof(words), 0);
	loaded = to;
}

static void add_to_map(const char *name)
{
	FILE *map = fopen(own_path("/tmp/perf-%d.map"), "a");

	must(map, "the map");
	fprintf(map, "%lx %zx %s\n", (unsigned long)slot, sizeof(loop), name);
	fclose(map);
}

static void run(long ms)
{
	for (long end = cpu_time_ms() + ms; cpu_time_ms() < end;)
		((void (*)(long))slot)(1000000);
}

static void hand_over(void)
{
	if (fork()) {
		wait(NULL);
		exit(0);
	}
}

static void shift_time(const char *seconds)
{
	FILE *offsets = unshare(CLONE_NEWTIME) ? NULL : fopen("/proc/self/timens_offsets", "w");

	must(offsets, "a time namespace");
	fprintf(offsets, "monotonic %s 0\n", seconds);
	must(!fclose(offsets), "its offset");
}

static void wait_for_signal(void)
{
	announce("ready");
	sigwaitinfo(&go_on, NULL);
}

static void take_step(const char *step, const char *value)
{
	if (!strcmp(step, "at"))
		slot = memory + SLOT_SIZE * atol(value);
	else if (!strcmp(step, "run"))
		run(atol(value));
	else if (!strcmp(step, "as"))
		prctl(PR_SET_NAME, value);
	else if (!strcmp(step, "map"))
		add_to_map(value);
	else if (!strcmp(step, "unlink"))
		unlink(own_path("/tmp/perf-%d.map"));
	else if (!strcmp(step, "empty"))
		must(!truncate(own_path("/tmp/perf-%d.map"), 0), step);
	else if (!strcmp(step, "micro"))
		time_unit = 1000;
	else if (!strcmp(step, "dump"))
		begin_dump();
	else if (!strcmp(step, "unmap"))
		munmap(marker, 1);
	else if (!strcmp(step, "load"))
		load(value);
	else if (!strcmp(step, "move"))
		move(memory + SLOT_SIZE * atol(value));
	else if (!strcmp(step, "flush"))
		fflush(dump);
	else if (!strcmp(step, "protect"))
		must(!mprotect(memory, 1, PROT_READ) && !mprotect(memory, 1, ALL_ACCESS), step);
	else if (!strcmp(step, "fork"))
		hand_over();
	else if (!strcmp(step, "shift"))
		shift_time(value);
	else if (!strcmp(step, "wait"))
		wait_for_signal();
	else
		errx(2, "no such step: %s", step);
}

int main(int argc, char **argv)
{
	memory = mmap(MEMORY_AT, getpagesize(), ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(memory != MAP_FAILED, "mmap");
	for (slot = memory; slot < memory + getpagesize(); slot += SLOT_SIZE)
		memcpy(slot, loop, sizeof(loop));

	sigaddset(&go_on, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go_on, NULL);
	slot = memory;
	for (int i = 1; i < argc; i++) {
		const char *step = strsep(&argv[i], "=");

		if (!strcmp(step, "exec")) {
			fflush(NULL);
			argv[i] = argv[0];
			must(!execv("/proc/self/exe", argv + i), step);
		}
		take_step(step, argv[i] ?: "");
	}
	return 0;
}
