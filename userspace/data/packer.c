// SPDX-License-Identifier: GPL-2.0
#include <zstd.h>

#include "data/packer.h"

#define COMPRESSION_ZSTD	1

/*
 * A frame that zstd skips pads each record to a multiple of 8. It goes first, since perf
 * mishandles a record in which anything follows a frame with contents.
 */
struct padding {
	u32 magic, len;
};

#define MOST_PADDING	(sizeof(struct padding) + 7)
#define LONGEST_FRAME	(LONGEST_BODY - MOST_PADDING)

struct packer {
	ZSTD_CCtx *context;
	int level;
	size_t block;		/* as much as is likely to fit into one record */
	u64 bytes_in, bytes_out;
	u8 frame[LONGEST_FRAME];
	GByteArray *record;
};

struct packer *packer_new(int level)
{
	struct packer *packer = g_new0(struct packer, 1);

	packer->context = ZSTD_createCCtx();
	if (!packer->context)
		g_error("there is no memory for zstd");
	packer->level = level;
	packer->block = LARGEST_BLOCK;
	packer->record = g_byte_array_new();
	return packer;
}

void packer_free(struct packer *packer)
{
	if (!packer)
		return;
	ZSTD_freeCCtx(packer->context);
	g_byte_array_unref(packer->record);
	g_free(packer);
}

void packer_describe(GByteArray *out, int level)
{
	const struct compressed_feature feature = { 0, COMPRESSION_ZSTD, level, 0, LARGEST_BLOCK };
	GByteArray *body = body_with(FEATURE_COMPRESSED);

	append(body, &feature, sizeof(feature));
	put_record(out, RECORD_FEATURE, body);
}

/* The length of the kernel's records at the start, up to @most but for one at least. */
static size_t block_length(const u8 *records, size_t len, size_t most)
{
	struct perf_event_header header;
	size_t at;

	for (at = 0; at < len; at += header.size) {
		memcpy(&header, records + at, sizeof(header));
		if (header.type >= RECORD_ATTR || (at && at + header.size > most))
			break;
	}
	return at;
}

static const struct perf_event_header *wrap_frame(struct packer *packer, size_t len)
{
	const struct padding padding = { htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32(-len % 8) };
	GByteArray *body = g_byte_array_new();
	const u64 zeros = 0;

	append(body, &padding, sizeof(padding));
	append(body, &zeros, -len % 8);
	append(body, packer->frame, len);
	put_record(g_byte_array_set_size(packer->record, 0), RECORD_COMPRESSED, body);
	return (const void *)packer->record->data;
}

const struct perf_event_header *packer_pack(struct packer *packer, const u8 *records, size_t len,
					    size_t *taken)
{
	struct perf_event_header first;
	size_t size;

	memcpy(&first, records, sizeof(first));
	*taken = first.size;
	if (first.type >= RECORD_ATTR)
		return NULL;

	for (;;) {
		*taken = block_length(records, len, packer->block);
		size = ZSTD_compressCCtx(packer->context, packer->frame, sizeof(packer->frame),
					 records, *taken, packer->level);
		if (!ZSTD_isError(size) || *taken == first.size)
			break;
		packer->block = *taken / 2;
	}

	packer->bytes_in += *taken;
	if (ZSTD_isError(size) || size + sizeof(first) + MOST_PADDING >= *taken) {
		packer->bytes_out += *taken;
		return NULL;
	}
	packer->bytes_out += size;
	packer->block = MIN(*taken * (LONGEST_FRAME * 3 / 4) / size, LARGEST_BLOCK);
	return wrap_frame(packer, size);
}

u32 packer_ratio(const struct packer *packer)
{
	return (packer->bytes_in + packer->bytes_out / 2) / MAX(packer->bytes_out, 1);
}

size_t unpack_record(const struct perf_event_header *record, u8 *block)
{
	size_t at, len = ZSTD_decompress(block, LARGEST_BLOCK, record + 1,
					 record->size - sizeof(*record));
	const struct perf_event_header *inner;

	if (ZSTD_isError(len) || len % 8)
		return 0;
	for (at = 0; at < len; at += inner->size) {
		inner = (const void *)(block + at);
		if (!inner->size || inner->size % 8 || inner->size > len - at ||
		    inner->type >= RECORD_ATTR)
			return 0;
	}
	return len;
}
