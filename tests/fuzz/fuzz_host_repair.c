// SPDX-License-Identifier: GPL-2.0
/*
 * perfnet repair. It keeps every record that it counts, and is safe to interrupt and repeat.
 *
 * Input: the file.
 */
#include <sys/mman.h>

#include "data/convert.h"
#include "data/format.h"
#include "fuzz.h"

/* In the seekable header, which takes the place of the first bytes. */
#define HEADER_SIZE	104
#define DATA_SECTION	40

static GBytes *contents(int fd)
{
	size_t size = lseek(fd, 0, SEEK_END);
	void *data = g_malloc(size + 1);

	require(pread(fd, data, size, 0) == (ssize_t)size);
	return g_bytes_new_take(data, size);
}

static void require_contents(int fd, GBytes *expected)
{
	g_autoptr(GBytes) found = contents(fd);

	require(g_bytes_equal(found, expected));
}

static void check_repaired(int fd, const u8 *data, size_t size, const struct repair *first)
{
	g_autoptr(GBytes) repaired = contents(fd);
	const u8 *bytes = g_bytes_get_data(repaired, NULL);
	u64 start = load_u64(bytes + DATA_SECTION);
	u64 end = start + load_u64(bytes + DATA_SECTION + sizeof(u64));
	struct repair again;
	u64 at, covered = 0;

	require(start >= HEADER_SIZE && end + first->dropped == size);
	for (at = start; at < end; at += sizeof(u64)) {
		if (load_u64(bytes + at) == load_u64(data + at))
			continue;

		/* The one change: a header that covers a pipe's late formats. */
		require(!covered++ && load_u32(bytes + at) == RECORD_OBSOLETE);
		require(load_u32(data + at) == RECORD_TRACING_DATA ||
			load_u32(data + at) == RECORD_OBSOLETE);
	}

	require(convert_repair(fd, &again, NULL) && !again.needed);
	require_contents(fd, repaired);

	/* Killed before the header was written, and anywhere in the trailer. */
	require(pwrite_all(fd, data, HEADER_SIZE, 0));
	require(!ftruncate(fd, (off_t)MIN(end + 4ULL * data[size - 1], g_bytes_get_size(repaired))));
	require(convert_repair(fd, &again, NULL) && again.records == first->records);
	require_contents(fd, repaired);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	g_autoptr(GBytes) original = g_bytes_new_static(data, size);
	auto_fd fd = memfd_create("perf.data", MFD_CLOEXEC);
	g_autoptr(GError) error = NULL;
	struct repair repair;
	bool ok;

	require(write_all(fd, data, size));
	ok = convert_repair(fd, &repair, &error);
	require(ok == !error);
	if (ok && repair.needed)
		check_repaired(fd, data, size, &repair);
	else
		require_contents(fd, original);
	return 0;
}
