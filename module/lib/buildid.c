// SPDX-License-Identifier: GPL-2.0
#include "lib/buffer.h"
#include "lib/buildid.h"

#ifdef __KERNEL__
#include <linux/elf.h>
#else
#include <elf.h>
#endif

#define NOTE_BUILD_ID	3
#define WINDOW		4096

union perfnet_elf_header {
	Elf32_Ehdr narrow;
	Elf64_Ehdr wide;
};

struct perfnet_elf_windows {
	u8 segments[WINDOW];
	u8 notes[WINDOW];
};

static void perfnet_note_skip_padding(struct perfnet_reader *in, size_t total, size_t align)
{
	perfnet_take(in, -(total - in->left) & (align - 1));
}

bool perfnet_notes_build_id(const void *notes, size_t len, size_t align,
			    struct perfnet_build_id *id)
{
	struct perfnet_reader in = { .next = notes, .left = len };
	Elf32_Nhdr note;

	while (perfnet_get(&in, &note, sizeof(note))) {
		const void *name = perfnet_take(&in, note.n_namesz);
		const void *value;

		perfnet_note_skip_padding(&in, len, align);
		value = perfnet_take(&in, note.n_descsz);
		if (!name || !value)
			break;
		if (note.n_type == NOTE_BUILD_ID && note.n_namesz == 4 && !memcmp(name, "GNU", 4) &&
		    note.n_descsz && note.n_descsz <= sizeof(id->bytes)) {
			memset(id, 0, sizeof(*id));
			memcpy(id->bytes, value, note.n_descsz);
			id->size = note.n_descsz;
			return true;
		}
		perfnet_note_skip_padding(&in, len, align);
	}
	return false;
}

static bool perfnet_elf_next_segment(struct perfnet_reader *in, bool wide, Elf64_Phdr *segment)
{
	Elf32_Phdr narrow;

	if (wide)
		return perfnet_get(in, segment, sizeof(*segment));

	perfnet_get(in, &narrow, sizeof(narrow));
	segment->p_type = narrow.p_type;
	segment->p_offset = narrow.p_offset;
	segment->p_filesz = narrow.p_filesz;
	segment->p_align = narrow.p_align;
	return !in->failed;
}

static long perfnet_elf_read_window(perfnet_read_fn read, void *file, u8 *window, u64 len,
				    u64 offset)
{
	if (offset > PERFNET_MAX_FILE)
		return 0;
	return read(file, window, len < WINDOW ? len : WINDOW, offset);
}

static int perfnet_elf_search_notes(perfnet_read_fn read, void *file,
				    const union perfnet_elf_header *header,
				    struct perfnet_elf_windows *windows,
				    struct perfnet_build_id *id)
{
	bool wide = header->wide.e_ident[EI_CLASS] == ELFCLASS64;
	u64 offset = wide ? header->wide.e_phoff : header->narrow.e_phoff;
	u64 size = wide ? header->wide.e_phnum * sizeof(Elf64_Phdr) :
			  header->narrow.e_phnum * sizeof(Elf32_Phdr);
	struct perfnet_reader in = { .next = windows->segments };
	Elf64_Phdr segment;
	long got;

	got = perfnet_elf_read_window(read, file, windows->segments, size, offset);
	if (got < 0)
		return (int)got;

	in.left = got;
	while (perfnet_elf_next_segment(&in, wide, &segment)) {
		if (segment.p_type != PT_NOTE)
			continue;
		got = perfnet_elf_read_window(read, file, windows->notes, segment.p_filesz,
					      segment.p_offset);
		if (got < 0)
			return (int)got;
		if (perfnet_notes_build_id(windows->notes, got, segment.p_align == 8 ? 8 : 4, id))
			break;
	}
	return 0;
}

int perfnet_elf_build_id(perfnet_read_fn read, void *file, struct perfnet_build_id *id)
{
	union perfnet_elf_header header;
	struct perfnet_elf_windows *windows;
	long got;
	int err;

	memset(id, 0, sizeof(*id));
	got = read(file, &header, sizeof(header), 0);
	if (got < 0)
		return (int)got;
	if (got != sizeof(header) || memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	/* A core file is ELF too, and holds a process's secrets. */
	if (header.wide.e_type != ET_EXEC && header.wide.e_type != ET_DYN)
		return -ENOEXEC;

	windows = perfnet_alloc(sizeof(*windows));
	if (!windows)
		return -ENOMEM;
	err = perfnet_elf_search_notes(read, file, &header, windows, id);
	perfnet_free(windows);
	return err;
}
