// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_write.h"
#include "symbols/jitdump.h"
#include "util/message.h"

#define FLAG_ARCH_TIMESTAMP	1
#define LONGEST_NAME		1024
#define MOST_CODE		(1 << 30)

enum { CODE_LOAD, CODE_MOVE };

struct dump_header {
	u32 magic, version, size, machine, unused, pid;
	u64 time, flags;
};

struct dump_prefix {
	u32 type, size;
	u64 time;
};

struct dump_load {		/* then the name and the code */
	u32 pid, tid;
	u64 vma, address, size, index;
};

struct dump_move {
	u32 pid, tid;
	u64 vma, old_address, address, size, index;
};

/* @places has the position in @loads, plus one, for each of the runtime's indexes. */
static bool parse_record(u32 type, struct perfnet_reader *in, GHashTable *places,
			 const GArray *loads, struct jit_load *load)
{
	struct dump_load loaded;
	struct dump_move moved;
	guint place;

	if (type == CODE_LOAD && perfnet_get(in, &loaded, sizeof(loaded))) {
		*load = (struct jit_load) { .address = loaded.address, .size = loaded.size };
		load->name = perfnet_get_text(in);
		load->code = perfnet_take(in, loaded.size);
		if (in->failed || !load->size || !*load->name)
			return false;
		g_hash_table_insert(places, GSIZE_TO_POINTER(loaded.index),
				    GUINT_TO_POINTER(loads->len + 1));
		return true;
	}
	if (type != CODE_MOVE || !perfnet_get(in, &moved, sizeof(moved)))
		return false;

	place = GPOINTER_TO_UINT(g_hash_table_lookup(places, GSIZE_TO_POINTER(moved.index)));
	if (!place)
		return false;
	*load = g_array_index(loads, struct jit_load, place - 1);
	load->address = moved.address;
	return true;
}

static int by_time(const void *a, const void *b)
{
	u64 left = ((const struct jit_load *)a)->time, right = ((const struct jit_load *)b)->time;

	return (left > right) - (left < right);
}

static bool of_another_clock(GError **error)
{
	return fail(error, EINVAL, "the times in its jitdump are not of CLOCK_MONOTONIC");
}

bool jitdump_read(struct jitdump *dump, const struct file *file, const struct clocks *clocks,
		  GError **error)
{
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	u64 shift = le64toh(file->held.inode.clock_offset);
	struct dump_header header;
	struct dump_prefix prefix;
	struct perfnet_reader in;

	dump->loads = g_array_new(false, false, sizeof(struct jit_load));
	dump->bytes = g_mapped_file_new_from_fd(file->copy.fd, false, error);
	if (!dump->bytes)
		return false;

	in = (struct perfnet_reader) { (const u8 *)g_mapped_file_get_contents(dump->bytes),
				       g_mapped_file_get_length(dump->bytes), false };
	perfnet_get(&in, &header, sizeof(header));
	perfnet_take(&in, MAX(header.size, sizeof(header)) - sizeof(header));
	if (header.flags & FLAG_ARCH_TIMESTAMP)
		return of_another_clock(error);

	/* The runtime may be in the middle of writing the last record. */
	while (perfnet_get(&in, &prefix, sizeof(prefix)) && prefix.size >= sizeof(prefix)) {
		struct perfnet_reader body = { .left = prefix.size - sizeof(prefix) };
		struct jit_load load;

		body.next = perfnet_take(&in, body.left);
		if (in.failed || !parse_record(prefix.type, &body, places, dump->loads, &load))
			continue;
		if (!prefix.time || !clocks_from_monotonic(clocks, prefix.time - shift, &load.time))
			return of_another_clock(error);
		g_array_append_val(dump->loads, load);
	}
	g_array_sort(dump->loads, by_time);
	return true;
}

void jitdump_clear(struct jitdump *dump)
{
	g_clear_pointer(&dump->loads, g_array_unref);
	g_clear_pointer(&dump->bytes, g_mapped_file_unref);
}

bool jitdump_cache(struct jitdump *dump, const struct perfnet_build_id *id, const char *name,
		   const char *machine, GError **error)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct symbol));
	g_autoptr(GStringChunk) texts = g_string_chunk_new(64 << 10);
	g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
	g_autoptr(GByteArray) code = g_byte_array_new();
	const struct elf_image image = { ET_DYN, machine, symbols, 0, NULL, code };

	for (guint i = 0; i < dump->loads->len; i++) {
		struct jit_load *load = &g_array_index(dump->loads, struct jit_load, i);
		struct symbol symbol = { IMAGE_CODE_START + code->len, load->size, NULL };

		/* A function that has moved is still one function. */
		load->offset = GPOINTER_TO_SIZE(g_hash_table_lookup(offsets, load->code));
		if (load->offset)
			continue;
		if (load->size > MOST_CODE - code->len)
			return fail(error, EFBIG, "the code that ran is above the limit of 1 GiB");

		load->offset = symbol.start;
		g_hash_table_insert(offsets, (void *)load->code, GSIZE_TO_POINTER(load->offset));
		symbol.name = g_string_chunk_insert_len(texts, load->name,
							(gssize)strnlen(load->name, LONGEST_NAME));
		sanitize_name(symbol.name);
		g_array_append_val(symbols, symbol);
		append(code, load->code, load->size);
	}
	return cache_add_image(&image, id, name, "elf", error);
}
