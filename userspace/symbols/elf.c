// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "symbols/elf.h"

/* Files of /proc and /sys look regular, but reading one can drain a log or touch a device. */
static bool is_made_by_kernel(const char *path)
{
	struct statfs fs;

	return statfs(path, &fs) || fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ||
	       fs.f_type == DEBUGFS_MAGIC || fs.f_type == TRACEFS_MAGIC;
}

/* The path may come from a target, so nothing but a regular file is opened. */
struct elf_file elf_open(const char *path)
{
	struct elf_file file = { -1, NULL };

	elf_version(EV_CURRENT);
	if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR) && !is_made_by_kernel(path))
		file.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file.fd >= 0)
		file.elf = elf_begin(file.fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (elf_kind(file.elf) != ELF_K_ELF)
		elf_end(g_steal_pointer(&file.elf));
	return file;
}

void elf_close(struct elf_file *file)
{
	elf_end(file->elf);
	close_fd(&file->fd);
}

Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	section = elf_nextscn(elf, section);
	return section && gelf_getshdr(section, header) ? section : NULL;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_next_section(elf, section, header)) &&
	       g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
		;
	return section;
}

/* Returns the contents of the first GNU note of @type, or NULL. */
static const u8 *find_note(Elf_Scn *section, u32 type, size_t *size)
{
	Elf_Data *data = elf_getdata(section, NULL);
	size_t next = 0, name, value;
	GElf_Nhdr note;

	while (data && (next = gelf_getnote(data, next, &note, &name, &value))) {
		if (note.n_type == type && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp((char *)data->d_buf + name, ELF_NOTE_GNU, note.n_namesz)) {
			*size = note.n_descsz;
			return (u8 *)data->d_buf + value;
		}
	}
	return NULL;
}

/* perf looks for the build-id only in the first of these sections that a file has. */
static bool perf_finds_id(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(elf, ".note.gnu.build-id", &header) ?:
			   elf_section_named(elf, ".notes", &header) ?:
			   elf_section_named(elf, ".note", &header);
	size_t size;

	return find_note(section, NT_GNU_BUILD_ID, &size);
}

static void set_linker_id(struct elf_facts *facts, const u8 *bytes, size_t size)
{
	for (size_t i = 0; bytes && size <= LONGEST_LINKER_ID && i < size; i++)
		snprintf(facts->linker_id + 2 * i, 3, "%02x", bytes[i]);
}

bool elf_has_function(Elf_Scn *table, int binding)
{
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		if (elf_is_function(&symbol) &&
		    (binding < 0 || GELF_ST_BIND(symbol.st_info) == binding))
			return true;
	}
	return false;
}

static void inspect_section(Elf_Scn *section, const GElf_Shdr *header, struct elf_facts *facts)
{
	const u8 *former;
	size_t size = 0;

	facts->has_sections = true;
	if (header->sh_type == SHT_NOTE && !*facts->linker_id) {
		former = find_note(section, NT_FORMER_BUILD_ID, &size);
		set_linker_id(facts, former, size);
	} else if (header->sh_type == SHT_SYMTAB) {
		facts->has_statics = header->sh_flags & SHF_COMPRESSED ||
				     elf_has_function(section, STB_LOCAL);
		facts->has_symbols = facts->has_statics || elf_has_function(section, -1);
	} else if (header->sh_type == SHT_PROGBITS && header->sh_flags & SHF_EXECINSTR) {
		facts->has_code = true;
	}
}

bool elf_inspect(const char *path, struct elf_facts *facts)
{
	auto_elf file = elf_open(path);
	Elf_Scn *section = NULL;
	const void *id = NULL;
	GElf_Shdr header;
	ssize_t size;

	*facts = (struct elf_facts) {};
	if (!file.elf)
		return false;

	while ((section = elf_next_section(file.elf, section, &header)))
		inspect_section(section, &header, facts);

	size = dwelf_elf_gnu_build_id(file.elf, &id);
	if (size > 0)
		facts->id = id_from(id, MIN(size, PERFNET_BUILD_ID_SIZE));
	if (size > 0 && !*facts->linker_id &&
	    !elf_section_named(file.elf, GIVEN_ID_SECTION, &header))
		set_linker_id(facts, id, size);
	facts->is_generated = facts->has_symbols && !facts->has_statics && !facts->has_code &&
			      !elf_section_named(file.elf, ".shstrtab", &header);
	facts->perf_finds_id = perf_finds_id(file.elf);
	g_strlcpy(facts->link, dwelf_elf_gnu_debuglink(file.elf, &facts->link_crc) ?: "",
		  sizeof(facts->link));
	return true;
}
