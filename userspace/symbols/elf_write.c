// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <gelf.h>

#include "symbols/elf.h"

#define NOTE_SECTION	".note.gnu.build-id"

enum { TEXT = 1, NOTE, SYMTAB, STRTAB };

struct note {
	Elf32_Nhdr header;
	char owner[4];
	u8 id[PERFNET_BUILD_ID_SIZE];
};

/* All derived ids have the full size. */
static struct note note_for(const struct perfnet_build_id *id)
{
	struct note note = { { sizeof(note.owner), sizeof(note.id), NT_GNU_BUILD_ID }, "GNU", {} };

	memcpy(note.id, id->bytes, sizeof(note.id));
	return note;
}

static u32 add_name(GByteArray *names, const char *name)
{
	u32 offset = names->len;

	append_text(names, name);
	return offset;
}

/* Returns its index, or 0. libelf reads @bytes when the file is written. */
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

static bool finish(Elf *elf, bool ok, GError **error)
{
	ok = ok && elf_update(elf, ELF_C_WRITE) >= 0;
	if (!ok)
		fail(error, EIO, "cannot write an ELF file: %s", elf_errmsg(-1));
	elf_end(elf);
	return ok;
}

static u64 build_table(const GArray *symbols, GArray *table, GByteArray *names)
{
	u64 end = 0;
	guint i;

	g_array_set_size(table, 1);
	for (i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
		const Elf64_Sym entry = {
			.st_name = add_name(names, symbol->name),
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = TEXT,
			.st_value = symbol->start,
			.st_size = symbol->size,
		};

		g_array_append_val(table, entry);
		end = MAX(end, symbol->start + symbol->size);
	}
	return end;
}

static bool add_headers(Elf *elf, const char *machine, bool module, u64 size)
{
	Elf64_Ehdr *header = elf64_newehdr(elf);
	Elf64_Phdr *segment = module ? NULL : elf64_newphdr(elf, 1);

	if (!header)
		return false;

	header->e_ident[EI_DATA] = HOST_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB;
	header->e_type = module ? ET_REL : ET_DYN;
	header->e_machine = strcmp(machine, "aarch64") ? EM_X86_64 : EM_AARCH64;
	header->e_version = EV_CURRENT;
	header->e_shstrndx = STRTAB;
	if (segment)
		*segment = (Elf64_Phdr){ .p_type = PT_LOAD,
					 .p_flags = PF_R | PF_X,
					 .p_memsz = size };
	return module || segment;
}

bool elf_write_symbols(int fd, const struct perfnet_build_id *id, const char *machine, bool module,
		       const GArray *symbols, GError **error)
{
	g_autoptr(GArray) table = g_array_new(false, true, sizeof(Elf64_Sym));
	g_autoptr(GByteArray) names = g_byte_array_new();
	const u32 name[] = {
		add_name(names, ""), add_name(names, ".text"), add_name(names, NOTE_SECTION),
		add_name(names, ".symtab"), add_name(names, ".strtab"),
	};
	u64 size = build_table(symbols, table, names);
	struct note note = note_for(id);
	const GElf_Shdr headers[] = {
		[TEXT] = { .sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
			   .sh_size = size, .sh_addralign = 1 },
		[NOTE] = { .sh_type = SHT_NOTE, .sh_size = sizeof(note), .sh_addralign = 4 },
		[SYMTAB] = { .sh_type = SHT_SYMTAB, .sh_size = table->len * sizeof(Elf64_Sym),
			     .sh_link = STRTAB, .sh_info = 1, .sh_addralign = 8,
			     .sh_entsize = sizeof(Elf64_Sym) },
		[STRTAB] = { .sh_type = SHT_STRTAB, .sh_size = names->len, .sh_addralign = 1 },
	};
	void *const contents[] = { [NOTE] = &note, [SYMTAB] = table->data, [STRTAB] = names->data };
	size_t i;
	Elf *elf;
	bool ok;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_WRITE, NULL);
	ok = add_headers(elf, machine, module, size);
	for (i = TEXT; ok && i <= STRTAB; i++) {
		GElf_Shdr header = headers[i];

		header.sh_name = name[i];
		ok = add_section(elf, header, contents[i]);
	}
	return finish(elf, ok, error);
}

/* Nothing moves: the note, longer section names and the section headers go after the end. */
bool elf_add_id(int fd, const struct perfnet_build_id *id, GError **error)
{
	g_autoptr(GByteArray) names = g_byte_array_new();
	u64 end = (lseek(fd, 0, SEEK_END) + 7) & ~7ULL;
	GElf_Shdr added = { .sh_type = SHT_NOTE, .sh_offset = end, .sh_addralign = 4 };
	struct note note = note_for(id);
	Elf_Data *old_names = NULL;
	GElf_Ehdr header;
	size_t index;
	Elf *elf;
	bool ok;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_RDWR, NULL);
	if (gelf_getehdr(elf, &header) && !elf_getshdrstrndx(elf, &index) && index)
		old_names = elf_getdata(elf_getscn(elf, index), NULL);
	if (!old_names || !old_names->d_buf) {
		elf_end(elf);
		return fail(error, ENOEXEC, "it has neither a build-id nor sections");
	}

	append(names, old_names->d_buf, old_names->d_size);
	added.sh_name = add_name(names, NOTE_SECTION);
	added.sh_size = sizeof(note);
	ok = add_section(elf, added, &note);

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
	return finish(elf, ok && index && index < SHN_LORESERVE && gelf_update_ehdr(elf, &header),
		      error);
}

bool elf_copy_segments(int fd, const char *program, GError **error)
{
	auto_fd from_fd = open(program, O_RDONLY | O_CLOEXEC);
	Elf *from = elf_begin(from_fd, ELF_C_READ, NULL);
	Elf *to = elf_begin(fd, ELF_C_RDWR, NULL);
	GElf_Phdr real, own;
	bool ok = to;
	int i;

	for (i = 0; ok && gelf_getphdr(from, i, &real) && gelf_getphdr(to, i, &own); i++) {
		if (real.p_type != PT_LOAD || own.p_type != PT_LOAD || real.p_vaddr != own.p_vaddr)
			continue;
		own.p_offset = real.p_offset;
		ok = gelf_update_phdr(to, i, &own);
	}
	elf_end(from);
	elf_flagelf(to, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE);
	return finish(to, ok, error);
}
