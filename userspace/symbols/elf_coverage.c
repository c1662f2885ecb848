// SPDX-License-Identifier: GPL-2.0
/*
 * Works out which addresses of a file perf can name. perf extends a symbol with no size up to the
 * next symbol. In a stripped file that covers many nameless functions, so the cached copy is given
 * sizes.
 */
#include "data/layout.h"
#include "symbols/elf_code.h"
#include "symbols/elf_coverage.h"
#include "symbols/elf_write.h"

/* Every linker starts .eh_frame_hdr with this version and these encodings. */
#define FRAME_INDEX_FORMAT	"\x01\x1b\x03\x3b"

struct range {
	u64 start, size;
};

static int by_start(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	if (left->start != right->start)
		return left->start > right->start ? 1 : -1;
	return (left->size > right->size) - (left->size < right->size);
}

/* perf names the entries of a PLT after their relocations, if those have symbols. */
static void add_ranges(GArray *ranges, Elf *elf)
{
	static const char *const plts[] = { ".plt", ".plt.sec" };
	struct symbol_iter at = { .elf = elf };
	GElf_Shdr plt;

	while (elf_next_code_symbol(&at))
		g_array_append_vals(ranges,
				    &(struct range){ at.symbol.st_value, at.symbol.st_size }, 1);
	if (!elf_section_named(elf, ".dynsym", &plt))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(plts); i++) {
		if (elf_section_named(elf, plts[i], &plt))
			g_array_append_vals(ranges, &(struct range){ plt.sh_addr, plt.sh_size }, 1);
	}
}

/* Both arrays are sorted. The size of a hit is its number of samples. */
static double share_outside(const GArray *ranges, const GArray *hits)
{
	const struct range *range = (const void *)ranges->data, *last = NULL;
	u64 end = 0, all = 0, outside = 0;
	guint i, next = 0;

	for (i = 0; i < hits->len; i++) {
		const struct range *hit = &g_array_index(hits, struct range, i);

		for (; next < ranges->len && range[next].start <= hit->start; next++) {
			last = &range[next];
			end = MAX(end, last->start + last->size);
		}
		all += hit->size;
		if (hit->start >= end && (!last || last->size))
			outside += hit->size;
	}
	return (double)outside / (double)MAX(all, 1);
}

double elf_unnamed_share(const char *program, const char *debug, GHashTable *samples_at)
{
	g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct range));
	g_autoptr(GArray) hits = g_array_new(false, false, sizeof(struct range));
	auto_elf file = elf_open(program);
	auto_elf debug_file = elf_open(debug);
	g_autoptr(GArray) segments = elf_segments(file.elf);
	void *offset, *samples;
	GHashTableIter iter;

	add_ranges(ranges, file.elf);
	add_ranges(ranges, debug_file.elf);
	if (!ranges->len || !samples_at)
		return !ranges->len;

	g_hash_table_iter_init(&iter, samples_at);
	while (g_hash_table_iter_next(&iter, &offset, &samples)) {
		const struct range hit = {
			elf_address_of(segments, GPOINTER_TO_SIZE(offset)),
			GPOINTER_TO_SIZE(samples),
		};

		g_array_append_val(hits, hit);
	}
	g_array_sort(ranges, by_start);
	g_array_sort(hits, by_start);
	return share_outside(ranges, hits);
}

bool elf_has_unsized_symbol(const char *path)
{
	auto_elf file = elf_open(path);
	struct symbol_iter at = { .elf = file.elf };

	while (elf_next_code_symbol(&at)) {
		if (!at.symbol.st_size)
			return true;
	}
	return false;
}

/* Returns the next function's start from the unwinder's index, which lists all; 0 with no index. */
static u64 next_function(Elf *elf, u64 address)
{
	GElf_Shdr header;
	Elf_Data *index = elf_getdata(elf_section_named(elf, ".eh_frame_hdr", &header), NULL);
	size_t low = 0, high;
	u64 next = UINT64_MAX;

	if (!index || !index->d_buf || index->d_size < 12 ||
	    memcmp(index->d_buf, FRAME_INDEX_FORMAT, 4) != 0)
		return 0;

	for (high = (index->d_size - 12) / 8; low < high;) {
		size_t middle = low + (high - low) / 2;
		const u8 *entry = (u8 *)index->d_buf + 12 + 8 * middle;
		u64 start = header.sh_addr + (int32_t)load_u32(entry);

		if (start > address) {
			next = start;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return next;
}

bool elf_size_symbols(int fd, bool drop_table, GError **error)
{
	struct symbol_iter at = { .elf = elf_write_begin(fd, ELF_C_RDWR) };
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while (elf_next_code_symbol(&at)) {
		u64 start = at.symbol.st_value, end = at.text.sh_addr + at.text.sh_size;

		if (at.symbol.st_size)
			continue;
		at.symbol.st_size = CLAMP(next_function(at.elf, start), start + 1, end) - start;
		elf_update_code_symbol(&at);
	}

	/* perf takes the first file with a .symtab, and finds that by name as well as by type. */
	while (drop_table && (section = elf_next_section(at.elf, section, &header))) {
		if (header.sh_type != SHT_SYMTAB)
			continue;
		header.sh_type = SHT_PROGBITS;
		header.sh_name = 0;
		gelf_update_shdr(section, &header);
	}

	elf_flagelf(at.elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE);
	return elf_write_finish(at.elf, true, error);
}
