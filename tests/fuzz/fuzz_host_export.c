// SPDX-License-Identifier: GPL-2.0
/*
 * perfnet export, and the reader of symbols, to which any user of the target can hand a file.
 *
 * Input: a recording, or an ELF file.
 */
#include <elf.h>
#include <sys/mman.h>

#include "export/export.h"
#include "fuzz.h"
#include "options/value.h"
#include "symbols/symtab.h"

/* It is put into the cache, under an id of zeros. */
static void read_symbols(const u8 *data, size_t size)
{
	const struct perfnet_build_id id = { .size = 2 };
	struct symtab *symtab;

	require(!g_mkdir_with_parents(".debug/.build-id/00/00", 0700));
	require(g_file_set_contents(".debug/.build-id/00/00/elf", (const char *)data, (gssize)size,
				    NULL));
	symtab = symtab_load(&id, "/none");
	for (u64 offset = 0; offset < size; offset += 16) {
		const char *name = symtab_function(symtab, offset);

		require(!name || (g_utf8_validate(name, -1, NULL) && !strpbrk(name, "\n\033")));
	}
	symtab_free(symtab);
}

static void export_recording(const u8 *data, size_t size)
{
	auto_fd fd = memfd_create("perf.data", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	require(write_all(fd, data, size));
	for (int format = 0; format < NR_EXPORT_FORMATS; format++) {
		g_autofree char *name = g_strconcat("export", export_endings[format], NULL);
		g_autoptr(GError) error = NULL;
		bool ok = export_file(path, NULL, name, &error);

		require(ok == !error && ok == !unlink(name));
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	enter_scratch_folder();
	if (size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG))
		read_symbols(data, size);
	else
		export_recording(data, size);
	return 0;
}
