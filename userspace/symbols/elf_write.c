// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_write.h"
#include "util/machine.h"

#define NOTE_SECTION	".note.gnu.build-id"
#define LARGEST_TABLE	(1 << 30)

enum { TEXT = 1, NOTE, SYMTAB, STRTAB };

struct build_id_note {
	Elf32_Nhdr header;
	char owner[4];
	u8 id[PERFNET_BUILD_ID_SIZE];
};

static size_t fill_note(struct build_id_note *note, const struct perfnet_build_id *id)
{
	*note = (struct build_id_note) { { sizeof("GNU"), id->size, NT_GNU_BUILD_ID }, "GNU", {} };
	memcpy(note->id, id->bytes, sizeof(note->id));
	return offsetof(struct build_id_note, id) + ((id->size + 3) & ~3U);
}

static u32 add_name(GByteArray *names, const char *name)
{
	u32 offset = names->len;

	append_text(names, name);
	return offset;
}

/* Returns the section's index, or 0. @bytes must last until the file is written. */
static size_t add_section(Elf *elf, GElf_Shdr header, void *bytes)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = elf_newdata(section);

	if (!data)
		return 0;

	data->d_buf = bytes;
	data->d_size = header.sh_size;
	data->d_align = header.sh_addralign;
	return gelf_update_shdr(section, &header) ? elf_ndxscn(section) : 0;
}

Elf *elf_write_begin(int fd, Elf_Cmd command)
{
	elf_version(EV_CURRENT);
	return elf_begin(fd, command, NULL);
}

bool elf_write_finish(Elf *elf, bool ok, GError **error)
{
	ok = ok && elf_update(elf, ELF_C_WRITE) >= 0;
	if (!ok)
		fail(error, EIO, "cannot write an ELF file: %s", elf_errmsg(-1));
	elf_end(elf);
	return ok;
}

static void add_symbol(GByteArray *table, bool wide, u32 name, const struct symbol *symbol)
{
	const u8 info = name ? GELF_ST_INFO(STB_GLOBAL, STT_FUNC) : 0;
	const u16 section = name ? TEXT : SHN_UNDEF;

	if (wide)
		append(table, &(Elf64_Sym){ name, info, 0, section, symbol->start, symbol->size },
		       sizeof(Elf64_Sym));
	else
		append(table, &(Elf32_Sym){ name, symbol->start, symbol->size, info, 0, section },
		       sizeof(Elf32_Sym));
}

/* Returns where the last symbol ends. */
static u64 build_table(const struct elf_image *image, bool wide, GByteArray *table,
		       GByteArray *names)
{
	u64 end = image->address;

	add_symbol(table, wide, 0, &(struct symbol){});
	for (guint i = 0; i < image->symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(image->symbols, struct symbol, i);

		add_symbol(table, wide, add_name(names, symbol->name), symbol);
		end = MAX(end, symbol->start + symbol->size);
	}
	return end;
}

static int class_of(const struct elf_image *image, Elf *program)
{
	if (program)
		return gelf_getclass(program);
	return machine_of(image->machine)->word == sizeof(u32) ? ELFCLASS32 : ELFCLASS64;
}

static bool add_header(Elf *elf, const struct elf_image *image, Elf *program)
{
	GElf_Ehdr header, theirs;

	if (!gelf_newehdr(elf, class_of(image, program)) || !gelf_getehdr(elf, &header))
		return false;

	header.e_ident[EI_DATA] = HOST_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB;
	header.e_type = image->type;
	header.e_version = EV_CURRENT;
	header.e_shstrndx = STRTAB;
	header.e_machine = gelf_getehdr(program, &theirs) ? theirs.e_machine :
							    machine_of(image->machine)->elf;
	return gelf_update_ehdr(elf, &header);
}

static bool add_segments(Elf *elf, const struct elf_image *image, Elf *program, u64 end)
{
	g_autoptr(GArray) segments = g_array_new(false, false, sizeof(GElf_Phdr));
	GElf_Phdr segment = {
		.p_type = PT_LOAD,
		.p_flags = PF_R | PF_X,
		.p_vaddr = image->address,
		.p_filesz = image->code ? end : 0,
		.p_memsz = end - image->address,
	};
	bool ok;

	if (!program && image->type != ET_REL)
		g_array_append_val(segments, segment);
	for (int i = 0; gelf_getphdr(program, i, &segment); i++) {
		segment.p_filesz = 0;
		if (segment.p_type == PT_LOAD)
			g_array_append_val(segments, segment);
	}

	ok = !segments->len || gelf_newphdr(elf, segments->len);
	for (int i = 0; ok && i < (int)segments->len; i++)
		ok = gelf_update_phdr(elf, i, &g_array_index(segments, GElf_Phdr, i));
	return ok;
}

static GElf_Shdr text_header(const struct elf_image *image, u64 end)
{
	return (GElf_Shdr) {
		.sh_type = image->code ? SHT_PROGBITS : SHT_NOBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_addr = image->code ? IMAGE_CODE_START : image->address,
		.sh_size = image->code ? image->code->len : end - image->address,
		.sh_addralign = image->code ? IMAGE_CODE_START : 1,
	};
}

bool elf_write_image(int fd, const struct perfnet_build_id *id, const struct elf_image *image,
		     GError **error)
{
	g_autoptr(GByteArray) table = g_byte_array_new();
	g_autoptr(GByteArray) names = g_byte_array_new();
	auto_elf program = elf_open(image->program);
	bool wide = class_of(image, program.elf) != ELFCLASS32;
	const u32 name[] = {
		add_name(names, ""), add_name(names, ".text"), add_name(names, NOTE_SECTION),
		add_name(names, ".symtab"), add_name(names, ".strtab"),
	};
	u64 end = build_table(image, wide, table, names);
	struct build_id_note note;
	const GElf_Shdr headers[] = {
		[TEXT] = text_header(image, end),
		[NOTE] = { .sh_type = SHT_NOTE, .sh_size = fill_note(&note, id),
			   .sh_addralign = 4 },
		[SYMTAB] = { .sh_type = SHT_SYMTAB, .sh_size = table->len, .sh_link = STRTAB,
			     .sh_info = 1, .sh_addralign = 8,
			     .sh_entsize = wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym) },
		[STRTAB] = { .sh_type = SHT_STRTAB, .sh_size = names->len, .sh_addralign = 1 },
	};
	void *const contents[] = {
		NULL, image->code ? image->code->data : NULL, &note, table->data, names->data,
	};
	Elf *elf = elf_write_begin(fd, ELF_C_WRITE);
	bool ok = add_header(elf, image, program.elf) && add_segments(elf, image, program.elf, end);

	for (size_t i = TEXT; ok && i <= STRTAB; i++) {
		GElf_Shdr header = headers[i];

		header.sh_name = name[i];
		ok = add_section(elf, header, contents[i]);
	}
	return elf_write_finish(elf, ok, error) &&
	       (image->type != ET_REL || elf_zero_text_offset(fd, error));
}

bool elf_zero_text_offset(int fd, GError **error)
{
	const u64 zero = 0;
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	bool ok = pread(fd, &header, sizeof(header), 0) == sizeof(header);

	if (ok && header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		ok = pwrite_all(fd, &zero, sizeof(u32), header.narrow.e_shoff +
				TEXT * sizeof(Elf32_Shdr) + offsetof(Elf32_Shdr, sh_offset));
	else if (ok)
		ok = pwrite_all(fd, &zero, sizeof(u64), header.wide.e_shoff +
				TEXT * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_offset));
	return ok || fail_errno(error, "cannot write an ELF file");
}

/* Hides the old build-ids: readers take the first such note, and perf the first such section. */
static void retire_ids(Elf *elf, u32 other_name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_next_section(elf, section, &header))) {
		Elf_Data *data = header.sh_type == SHT_NOTE ? elf_getdata(section, NULL) : NULL;
		size_t at = 0, next, name, value;
		GElf_Nhdr note;

		for (; data && (next = gelf_getnote(data, at, &note, &name, &value)); at = next) {
			if (note.n_type != NT_GNU_BUILD_ID ||
			    note.n_namesz != sizeof(ELF_NOTE_GNU) ||
			    memcmp((char *)data->d_buf + name, ELF_NOTE_GNU, note.n_namesz) != 0)
				continue;
			note.n_type = NT_FORMER_BUILD_ID;
			memcpy((char *)data->d_buf + at, &note, sizeof(note));
		}
	}

	section = elf_section_named(elf, NOTE_SECTION, &header);
	header.sh_name = other_name;
	gelf_update_shdr(section, &header);
}

/* Nothing moves: the note, longer section names and the section headers go after the end. */
bool elf_set_id(int fd, const struct perfnet_build_id *id, GError **error)
{
	g_autoptr(GByteArray) names = g_byte_array_new();
	u64 end = (lseek(fd, 0, SEEK_END) + 7) & ~7ULL;
	GElf_Shdr added = { .sh_type = SHT_NOTE, .sh_offset = end, .sh_addralign = 4 };
	Elf *elf = elf_write_begin(fd, ELF_C_RDWR);
	Elf_Data *old_names = NULL;
	GElf_Ehdr header;
	struct build_id_note note;
	size_t index;
	bool ok;

	if (gelf_getehdr(elf, &header) && !elf_getshdrstrndx(elf, &index) && index)
		old_names = elf_getdata(elf_getscn(elf, index), NULL);
	if (!old_names || !old_names->d_buf) {
		elf_end(elf);
		return fail(error, ENOEXEC, "it has neither a build-id nor sections");
	}

	append(names, old_names->d_buf, old_names->d_size);
	retire_ids(elf, add_name(names, ".note.former-build-id"));
	added.sh_name = add_name(names, NOTE_SECTION);
	added.sh_size = fill_note(&note, id);
	ok = add_section(elf, added, &note);

	added = (GElf_Shdr) { .sh_type = SHT_PROGBITS, .sh_offset = end, .sh_addralign = 1 };
	added.sh_name = add_name(names, GIVEN_ID_SECTION);
	ok = ok && add_section(elf, added, NULL);

	added = (GElf_Shdr) {
		.sh_type = SHT_STRTAB,
		.sh_offset = end + sizeof(note),
		.sh_size = names->len,
		.sh_addralign = 1,
	};
	index = add_section(elf, added, names->data);
	header.e_shstrndx = index;
	header.e_shoff = (added.sh_offset + added.sh_size + 7) & ~7ULL;

	/* Without DIRTY, libelf writes the new section headers from beyond its old table. */
	elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE | ELF_F_DIRTY);
	ok = ok && index && index < SHN_LORESERVE && gelf_update_ehdr(elf, &header);
	return elf_write_finish(elf, ok, error);
}

/* The decompressed section goes after the end of the file, so that nothing else moves. */
static bool decompress_section(Elf_Scn *section, u64 *end)
{
	GElf_Shdr header;
	GElf_Chdr packed;

	if (!gelf_getchdr(section, &packed) || packed.ch_size > LARGEST_TABLE ||
	    elf_compress(section, 0, 0) <= 0 || !gelf_getshdr(section, &header))
		return false;

	header.sh_offset = (*end + 7) & ~7ULL;
	*end = header.sh_offset + header.sh_size;
	return gelf_update_shdr(section, &header);
}

bool elf_unpack_symbols(int fd, GError **error)
{
	Elf *elf = elf_write_begin(fd, ELF_C_RDWR);
	u64 end = lseek(fd, 0, SEEK_END);
	GElf_Shdr header;
	Elf_Scn *table = elf_section_named(elf, ".symtab", &header);

	if (!table || !(decompress_section(table, &end) +
			decompress_section(elf_getscn(elf, header.sh_link), &end))) {
		elf_end(elf);
		return true;
	}
	elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE | ELF_F_DIRTY);
	return elf_write_finish(elf, true, error);
}

bool elf_copy_segments(int fd, const char *program, GError **error)
{
	auto_elf from = elf_open(program);
	Elf *to = elf_write_begin(fd, ELF_C_RDWR);
	GElf_Phdr real, own;
	bool ok = to;

	for (int i = 0; ok && gelf_getphdr(from.elf, i, &real) && gelf_getphdr(to, i, &own); i++) {
		if (real.p_type != PT_LOAD || own.p_type != PT_LOAD || real.p_vaddr != own.p_vaddr)
			continue;
		own.p_offset = real.p_offset;
		ok = gelf_update_phdr(to, i, &own);
	}
	elf_flagelf(to, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE);
	return elf_write_finish(to, ok, error);
}
