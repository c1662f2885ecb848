// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: marks ACT [ARGUMENT...]
 * Writes markers through perf_printf.h. Each act is described at its function.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <perfnet/perf_printf.h>

#include "burn.h"
#include "must.h"

#define WRITERS		8
#define LONGEST_TAIL	200
#define PHASE_MS	200

DEFINE_BURNER(before_loop)
DEFINE_BURNER(after_loop)

static char **arguments;

static void burn(void (*loop)(void))
{
	for (long end = cpu_time_ms() + PHASE_MS; cpu_time_ms() < end;)
		loop();
}

static NOT_INLINED void say_halfway(void)
{
	must(!perf_printf("%s, %d%%", "halfway", 50), "perf_printf");
}

/* A marker between two functions' samples. */
static void between(void)
{
	burn(before_loop);
	say_halfway();
	burn(after_loop);
}

static void types(void)
{
	struct timespec now;

	perf_mark_text("plain text\n");
	clock_gettime(CLOCK_MONOTONIC, &now);
	perf_mark_clock(7, now.tv_sec * 1000000000ULL + now.tv_nsec);
	perf_mark_jit((void *)0x10000, 32, "Some::method()");
	perf_mark_private(5, "\x00\x01\xfe\xff", 4);
	perf_mark(99, "new", 3);
	perf_mark(PERFNET_MARKER_CLOCK, "cut", 3);
}

/* Runs generated x86-64 code under each of two names, at one address. */
static void jit(void)
{
	/* mov $1000000, %ecx; 1: dec %ecx; jnz 1b; ret */
	static const char loop[] = "\xb9\x40\x42\x0f\x00\xff\xc9\x75\xfc\xc3";
	void *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(code != MAP_FAILED, "mmap");
	memcpy(code, loop, sizeof(loop));
	for (int i = 0; i < 2; i++) {
		must(!perf_mark_jit(code, sizeof(loop), arguments[i]), "perf_mark_jit");
		burn(code);
	}
}

static void *write_many(void *arg)
{
	int writer = (int)(long)arg, count = atoi(arguments[0]) / WRITERS;
	char tail[LONGEST_TAIL];

	memset(tail, 'a' + writer, sizeof(tail));
	for (int i = 0; i < count; i++)
		must(!perf_printf("%d %d %.*s.", writer, i, i % LONGEST_TAIL, tail), "perf_printf");
	return NULL;
}

/* That many markers in all. Meanwhile the kept descriptor comes and goes under the writers. */
static void flood(void)
{
	pthread_t writers[WRITERS];

	for (long i = 0; i < WRITERS; i++)
		writers[i] = start_thread(write_many, (void *)i);
	for (int i = 0; i < WRITERS; i++) {
		while (pthread_tryjoin_np(writers[i], NULL)) {
			perf_mark_close();
			must(!perf_mark_open(), "perf_mark_open");
			usleep(5000);
		}
	}
}

/* That many of the largest. */
static void bulk(void)
{
	static char payload[PERFNET_MARKER_MAX];

	must(!perf_mark_open(), "perf_mark_open");
	for (int left = atoi(arguments[0]); left > 0; left--)
		must(!perf_mark_private(0, payload, sizeof(payload)), "perf_mark_private");
}

static void show(const char *what, int result)
{
	must(errno == EDOM, "errno was changed");
	printf("%s %s\n", what, result ? strerrorname_np(-result) : "OK");
}

static void show_ioctl(const char *what, int mode, unsigned long command, __u32 len, void *payload)
{
	const struct perfnet_marker marker = { PERFNET_MARKER_TEXT, len, (uintptr_t)payload };
	int fd = open(PERFNET_MARKER_DEVICE, mode);
	int result = fd < 0 || ioctl(fd, command, &marker) ? -errno : 0;

	errno = EDOM;
	show(what, result);
}

/* Prints what each call at or beyond a limit returns. */
static void limits(void)
{
	static char text[PERFNET_MARKER_MAX + 2];

	memset(text, 'x', PERFNET_MARKER_MAX + 1);
	show_ioctl("largest", O_WRONLY, PERFNET_IOC_MARK, PERFNET_MARKER_MAX, text);
	show_ioctl("oversized", O_WRONLY, PERFNET_IOC_MARK, PERFNET_MARKER_MAX + 1, text);
	show_ioctl("unmapped", O_WRONLY, PERFNET_IOC_MARK, 1, NULL);
	show_ioctl("read-only", O_RDONLY, PERFNET_IOC_MARK, 1, text);
	show_ioctl("other-ioctl", O_WRONLY, PERFNET_IOC_MARK + 1, 1, text);
	show("long-text", perf_mark_text(text));
	show("long-format", perf_printf("y%s", text));
	show("not-private", perf_mark_private(PERFNET_MARKER_PRIVATE, text, 1));

	memset(text, '\n', PERFNET_MARKER_MAX);
	text[PERFNET_MARKER_MAX - 1] = '\t';
	show("all-escapes", perf_mark(PERFNET_MARKER_TEXT, text, PERFNET_MARKER_MAX));
}

/* The first argument becomes the task's name, and the second a marker. */
static void as(void)
{
	prctl(PR_SET_NAME, arguments[0]);
	must(!perf_mark_text(arguments[1]), "perf_mark_text");
}

/* Keeps the device open, and on SIGUSR1 lets it go and lives on. */
static void keep(void)
{
	sigset_t wanted;
	int number;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	must(!perf_mark_open(), "perf_mark_open");
	announce("ready");

	sigwait(&wanted, &number);
	perf_mark_close();
	must(!perf_printf("after the close"), "perf_printf");
	announce("closed");
	pause();
}

/* A marker every 50 ms, with the module or without. */
static void tick(void)
{
	announce("ready");
	for (int i = 0;; i++) {
		perf_printf("beat %d", i);
		usleep(50000);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int nr_arguments;
		void (*run)(void);
	} acts[] = {
		{ "between", 0, between }, { "types", 0, types }, { "jit", 2, jit },
		{ "flood", 1, flood }, { "limits", 0, limits }, { "as", 2, as },
		{ "keep", 0, keep }, { "tick", 0, tick }, { "bulk", 1, bulk },
	};

	arguments = argv + 2;
	for (size_t i = 0; i < sizeof(acts) / sizeof(*acts); i++) {
		if (argc == 2 + acts[i].nr_arguments && !strcmp(argv[1], acts[i].name)) {
			acts[i].run();
			return 0;
		}
	}
	errx(2, "usage: marks ACT [ARGUMENT...]");
}
