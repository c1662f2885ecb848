// SPDX-License-Identifier: GPL-2.0
#include <gelf.h>
#include <sys/mman.h>

#include "ssh/strip.h"

#define SIGNED	"~Module signature appended~\n"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* A debug section is emptied and not removed, so that every section keeps its number. */
static bool copy_section(Elf *in, size_t names, Elf_Scn *from, Elf_Scn *to)
{
	Elf_Data *source = elf_rawdata(from, NULL);
	Elf_Data *data = elf_newdata(to);
	const char *name;
	GElf_Shdr header;

	if (!data || !gelf_getshdr(from, &header))
		return false;

	name = elf_strptr(in, names, header.sh_name);
	if (name && strstr(name, ".debug_") && !(header.sh_flags & SHF_ALLOC)) {
		header.sh_flags &= ~SHF_COMPRESSED;
		header.sh_size = 0;
	} else if (source) {
		data->d_buf = source->d_buf;
		data->d_size = source->d_size;
	} else if (header.sh_size) {
		return false;
	}
	data->d_align = header.sh_addralign ?: 1;
	return gelf_update_shdr(to, &header);
}

static bool copy_elf(Elf *in, Elf *out)
{
	Elf_Scn *section = NULL;
	GElf_Ehdr header;

	if (!gelf_getehdr(in, &header) || !gelf_newehdr(out, gelf_getclass(in)) ||
	    !gelf_update_ehdr(out, &header))
		return false;

	while ((section = elf_nextscn(in, section))) {
		if (!copy_section(in, header.e_shstrndx, section, elf_newscn(out)))
			return false;
	}
	return elf_update(out, ELF_C_WRITE) > 0;
}

GBytes *strip_module(GBytes *module)
{
	auto_fd fd = memfd_create("perfnet.ko", MFD_CLOEXEC);
	size_t size = g_bytes_get_size(module);
	g_autofree char *image = g_memdup2(g_bytes_get_data(module, NULL), size);
	g_autoptr(GMappedFile) result = NULL;
	g_autoptr(Elf) in = NULL;
	g_autoptr(Elf) out = NULL;

	if (size < strlen(SIGNED) || !memcmp(image + size - strlen(SIGNED), SIGNED, strlen(SIGNED)))
		return NULL;

	elf_version(EV_CURRENT);
	in = elf_memory(image, size);
	out = elf_begin(fd, ELF_C_WRITE, NULL);
	if (in && out && copy_elf(in, out))
		result = g_mapped_file_new_from_fd(fd, false, NULL);
	return result ? g_mapped_file_get_bytes(result) : NULL;
}
