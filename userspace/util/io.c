// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "util/io.h"

static sig_atomic_t stop_count, last_stop, usr2_seen;

int ms_until(u64 deadline)
{
	u64 now = now_ns();

	return deadline > now ? (int)MIN((deadline - now) / NS_PER_MS + 1, (u64)INT32_MAX) : 0;
}

bool write_all(int fd, const void *data, size_t len)
{
	while (len) {
		ssize_t done = write(fd, data, len);

		if (done < 0 && (errno != EINTR || signals_count() >= 3))
			return false;
		data = (const char *)data + MAX(done, 0);
		len -= MAX(done, 0);
	}
	return true;
}

bool pwrite_all(int fd, const void *data, size_t len, u64 offset)
{
	return lseek(fd, (off_t)offset, SEEK_SET) >= 0 && write_all(fd, data, len);
}

void append_padding(GByteArray *bytes, size_t alignment)
{
	while (bytes->len % alignment)
		append(bytes, "", 1);
}

static void note_signal(int number)
{
	if (number == SIGUSR2) {
		__atomic_store_n(&usr2_seen, 1, __ATOMIC_RELAXED);
	} else {
		__atomic_store_n(&last_stop, number, __ATOMIC_RELAXED);
		__atomic_add_fetch(&stop_count, 1, __ATOMIC_RELAXED);
	}
}

/* No SA_RESTART, so that a signal ends a poll; no poll waits long, for one just missed. */
void signals_init(void)
{
	const struct sigaction action = { .sa_handler = note_signal };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);

	/* Unless nohup has asked otherwise. */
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
