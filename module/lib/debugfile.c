// SPDX-License-Identifier: GPL-2.0
#include "lib/debugfile.h"

#ifdef __KERNEL__
#include <linux/elf.h>
#else
#include <elf.h>
#endif

#define MOST_SECTIONS	256
#define WINDOW		(32 << 10)
#define CHECKED_AT_ONCE	(2 << 20)
#define CRC_POLYNOMIAL	0xedb88320U
#define JITDUMP_MAGIC	0x4a695444

struct perfnet_elf {
	perfnet_read_fn read;
	void *file;
	bool wide;
	u64 sections;
	u32 count, names;
};

/* Room for a debug link with the longest name that a file can have. */
struct perfnet_small_section {
	size_t len;
	u8 bytes[264];
};

struct perfnet_debug_workspace {
	struct perfnet_small_section ours, theirs;
	u32 table[256];
	u8 window[WINDOW];
};

static bool perfnet_elf_read(const struct perfnet_elf *elf, void *to, size_t len, u64 offset)
{
	return offset <= PERFNET_MAX_FILE && elf->read(elf->file, to, len, offset) == (long)len;
}

static bool perfnet_elf_read_header(struct perfnet_elf *elf)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (!perfnet_elf_read(elf, &header, sizeof(header), 0))
		return false;

	elf->wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	elf->sections = elf->wide ? header.wide.e_shoff : header.narrow.e_shoff;
	elf->count = elf->wide ? header.wide.e_shnum : header.narrow.e_shnum;
	elf->names = elf->wide ? header.wide.e_shstrndx : header.narrow.e_shstrndx;
	return true;
}

static bool perfnet_elf_read_section(const struct perfnet_elf *elf, u64 index, Elf64_Shdr *section)
{
	Elf32_Shdr narrow;

	if (elf->wide)
		return perfnet_elf_read(elf, section, sizeof(*section),
					elf->sections + index * sizeof(*section));
	if (!perfnet_elf_read(elf, &narrow, sizeof(narrow), elf->sections + index * sizeof(narrow)))
		return false;

	section->sh_name = narrow.sh_name;
	section->sh_offset = narrow.sh_offset;
	section->sh_size = narrow.sh_size;
	return true;
}

/* False unless @file has a section of that name which fits, and is not empty. */
static bool perfnet_elf_load_section(perfnet_read_fn read, void *file, const char *name,
				     struct perfnet_small_section *found)
{
	struct perfnet_elf elf = { .read = read, .file = file };
	size_t size = strlen(name) + 1;
	Elf64_Shdr names, section;
	u32 i;

	if (!perfnet_elf_read_header(&elf) || !perfnet_elf_read_section(&elf, elf.names, &names))
		return false;

	for (i = 1; i < elf.count && i < MOST_SECTIONS &&
	     perfnet_elf_read_section(&elf, i, &section); i++) {
		if (!section.sh_size || section.sh_size > sizeof(found->bytes) ||
		    !perfnet_elf_read(&elf, found->bytes, size,
				      names.sh_offset + section.sh_name) ||
		    memcmp(found->bytes, name, size) != 0)
			continue;
		found->len = section.sh_size;
		return perfnet_elf_read(&elf, found->bytes, found->len, section.sh_offset);
	}
	return false;
}

/* The CRC is computed here, since a small kernel may lack CONFIG_CRC32. */
static void perfnet_crc_fill_table(u32 *table)
{
	u32 i, bit;

	for (i = 0; i < 256; i++) {
		table[i] = i;
		for (bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? CRC_POLYNOMIAL : 0);
	}
}

/* Adds the next piece of the file to the checksum. Returns 0 at the end of the file. */
static int perfnet_checksum_advance(perfnet_read_fn read, void *file,
				    struct perfnet_checksum *checksum,
				    struct perfnet_debug_workspace *space)
{
	u64 limit = checksum->done + CHECKED_AT_ONCE;

	perfnet_crc_fill_table(space->table);
	while (checksum->done < limit) {
		long i, got = read(file, space->window, WINDOW, checksum->done);
		u32 crc = ~checksum->crc;

		if (got <= 0)
			return (int)got;
		for (i = 0; i < got; i++)
			crc = crc >> 8 ^ space->table[(u8)crc ^ space->window[i]];
		checksum->crc = ~crc;
		checksum->done += got;
	}
	return checksum->done > PERFNET_MAX_FILE ? -EFBIG : -EINPROGRESS;
}

static int perfnet_debug_file_match(perfnet_read_fn read, void *program, void *candidate,
				    const char *path, struct perfnet_checksum *checksum,
				    struct perfnet_debug_workspace *space)
{
	struct perfnet_small_section *ours = &space->ours, *theirs = &space->theirs;
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	u32 crc;

	if (perfnet_elf_load_section(read, program, ".note.gnu.build-id", ours) &&
	    perfnet_elf_load_section(read, candidate, ".note.gnu.build-id", theirs))
		return ours->len == theirs->len && !memcmp(ours->bytes, theirs->bytes, ours->len) ?
		       0 : -EACCES;

	/* EINPROGRESS reveals that a file exists, so the name must match before any checksum. */
	if (!perfnet_elf_load_section(read, program, ".gnu_debuglink", ours) ||
	    ours->len <= strlen(name) + sizeof(crc) ||
	    memcmp(ours->bytes, name, strlen(name) + 1) != 0)
		return -EACCES;
	memcpy(&crc, ours->bytes + ours->len - sizeof(crc), sizeof(crc));
	return perfnet_checksum_advance(read, candidate, checksum,
					space) ?: checksum->crc == crc ? 0 : -EACCES;
}

void perfnet_checksum_select(struct perfnet_checksum *checksum, u64 device, u64 inode, u64 changed)
{
	const struct perfnet_checksum fresh = { .file = { device, inode, changed } };

	if (memcmp(checksum->file, fresh.file, sizeof(fresh.file)) != 0)
		*checksum = fresh;
}

int perfnet_check_debug_file(perfnet_read_fn read, void *program, void *candidate, const char *path,
			     struct perfnet_checksum *checksum)
{
	struct perfnet_build_id id;
	struct perfnet_debug_workspace *space;
	int err = perfnet_elf_build_id(read, candidate, &id);

	if (err)
		return err;

	space = perfnet_alloc(sizeof(*space));
	if (!space)
		return -ENOMEM;
	err = perfnet_debug_file_match(read, program, candidate, path, checksum, space);
	perfnet_free(space);

	/* The file may change, so a finished checksum is not kept for the next request. */
	if (err != -EINPROGRESS)
		memset(checksum, 0, sizeof(*checksum));
	return err;
}

bool perfnet_is_jitdump(perfnet_read_fn read, void *file, u32 pid)
{
	struct {
		u32 magic, version, size, machine, unused, pid;
	} header;

	return read(file, &header, sizeof(header), 0) == sizeof(header) &&
	       header.magic == JITDUMP_MAGIC && header.pid == pid;
}
