// SPDX-License-Identifier: GPL-2.0
/*
 * Older versions of perfnet cached a kernel with no "elf" part, and a module with a file offset for
 * its text. perf gets wrong names from both. All such entries are repaired, whichever target is
 * being recorded, so that earlier recordings gain too.
 */
#include "symbols/cache.h"
#include "symbols/elf_write.h"
#include "symbols/kallsyms.h"
#include "util/message.h"

static void upgrade_kernel(const char *entry, GError **error)
{
	const char *hex = strrchr(entry, '/') + 1;
	struct perfnet_build_id id = { .size = PERFNET_BUILD_ID_SIZE };

	if (strlen(hex) != ID_TEXT_SIZE - 1)
		return;
	for (size_t i = 0; i < id.size; i++)
		id.bytes[i] = (g_ascii_xdigit_value(hex[2 * i]) & 15) << 4 |
			      (g_ascii_xdigit_value(hex[2 * i + 1]) & 15);
	kallsyms_add_elf(&id, NULL, error);
}

static void upgrade_module(const char *entry, GError **error)
{
	g_autofree char *path = g_build_filename(entry, "elf", NULL);
	auto_elf file = elf_open(path);
	auto_cache_temp temp = CACHE_TEMP_INIT;
	GElf_Shdr text;

	if (gelf_getclass(file.elf) == ELFCLASS64 && elf_next_section(file.elf, NULL, &text) &&
	    text.sh_type == SHT_NOBITS && text.sh_offset && cache_temp_open(&temp, error) &&
	    cache_temp_copy(&temp, path, error) && elf_zero_text_offset(temp.fd, error))
		cache_replace(&temp, path, error);
}

static void visit_folder(const char *folder, const char *suffix,
			 void (*visit)(const char *path, GError **error), GError **error)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	const char *name;

	while (dir && !*error && (name = g_dir_read_name(dir))) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (g_str_has_suffix(name, suffix))
			visit(path, error);
	}
}

static void upgrade_module_builds(const char *folder, GError **error)
{
	visit_folder(folder, "", upgrade_module, error);
}

void cache_upgrade(void)
{
	g_autofree char *kernels = cache_path(KERNEL_NAME);
	g_autofree char *modules = cache_path("perfnet");
	g_autoptr(GError) error = NULL;

	visit_folder(kernels, "", upgrade_kernel, &error);
	visit_folder(modules, ".ko", upgrade_module_builds, &error);
	if (error)
		message_warn("older entries may give wrong names: %s", error->message);
}
