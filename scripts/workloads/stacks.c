// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: stacks SHAPE [MILLISECONDS [ARGUMENT...]]
 * Spends CPU time under a stack that unwinders get wrong. It has no frame pointers.
 *
 * steps	a child makes calls of every kind, and gets a SIGTRAP at each instruction
 * deep		under DEPTH frames, which take more than any dump has
 * handler	in a signal's handler, on a stack of its own
 * returns	returns from a signal's handler, once
 * clocks	in the vDSO
 * absent	under a frame whose page is not mapped
 * astray	for ever, with the stack pointer in the argument and the lowest pages mapped
 * swap		in each of the libraries that the arguments name, which take one another's place
 * churn	in two threads, while a third maps and unmaps code without pause
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "must.h"

#define DEPTH		1500
#define STACK_SIZE	(1 << 20)

/* After a call, this keeps it from being a jump. It also keeps a variable in its frame. */
#define KEEP(pointer)	({ asm volatile("" : : "r"(pointer) : "memory"); })

static long end_ms;
static char **arguments;

DEFINE_BURNER(burn)

static NOT_INLINED void burn_to_the_end(void)
{
	while (cpu_time_ms() < end_ms)
		burn();
	KEEP(NULL);
}

static NOT_INLINED long leaf(long number)
{
	KEEP(number);
	return number * 3;
}

static NOT_INLINED long saves_registers(long a, long b, long c, long d)
{
	return leaf(a) * leaf(b) + leaf(c) * leaf(d) + a * b + c * d;
}

static NOT_INLINED long aligns_its_stack(long size)
{
	char aligned[64] __attribute((aligned(64))), *grown = alloca(size);

	KEEP(aligned);
	KEEP(grown);
	return saves_registers(size, size + 1, size + 2, size + 3) + 1;
}

static NOT_INLINED void on_step_signal(int number)
{
	KEEP(leaf(number));
}

/* The first call through the PLT also runs the dynamic linker. */
static NOT_INLINED void make_calls(void)
{
	struct timespec now;

	KEEP(aligns_its_stack(getppid() % 64));
	/* The vDSO reads other clocks again after each tick, so single steps might never end. */
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	kill(getpid(), SIGUSR1);
	KEEP(NULL);
}

static NOT_INLINED void steps(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		signal(SIGUSR1, on_step_signal);
		must(!ptrace(PTRACE_TRACEME, 0, NULL, NULL), "ptrace");
		kill(getpid(), SIGSTOP);
		make_calls();
		_exit(0);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status))
		ptrace(PTRACE_SINGLESTEP, child, NULL, WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0L);
	must(!status, "the child");
}

/* NOLINTNEXTLINE(misc-no-recursion): a deep stack is the point */
static NOT_INLINED void descend(int depth)
{
	char filler[128];

	if (depth > 1)
		descend(depth - 1);
	else
		burn_to_the_end();
	KEEP(filler);
}

static NOT_INLINED void deep(void)
{
	descend(DEPTH);
	KEEP(NULL);
}

static NOT_INLINED void on_signal(int number)
{
	burn_to_the_end();
	KEEP(number);
}

static NOT_INLINED void handler(void)
{
	static char own[STACK_SIZE];
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	const stack_t stack = { .ss_sp = own, .ss_size = sizeof(own) };

	must(!sigaltstack(&stack, NULL) && !sigaction(SIGUSR1, &action, NULL), "sigaction");
	raise(SIGUSR1);
	KEEP(NULL);
}

static NOT_INLINED void returns(void)
{
	signal(SIGUSR1, on_step_signal);
	raise(SIGUSR1);
	KEEP(NULL);
}

static NOT_INLINED void clocks(void)
{
	struct timespec now;

	while (cpu_time_ms() < end_ms) {
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	}
}

static NOT_INLINED void below_absent(char *above)
{
	long page = getpagesize();
	char *start = above - (unsigned long)above % page - page;

	must(!madvise(start, 3 * page, MADV_DONTNEED), "madvise");
	burn_to_the_end();
	KEEP(NULL);
}

/* On x86 its return address is at the top of its frame. Both ends are far from other frames. */
static NOT_INLINED void in_absent(void)
{
	char filler[STACK_SIZE / 8];

	below_absent(filler + sizeof(filler));
	KEEP(filler);
}

static void *above_absent(void *unused)
{
	char filler[STACK_SIZE / 8];

	in_absent();
	KEEP(filler);
	return unused;
}

/* Shared memory keeps its contents when its pages are unmapped, as swap does. */
static void absent(void)
{
	void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			   -1, 0);
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, stack, STACK_SIZE);
	must(!pthread_create(&thread, &attr, above_absent, NULL), "pthread_create");
	pthread_join(thread, NULL);
}

static void astray(void)
{
	unsigned long sp = strtoul(arguments[0], NULL, 0);
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE;
	long page = getpagesize();

	must(mmap((void *)page, 16 * page, PROT_READ, flags, -1, 0) != MAP_FAILED, "mmap");
#if defined(__x86_64__)
	asm volatile("mov %0, %%rsp\n0: jmp 0b" : : "r"(sp));
#elif defined(__aarch64__)
	asm volatile("mov sp, %0\n0: b 0b" : : "r"(sp));
#else
	errx(2, "sp cannot be set to %lx here", sp);
#endif
}

#ifndef STATIC
static NOT_INLINED void swap(void)
{
	for (int i = 0; cpu_time_ms() < end_ms; i = arguments[i + 1] ? i + 1 : 0) {
		void *library = dlopen(arguments[i], RTLD_NOW);
		void (*work)(void) = library ? dlsym(library, "work") : NULL;

		if (!work)
			errx(1, "%s", dlerror());
		printf("%p\n", work);
		for (long until = cpu_time_ms() + 150; cpu_time_ms() < until; )
			work();
		dlclose(library);
	}
}
#endif

static void *map_for_ever(void *unused)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	void *maps[64] = {};

	for (unsigned int i = 0; ; i = (i + 1) % 64) {
		if (maps[i])
			munmap(maps[i], 4096);
		maps[i] = mmap(NULL, 4096, PROT_READ | PROT_EXEC,
			       MAP_PRIVATE | (i % 2 ? MAP_ANONYMOUS : 0), i % 2 ? -1 : fd, 0);
		must(maps[i] != MAP_FAILED, "mmap");
	}
	return unused;
}

static void *burn_for_ever(void *unused)
{
	for (;;)
		burn();
	return unused;
}

static NOT_INLINED void churn(void)
{
	start_thread(map_for_ever, NULL);
	start_thread(burn_for_ever, NULL);
	burn_to_the_end();
	KEEP(NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "steps", steps }, { "deep", deep }, { "handler", handler }, { "absent", absent },
		{ "astray", astray }, { "churn", churn }, { "returns", returns },
		{ "clocks", clocks },
#ifndef STATIC
		{ "swap", swap },
#endif
	};

	end_ms = argc > 2 ? atol(argv[2]) : 0;
	arguments = argv + MIN(argc, 3);
	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			announce("ready");
			shapes[i].run();
			return 0;
		}
	}
	errx(2, "which shape?");
}
