// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "ssh/payload.h"
#include "ssh/strip.h"
#include "util/machine.h"

#define MAX_DEPTH	8

static const struct {
	const char *pattern;
	u16 number;
} machines[] = {
	{ "x86_64", EM_X86_64 },	{ "i?86", EM_386 },
	{ "aarch64*", EM_AARCH64 },	{ "arm*", EM_ARM },
	{ "riscv*", EM_RISCV },		{ "ppc64*", EM_PPC64 },
	{ "s390*", EM_S390 },		{ "mips*", EM_MIPS },
};

/* The host checks this, since the target's shell would run a foreign program as a script. */
static bool elf_fits_machine(const Elf32_Ehdr *header, const char *machine)
{
	u16 number = header->e_ident[EI_DATA] == ELFDATA2MSB ? be16toh(header->e_machine) :
							       le16toh(header->e_machine);

	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		if (g_pattern_match_simple(machines[i].pattern, machine))
			return number == machines[i].number;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		if (number == machines[i].number)
			return false;
	}
	return true;
}

/* Errors say only what is wrong; the callers know the remedy. */
static GBytes *read_elf(const char *path, const char *machine, GError **error)
{
	g_autofree char *data = NULL;
	gsize len;

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
	    !g_file_get_contents(path, &data, &len, NULL))
		fail(error, ENOENT, "%s is not a file that can be read", path);
	else if (len < sizeof(Elf32_Ehdr) || memcmp(data, ELFMAG, SELFMAG) != 0)
		fail(error, ENOEXEC, "%s is not an uncompressed ELF file", path);
	else if (!elf_fits_machine((Elf32_Ehdr *)data, machine))
		fail(error, ENOEXEC, "%s is not built for %s", path, machine);
	else
		return g_bytes_new_take(g_steal_pointer(&data), len);
	return NULL;
}

/* Returns the first word of a .modinfo entry, or "". A stripped module still has that section. */
static char *modinfo(GBytes *module, const char *name)
{
	g_autofree char *tag = g_strdup_printf("%c%s=", '\0', name);
	const char *data = g_bytes_get_data(module, NULL);
	const char *end = data + g_bytes_get_size(module);
	size_t tag_len = strlen(name) + 2;
	const char *found = memmem(data, end - data, tag, tag_len);

	if (!found)
		return g_strdup("");
	found += tag_len;
	return g_strdelimit(g_strndup(found, MIN(end - found, 64)), " ", '\0');
}

/* With symbol versions the kernel ignores the release, but perf's structures may still differ. */
static GBytes *read_module(const char *path, const char *machine, const char *release,
			   GError **error)
{
	g_autoptr(GBytes) module = read_elf(path, machine, error);
	g_autofree char *name = module ? modinfo(module, "name") : NULL;
	g_autofree char *built_for = module ? modinfo(module, "vermagic") : NULL;

	if (!module)
		return NULL;
	if (!g_str_equal(name, "perfnet"))
		fail(error, ENOEXEC, "%s is not the perfnet module", path);
	else if (!g_str_equal(built_for, release))
		fail(error, ENOEXEC, "%s is built for Linux %s", path, built_for);
	else
		return strip_module(module) ?: g_steal_pointer(&module);
	return NULL;
}

static GBytes *find_module(const char *folder, int depth, const char *machine, const char *release)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	GBytes *module = NULL;
	const char *name;

	while (dir && !module && (name = g_dir_read_name(dir))) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (g_pattern_match_simple("perfnet*.ko", name))
			module = read_module(path, machine, release, NULL);
		else if (depth < MAX_DEPTH && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
			module = find_module(path, depth + 1, machine, release);
	}
	return module;
}

GBytes *payload_module(const char *path, const char *machine, const char *release, GError **error)
{
	bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
	g_autoptr(GError) unfit = NULL;
	GBytes *module = is_folder ? find_module(path, 0, machine, release) :
				     read_module(path, machine, release, &unfit);

	if (!module && is_folder)
		fail(&unfit, ENOENT, "%s holds no perfnet.ko that fits", path);
	if (unfit)
		fail(error, unfit->code,
		     "%s; the target runs %s on %s, so 'make module' with its headers as KDIR",
		     unfit->message, release, machine);
	return module;
}

static GBytes *installed_mini(const char *machine)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(program ?: "/usr/bin/perfnet");
	g_autofree char *beside = g_strconcat(folder, "/perfnet-mini", NULL);
	const char *family = *machine_of(machine)->name ? machine_of(machine)->name : machine;
	g_autofree char *installed = g_strconcat(folder, "/../lib/perfnet/perfnet-mini-", family,
						 NULL);

	/* The name comes from the target, which must not choose a file of the host's with it. */
	if (strchr(machine, '/'))
		return NULL;
	return read_elf(beside, machine, NULL) ?: read_elf(installed, machine, NULL);
}

GBytes *payload_mini(const char *path, const char *machine, GError **error)
{
	g_autoptr(GError) unfit = NULL;
	GBytes *mini = path ? read_elf(path, machine, &unfit) : installed_mini(machine);

	if (!mini && !path)
		fail(&unfit, ENOENT, "there is no mini recorder for %s", machine);
	if (unfit)
		fail(error, unfit->code, "%s; give --module, or give --mini one from 'make mini'",
		     unfit->message);
	return mini;
}
