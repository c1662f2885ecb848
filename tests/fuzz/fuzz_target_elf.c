// SPDX-License-Identifier: GPL-2.0
/*
 * The module's readers of build-ids and debug links, to which any user can hand a file by
 * running it.
 *
 * Input: the file. Its last byte chooses a read that fails.
 */
#include "fuzz.h"
#include "lib/debugfile.h"

/* The header, the segments, and a note for each segment that fits in a page. */
#define MOST_READS	(2 + 4096 / 32)

/* The header, and for each section its own and its name. */
#define MOST_SECTION_READS	(3 + 2 * 256)

struct file {
	const u8 *data;
	size_t size;
	unsigned int reads, failing;
};

static long read_file(void *data, void *to, size_t len, u64 offset)
{
	struct file *file = data;

	require(len <= (32 << 10) && offset <= PERFNET_MAX_FILE);
	if (++file->reads == file->failing)
		return -EIO;
	if (offset >= file->size)
		return 0;

	len = MIN(len, file->size - offset);
	memcpy(to, file->data + offset, len);
	return (long)len;
}

static void check_id(const struct perfnet_build_id *id, const u8 *data, size_t size)
{
	size_t i;

	require(id->size <= sizeof(id->bytes) && memmem(data, size, id->bytes, id->size));
	for (i = id->size; i < sizeof(id->bytes); i++)
		require(!id->bytes[i]);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct file file = { .data = data, .size = size, .failing = size ? data[size - 1] : 0 };
	struct perfnet_build_id id;

	if (!perfnet_elf_build_id(read_file, &file, &id))
		check_id(&id, data, size);
	else
		require(!id.size);
	require(file.reads <= MOST_READS);

	if (perfnet_notes_build_id(data, size, 4, &id))
		check_id(&id, data, size);

	file.reads = 0;
	perfnet_check_debug_file(read_file, &file, &file, "/debug", &(struct perfnet_checksum){});
	perfnet_is_jitdump(read_file, &file, 1);
	require(file.reads <= MOST_READS + 3 * MOST_SECTION_READS + size / 4096 + 2);
	return 0;
}
