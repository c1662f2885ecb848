// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: repeat N WORK lseek|ioctl|write|switch FILE RESULT
 * Makes that call on FILE N times on each CPU, with WORK turns of an empty loop
 * between calls. RESULT gets the number of calls, the nanoseconds that the
 * loops took, and how often they had to wait; stdout may belong to a recorder.
 * With "switch", two threads on each CPU make N context switches instead.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <perfnet/marker.h>

#include "load.h"

static const char text[] = "request 1234567 has been served";

static void (*call)(int fd);
static const char *path;
static long calls, work;
static atomic_llong elapsed, waited;

static void call_lseek(int fd)
{
	must(lseek(fd, TAG, SEEK_SET) >= 0, "lseek");
}

static void call_ioctl(int fd)
{
	const struct perfnet_marker marker = {
		.type = PERFNET_MARKER_TEXT,
		.len = strlen(text),
		.payload = (unsigned long)text,
	};

	must(!ioctl(fd, PERFNET_IOC_MARK, &marker), "ioctl");
}

static void call_write(int fd)
{
	must(write(fd, text, strlen(text)) > 0, "write");
}

/* Through a socket, a read would wake the other side too, and cause further switches. */
struct pipes {
	int there[2], back[2];
};

static __thread struct pipes pipes;

static void *echo(void *arg)
{
	const struct pipes *its = arg;
	int in = its->there[0], out = its->back[1];
	char byte;

	while (read(in, &byte, 1) > 0)
		must(write(out, &byte, 1) > 0, "write");
	return NULL;
}

/* The new thread has our CPU. */
static int start_echo(void)
{
	must(!pipe(pipes.there) && !pipe(pipes.back), "pipe");
	start_thread(echo, &pipes);
	return pipes.there[1];
}

/* A round trip is two switches, and so two calls. */
static void call_switch(int fd)
{
	static __thread bool sent;
	char byte = 0;

	must((sent ? read(pipes.back[0], &byte, 1) : write(fd, &byte, 1)) > 0, "the echo");
	sent = !sent;
}

static long waits(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void loop(void)
{
	int fd = call == call_switch ? start_echo() : open(path, O_WRONLY);

	must(fd >= 0, path);
	waited -= waits();
	elapsed -= now();
	for (long i = 0; i < calls; i++) {
		call(fd);
		for (long turn = 0; turn < work; turn++)
			asm volatile("");
	}
	elapsed += now();
	waited += waits();
}

int main(int argc, char **argv)
{
	FILE *result;
	int cpus;

	if (argc == 6 && !strcmp(argv[3], "lseek"))
		call = call_lseek;
	else if (argc == 6 && !strcmp(argv[3], "ioctl"))
		call = call_ioctl;
	else if (argc == 6 && !strcmp(argv[3], "write"))
		call = call_write;
	else if (argc == 6 && !strcmp(argv[3], "switch"))
		call = call_switch;
	else
		errx(2, "usage: repeat N WORK lseek|ioctl|write|switch FILE RESULT");

	calls = atol(argv[1]);
	work = atol(argv[2]);
	path = argv[4];
	cpus = on_each_cpu(loop);

	result = fopen(argv[5], "w");
	must(result, argv[5]);
	fprintf(result, "%ld %lld %lld\n", cpus * calls, (long long)elapsed, (long long)waited);
	must(!fclose(result), argv[5]);
	return 0;
}
