// SPDX-License-Identifier: GPL-2.0
#include "util/io.h"
#include "util/signals.h"

int ms_until(u64 deadline)
{
	u64 now = now_ns();

	return deadline > now ? (int)MIN((deadline - now) / NS_PER_MS + 1, (u64)INT32_MAX) : 0;
}

bool write_all(int fd, const void *data, size_t len)
{
	while (len) {
		ssize_t done = write(fd, data, len);

		if (done < 0 && (errno != EINTR || signals_insist()))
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
