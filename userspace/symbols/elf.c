// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <gelf.h>

#include "symbols/elf.h"

struct elf_file {
	int fd;
	Elf *elf;
};

static void elf_close(struct elf_file *file)
{
	elf_end(file->elf);
	close_fd(&file->fd);
}

#define auto_elf	__attribute((cleanup(elf_close))) struct elf_file

/* The path may come from a target, so nothing but a regular file is opened. */
static struct elf_file elf_open(const char *path)
{
	struct elf_file file = { -1, NULL };

	elf_version(EV_CURRENT);
	if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
		file.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file.fd >= 0)
		file.elf = elf_begin(file.fd, ELF_C_READ_MMAP, NULL);
	return file;
}

static void find_id(Elf_Data *data, struct perfnet_build_id *id)
{
	if (data && data->d_buf && !id->size)
		perfnet_notes_build_id(data->d_buf, data->d_size, data->d_align == 8 ? 8 : 4, id);
}

/* The first function that is defined here and, unless @name is NULL, is called that. */
static bool find_function(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, const char *name,
			  GElf_Sym *symbol)
{
	Elf_Data *data = elf_getdata(section, NULL);
	int i;

	for (i = 0; gelf_getsym(data, i, symbol); i++) {
		if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
		    (!name || !g_strcmp0(elf_strptr(elf, header->sh_link, symbol->st_name), name)))
			return true;
	}
	return false;
}

bool elf_inspect(const char *path, struct elf_facts *facts)
{
	auto_elf file = elf_open(path);
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;
	GElf_Sym symbol;
	int i;

	*facts = (struct elf_facts) {};
	if (elf_kind(file.elf) != ELF_K_ELF)
		return false;

	facts->is_64bit = gelf_getclass(file.elf) == ELFCLASS64;
	while ((section = elf_nextscn(file.elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_NOTE)
			find_id(elf_getdata(section, NULL), &facts->id);
		else if (header.sh_type == SHT_SYMTAB)
			facts->has_symbols = true;
		else if (header.sh_type == SHT_DYNSYM)
			facts->has_exports = find_function(file.elf, section, &header, NULL,
							   &symbol);
		else if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
			facts->has_code = true;
	}

	/* A file may have been stripped of its section headers too. */
	for (i = 0; !facts->id.size && gelf_getphdr(file.elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE)
			find_id(elf_getdata_rawchunk(file.elf, (int64_t)segment.p_offset,
						     segment.p_filesz,
						     segment.p_align == 8 ? ELF_T_NHDR8 :
									    ELF_T_NHDR),
				&facts->id);
	}
	return true;
}

u64 elf_function_offset(const char *program, const char *names, const char *function)
{
	auto_elf code = elf_open(program);
	auto_elf table = elf_open(names);
	Elf_Scn *section = NULL;
	bool found = false;
	GElf_Phdr segment;
	GElf_Shdr header;
	GElf_Sym symbol;
	int i;

	while (!found && (section = elf_nextscn(table.elf, section)) &&
	       gelf_getshdr(section, &header))
		found = (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
			find_function(table.elf, section, &header, function, &symbol);

	for (i = 0; found && gelf_getphdr(code.elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD &&
		    symbol.st_value - segment.p_vaddr < segment.p_filesz)
			return symbol.st_value - segment.p_vaddr + segment.p_offset;
	}
	return 0;
}

static bool parse_line(char *line, struct symbol *symbol)
{
	char *after_start, *after_size;

	symbol->start = g_ascii_strtoull(line, &after_start, 16);
	symbol->size = g_ascii_strtoull(after_start, &after_size, 16);
	if (after_start == line || after_size == after_start || !g_ascii_isspace(*after_size))
		return false;

	/* perf prints names as they are. */
	symbol->name = g_strstrip(after_size);
	for (line = symbol->name; *line; line++) {
		if (g_ascii_iscntrl(*line) || ((u8)line[0] == 0xc2 && ((u8)line[1] & 0xe0) == 0x80))
			*line = '?';
	}
	return *symbol->name && symbol->start + symbol->size > symbol->start;
}

GArray *symbols_parse(char *text)
{
	GArray *symbols = g_array_new(false, false, sizeof(struct symbol));
	struct symbol symbol;

	while (text) {
		if (parse_line(strsep(&text, "\n"), &symbol))
			g_array_append_val(symbols, symbol);
	}
	return symbols;
}
