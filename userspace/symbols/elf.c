// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <gelf.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "symbols/elf.h"

/* In a symbol's version: only programs that were linked long ago call this one. */
#define VERSION_IS_OLD	0x8000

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

/* Files there look regular, but reading one can use up a log or touch a device. */
static bool is_made_by_kernel(const char *path)
{
	struct statfs fs;

	return statfs(path, &fs) || fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ||
	       fs.f_type == DEBUGFS_MAGIC || fs.f_type == TRACEFS_MAGIC;
}

/* The path may come from a target, so nothing but a regular file is opened. */
static struct elf_file elf_open(const char *path)
{
	struct elf_file file = { -1, NULL };

	elf_version(EV_CURRENT);
	if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !is_made_by_kernel(path))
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

static bool has_function(Elf_Scn *section)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;
	int i;

	for (i = 0; gelf_getsym(data, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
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
			facts->has_exports = has_function(section);
		else if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
			facts->has_code = true;
	}

	/* A file may have been stripped of its section headers too. */
	for (i = 0; !facts->id.size && gelf_getphdr(file.elf, i, &segment); i++) {
		Elf_Type type = segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;

		if (segment.p_type == PT_NOTE)
			find_id(elf_getdata_rawchunk(file.elf, (int64_t)segment.p_offset,
						     segment.p_filesz, type),
				&facts->id);
	}
	return true;
}

static Elf_Data *section_data(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header)) {
		if (header->sh_type == type)
			return elf_getdata(section, NULL);
	}
	return NULL;
}

/* How many functions in one table are called @name: 0, 1, or 2 for several. */
static int find_function(Elf *elf, GElf_Word table, const char *name, GElf_Sym *found)
{
	GElf_Shdr header = {};
	Elf_Data *versions = table == SHT_DYNSYM ? section_data(elf, SHT_GNU_versym, &header) :
						   NULL;
	Elf_Data *symbols = section_data(elf, table, &header);
	GElf_Versym version;
	GElf_Sym symbol;
	int i, count = 0;

	for (i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) ||
		    (gelf_getversym(versions, i, &version) && version & VERSION_IS_OLD))
			continue;
		if (count && symbol.st_value != found->st_value)
			return 2;
		*found = symbol;
		count = 1;
	}
	return count;
}

bool elf_function_offset(const char *program, const char *names, const char *function,
			 u64 *offset, GError **error)
{
	auto_elf code = elf_open(program);
	auto_elf table = elf_open(names);
	GElf_Sym symbol = {};
	GElf_Phdr segment;
	int i, count;

	count = find_function(code.elf, SHT_DYNSYM, function, &symbol) ?:
		find_function(table.elf, SHT_SYMTAB, function, &symbol);
	if (count > 1)
		return fail(error, ERROR_USAGE,
			    "several functions are called '%s'; use --probe with perf probe -D",
			    function);
	if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
		return fail(error, ERROR_USAGE,
			    "'%s' only chooses among versions for each CPU; name one of those",
			    function);

	for (i = 0; count && gelf_getphdr(code.elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD &&
		    symbol.st_value - segment.p_vaddr < segment.p_filesz) {
			*offset = symbol.st_value - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return fail(error, ERROR_USAGE, "it has no function '%s'; if it is stripped, give --symfs",
		    function);
}
