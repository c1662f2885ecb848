/* SPDX-License-Identifier: MIT */
/*
 * Markers: an application's own events in a perfnet recording. For C and C++,
 * with nothing to link.
 *
 *	perf_printf("request %d took %ld us", id, elapsed);
 *
 * Every call is thread-safe and leaves errno alone. It returns 0, also when
 * nothing is recording, or else a negative errno: -ENOENT without the module,
 * -EACCES without the right to write the device.
 *
 * A call opens and closes the device, so the module may come and go while the
 * program runs. See perf_mark_open() for a faster way.
 */
#ifndef PERFNET_PERF_PRINTF_H
#define PERFNET_PERF_PRINTF_H

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <perfnet/marker.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Names that end in an underscore are not for applications. */

#define PERF_MARK_ATTRIBUTE_(what)	__attribute__((what))
#define PERF_MARK_FORMAT_(first)	PERF_MARK_ATTRIBUTE_(__format__(__printf__, 1, first))

/* Strict ISO C hides O_CLOEXEC. */
#ifdef O_CLOEXEC
#define PERF_MARK_FLAGS_	(O_WRONLY | O_CLOEXEC)
#else
#define PERF_MARK_FLAGS_	O_WRONLY
#endif

/* Weak, so that all of a program's files share one. */
extern int perf_mark_held_;
PERF_MARK_ATTRIBUTE_(__weak__) int perf_mark_held_ = -1;

/* Turns a system call's result into ours, and puts errno back. */
static inline int perf_mark_result_(int result, int saved_errno)
{
	if (result < 0)
		result = -errno;
	errno = saved_errno;
	return result;
}

static inline int perf_mark_device_(void)
{
	int saved = errno;

	return perf_mark_result_(open(PERFNET_MARKER_DEVICE, PERF_MARK_FLAGS_), saved);
}

static inline void perf_mark_drop_(int fd)
{
	int saved = errno;

	if (fd >= 0)
		close(fd);
	errno = saved;
}

static inline int perf_mark_ioctl_(int fd, const struct perfnet_marker *marker)
{
	int saved = errno;

	return fd < 0 ? fd : perf_mark_result_(ioctl(fd, PERFNET_IOC_MARK, marker), saved);
}

/* A marker of any type. More than PERFNET_MARKER_MAX bytes give -EMSGSIZE. */
static inline int perf_mark(uint32_t type, const void *payload, size_t len)
{
	const struct perfnet_marker marker = { type, (uint32_t)len, (uintptr_t)payload };
	int fd = __atomic_load_n(&perf_mark_held_, __ATOMIC_ACQUIRE);
	int err;

	if (len > PERFNET_MARKER_MAX)
		return -EMSGSIZE;

	/*
	 * Another thread may close the descriptor now, and its number may be
	 * reused. Unlike a write, this ioctl means nothing to any other file.
	 */
	if (!perf_mark_ioctl_(fd, &marker))
		return 0;

	fd = perf_mark_device_();
	err = perf_mark_ioctl_(fd, &marker);
	perf_mark_drop_(fd);
	return err;
}

static inline int perf_mark_text(const char *text)
{
	return perf_mark(PERFNET_MARKER_TEXT, text, strlen(text));
}

static inline PERF_MARK_FORMAT_(0) int perf_vprintf(const char *format, va_list args)
{
	char text[PERFNET_MARKER_MAX + 1];
	int saved = errno;
	int len = perf_mark_result_(vsnprintf(text, sizeof(text), format, args), saved);

	return len < 0 ? len : perf_mark_text(text);
}

/* A text marker, cut at PERFNET_MARKER_MAX bytes. */
static inline PERF_MARK_FORMAT_(2) int perf_printf(const char *format, ...)
{
	va_list args;
	int err;

	va_start(args, format);
	err = perf_vprintf(format, args);
	va_end(args);
	return err;
}

/* Says that the application's clock number @clock_id reads @now. */
static inline int perf_mark_clock(uint32_t clock_id, uint64_t now)
{
	const struct perfnet_marker_clock reading = { now, clock_id, 0 };

	return perf_mark(PERFNET_MARKER_CLOCK, &reading, sizeof(reading));
}

/* Names @size bytes of generated code from now on. A name that does not fit is cut. */
static inline int perf_mark_jit(const void *code, size_t size, const char *name)
{
	const struct perfnet_marker_jit head = { (uintptr_t)code, size };
	char payload[PERFNET_MARKER_MAX];
	size_t len = sizeof(head);

	memcpy(payload, &head, len);
	while (*name && len < sizeof(payload))
		payload[len++] = *name++;
	return perf_mark(PERFNET_MARKER_JIT, payload, len);
}

/* The application's own type @number, which is below 2^31. */
static inline int perf_mark_private(uint32_t number, const void *payload, size_t len)
{
	if (number >= PERFNET_MARKER_PRIVATE)
		return -EINVAL;
	return perf_mark(PERFNET_MARKER_PRIVATE + number, payload, len);
}

/*
 * Keeps the device open, so that a marker is one system call, and works after
 * privileges are dropped. rmmod fails until perf_mark_close(), exec or exit.
 */
static inline int perf_mark_open(void)
{
	int fd = perf_mark_device_();

	if (fd < 0)
		return fd;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	perf_mark_drop_(__atomic_exchange_n(&perf_mark_held_, fd, __ATOMIC_ACQ_REL));
	return 0;
}

/* Markers still work afterwards, each with an open of its own. */
static inline void perf_mark_close(void)
{
	perf_mark_drop_(__atomic_exchange_n(&perf_mark_held_, -1, __ATOMIC_ACQ_REL));
}

#ifdef __cplusplus
}
#endif

#endif /* PERFNET_PERF_PRINTF_H */
