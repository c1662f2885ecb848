// SPDX-License-Identifier: GPL-2.0
#include "data/packer.h"
#include "data/scanner.h"

#define WINDOW	(256 << 10)

struct scanner scanner_open(int fd, u64 offset, u64 end)
{
	return (struct scanner) {
		.fd = fd, .offset = offset, .end = end, .window_start = offset,
		.window = g_malloc(WINDOW),
	};
}

void scanner_close(struct scanner *scanner)
{
	g_free(scanner->window);
	g_free(scanner->block);
}

const struct perf_event_header *scanner_peek(struct scanner *scanner)
{
	u64 at = scanner->offset - scanner->window_start;
	const struct perf_event_header *record;

	if (scanner->offset >= scanner->end)
		return NULL;
	if (at + UINT16_MAX > scanner->window_len &&
	    scanner->window_start + scanner->window_len < scanner->end) {
		ssize_t got = pread(scanner->fd, scanner->window,
				    MIN(WINDOW, scanner->end - scanner->offset),
				    (off_t)scanner->offset);

		scanner->error = got < 0 ? errno : 0;
		scanner->window_start = scanner->offset;
		scanner->window_len = MAX(got, 0);
		at = 0;
	}
	if (at + sizeof(*record) > scanner->window_len)
		return NULL;

	record = (const void *)(scanner->window + at);
	if (!record->size || record->size % 8 || at + record->size > scanner->window_len)
		return NULL;
	return record;
}

static const struct perf_event_header *next_in_block(struct scanner *scanner)
{
	const struct perf_event_header *record = (const void *)(scanner->block + scanner->block_at);

	scanner->block_at += record->size;
	return record;
}

static const struct perf_event_header *enter_block(struct scanner *scanner,
						   const struct perf_event_header *record)
{
	scanner->block = scanner->block ?: g_malloc(LARGEST_BLOCK);
	scanner->block_at = 0;
	scanner->block_len = unpack_record(record, scanner->block);
	if (!scanner->block_len)
		return NULL;
	scanner->offset += record->size;
	return next_in_block(scanner);
}

const struct perf_event_header *scanner_next(struct scanner *scanner)
{
	const struct perf_event_header *record;

	if (scanner_is_in_block(scanner))
		return next_in_block(scanner);

	record = scanner_peek(scanner);
	if (record && record->type == RECORD_COMPRESSED)
		return enter_block(scanner, record);
	if (record)
		scanner->offset += record->size;
	if (record && record->type == RECORD_TRACING_DATA && record->size > sizeof(*record))
		scanner->offset += load_u32(record + 1) & ~7U;
	return record;
}

const struct perfnet_mmap2_record *as_map_of_file(const struct perf_event_header *record)
{
	const struct perfnet_mmap2_record *map = (const void *)record;
	const char *name = (const char *)(map + 1);

	if (record->type == PERF_RECORD_MMAP2 && record->size > sizeof(*map) &&
	    record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID &&
	    map->id.size <= sizeof(map->id.bytes) &&
	    *name == '/' && memchr(name, '\0', MIN(record->size - sizeof(*map), PATH_MAX)))
		return map;
	return NULL;
}
