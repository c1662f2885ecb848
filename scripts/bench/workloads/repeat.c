// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: repeat N lseek|ioctl|write FILE RESULT
 * Makes that call on FILE N times. RESULT gets the pid, the nanoseconds that
 * the loop took, and how often it had to wait; stdout may belong to a recorder.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <perfnet/marker.h>

#include "must.h"

/* Keeps the tail of a recorder's start-up out of the loop. */
#define SETTLE_US	300000

static const char text[] = "request 1234567 has been served";

static void repeat_lseek(int fd, long count)
{
	while (count--)
		must(!lseek(fd, 0, SEEK_SET), "lseek");
}

static void repeat_ioctl(int fd, long count)
{
	const struct perfnet_marker marker = {
		.type = PERFNET_MARKER_TEXT,
		.len = strlen(text),
		.payload = (unsigned long)text,
	};

	while (count--)
		must(!ioctl(fd, PERFNET_IOC_MARK, &marker), "ioctl");
}

static void repeat_write(int fd, long count)
{
	while (count--)
		must(write(fd, text, strlen(text)) > 0, "write");
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long waits(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

int main(int argc, char **argv)
{
	void (*loop)(int fd, long count) = NULL;
	long long elapsed;
	long waited;
	int fd;

	if (argc == 5 && !strcmp(argv[2], "lseek"))
		loop = repeat_lseek;
	else if (argc == 5 && !strcmp(argv[2], "ioctl"))
		loop = repeat_ioctl;
	else if (argc == 5 && !strcmp(argv[2], "write"))
		loop = repeat_write;
	else
		errx(2, "usage: repeat N lseek|ioctl|write FILE RESULT");

	fd = open(argv[3], O_WRONLY);
	must(fd >= 0, argv[3]);
	usleep(SETTLE_US);

	waited = -waits();
	elapsed = -now();
	loop(fd, atol(argv[1]));
	elapsed += now();
	waited += waits();

	fd = creat(argv[4], 0644);
	must(fd >= 0 && dprintf(fd, "%d %lld %ld\n", getpid(), elapsed, waited) > 0, argv[4]);
	return 0;
}
