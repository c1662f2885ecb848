// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <ftw.h>
#include <link.h>
#include <sys/auxv.h>

#include "symbols/local.h"
#include "util/message.h"
#include "util/signals.h"

struct found {
	struct perfnet_build_id id;
	char *program;
	char *symbols;
};

static GHashTable *symfs_files;

static int index_file(const char *path, const struct stat *status G_GNUC_UNUSED, int type,
		      struct FTW *place G_GNUC_UNUSED)
{
	struct elf_facts facts;
	struct found *found;

	if (type == FTW_D || !elf_inspect(path, &facts) || !facts.id.size)
		return signals_count();

	found = g_hash_table_lookup(symfs_files, &facts.id);
	if (!found) {
		found = g_new0(struct found, 1);
		found->id = facts.id;
		g_hash_table_add(symfs_files, found);
		message_status("looking through --symfs: %u files", g_hash_table_size(symfs_files));
	}
	if (facts.has_code && (!found->program || facts.has_symbols)) {
		g_free(found->program);
		found->program = g_strdup(path);
	}
	if (facts.has_symbols && !found->symbols)
		found->symbols = g_strdup(path);
	return signals_count();
}

bool local_index(const char *symfs, GError **error)
{
	/* The dot makes a tree that is itself a link count. */
	g_autofree char *root = symfs ? g_build_filename(symfs, ".", NULL) : NULL;

	if (!symfs)
		return true;

	symfs_files = g_hash_table_new(id_hash, id_equal);
	if (nftw(root, index_file, 32, FTW_PHYS) < 0)
		return fail(error, ERROR_USAGE, "--symfs %s: %s; give a sysroot or a build tree",
			    symfs, g_strerror(errno));
	message_debug("%s has %u build-ids", symfs, g_hash_table_size(symfs_files));
	return true;
}

static const struct found *in_symfs(const struct perfnet_build_id *id)
{
	return symfs_files ? g_hash_table_lookup(symfs_files, id) : NULL;
}

char *local_program(const struct perfnet_build_id *id, const char *name)
{
	const struct found *found = in_symfs(id);
	struct elf_facts facts;

	if (found && found->program && found->symbols)
		return g_strdup(found->program);

	/* perf would look at the same path, and the cache would come before it. */
	if (*name == '/' && !g_str_has_prefix(name, "/proc/") && elf_inspect(name, &facts) &&
	    id_equal(&facts.id, id))
		return g_strdup(name);
	return found ? g_strdup(found->program) : NULL;
}

/* Loaded only when needed: it brings an HTTP and a TLS library along. */
static char *ask_debuginfod(const struct perfnet_build_id *id)
{
	static debuginfod_client *client;
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	typeof(debuginfod_find_debuginfo) *find;
	typeof(debuginfod_begin) *begin;
	char *path = NULL;
	auto_fd fd = -1;

	if (!library) {
		message_debug("cannot use debuginfod: %s", dlerror());
		return NULL;
	}

	begin = dlsym(library, "debuginfod_begin");
	find = dlsym(library, "debuginfod_find_debuginfo");
	client = client ?: begin();
	fd = client ? find(client, id->bytes, id->size, &path) : -1;
	return fd < 0 ? NULL : path;
}

char *local_symbols(const struct perfnet_build_id *id, bool far)
{
	const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
	const struct found *found = in_symfs(id);

	if (found && found->symbols)
		return g_strdup(found->symbols);
	return far && servers && *servers ? ask_debuginfod(id) : NULL;
}

bool local_debug_file_exists(const struct perfnet_build_id *id)
{
	char text[ID_TEXT_SIZE];
	g_autofree char *path = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug",
						id_text(id, text), text + 2);

	return !access(path, R_OK);
}

static long read_memory(void *image, void *to, size_t len, u64 offset)
{
	memcpy(to, (const char *)image + offset, len);
	return (long)len;
}

#define Elf_Native_Ehdr ElfW(Ehdr)

const void *local_vdso(const struct perfnet_build_id *id, size_t *len)
{
	Elf_Native_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR);
	struct perfnet_build_id own;

	if (!header || perfnet_elf_build_id(read_memory, header, &own) || !id_equal(&own, id))
		return NULL;
	*len = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return header;
}

bool local_kernel_has(const struct perfnet_build_id *id)
{
	g_autofree char *notes = NULL;
	struct perfnet_build_id own;
	gsize len;

	return local_vdso(id, &len) ||
	       (g_file_get_contents("/sys/kernel/notes", &notes, &len, NULL) &&
		perfnet_notes_build_id(notes, len, 4, &own) && id_equal(&own, id));
}
