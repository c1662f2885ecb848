// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <ftw.h>
#include <link.h>
#include <sys/auxv.h>

#include "symbols/cache.h"
#include "symbols/elf.h"
#include "symbols/local.h"
#include "util/message.h"
#include "util/signals.h"

struct symfs_file {
	char *path;
	bool has_code, has_symbols;
};

/* Arrays of struct symfs_file: by the build-id in hex, and for debug files by "/" and their name. */
static GHashTable *symfs_files;

static void index_as(const char *key, const struct symfs_file *found)
{
	GArray *list = g_hash_table_lookup(symfs_files, key);

	if (!list) {
		list = g_array_new(false, false, sizeof(*found));
		g_hash_table_insert(symfs_files, g_strdup(key), list);
	}
	g_array_append_vals(list, found, 1);
}

static int index_file(const char *path, const struct stat *status G_GNUC_UNUSED, int type,
		      struct FTW *place G_GNUC_UNUSED)
{
	struct elf_facts facts;

	if (type == FTW_D || !elf_inspect(path, &facts) || (!*facts.linker_id && facts.has_code))
		return signals_count();

	index_as(*facts.linker_id ? facts.linker_id : strrchr(path, '/'),
		 &(struct symfs_file){ g_strdup(path), facts.has_code, elf_has_all_names(&facts) });
	message_status("looking through --symfs: %u files", g_hash_table_size(symfs_files));
	return signals_count();
}

bool local_index(const char *symfs, GError **error)
{
	/* With the dot, nftw() also enters a --symfs that is itself a symbolic link. */
	g_autofree char *root = symfs ? g_build_filename(symfs, ".", NULL) : NULL;

	if (!symfs)
		return true;

	symfs_files = g_hash_table_new(g_str_hash, g_str_equal);
	if (nftw(root, index_file, 32, FTW_PHYS) < 0)
		return fail(error, ERROR_USAGE, "--symfs %s: %s; give a sysroot or a build tree",
			    symfs, g_strerror(errno));
	message_debug("%s has %u build-ids", symfs, g_hash_table_size(symfs_files));
	return true;
}

static const struct symfs_file *in_symfs(const char *key, guint index)
{
	const GArray *list = symfs_files ? g_hash_table_lookup(symfs_files, key) : NULL;

	return list && index < list->len ? &g_array_index(list, struct symfs_file, index) : NULL;
}

static bool file_agrees(const char *path, const struct fingerprint *print)
{
	const struct fingerprint theirs = fingerprint_of(path);

	return fingerprints_agree(print, &theirs);
}

/* Returns NULL too if the matches are different programs, since nothing says which is meant. */
static const char *best_in_symfs(const struct perfnet_build_id *id, const struct fingerprint *print,
				 bool with_code, bool with_symbols)
{
	const struct symfs_file *found, *best = NULL;
	struct fingerprint previous = {};
	char text[ID_TEXT_SIZE];

	for (guint i = 0; (found = in_symfs(id_text(id, text), i)); i++) {
		struct fingerprint theirs;

		if (found->has_code < with_code || found->has_symbols < with_symbols)
			continue;
		theirs = fingerprint_of(found->path);
		if (!fingerprints_agree(print, &theirs))
			continue;
		if (!fingerprints_agree(&previous, &theirs))
			return NULL;
		previous = theirs;
		best = best ?: found;
	}
	return best ? best->path : NULL;
}

/* Whether the host has that build-id at the target's path, where perf would look too. */
static bool is_at_own_path(const struct perfnet_build_id *id, const char *name,
			   struct elf_facts *facts)
{
	return *name == '/' && !g_str_has_prefix(name, "/proc/") && elf_inspect(name, facts) &&
	       id_equal(&facts->id, id);
}

static char *system_debug_file(const char *hex)
{
	return g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2 * !!*hex);
}

char *local_debug_file(const struct perfnet_build_id *id)
{
	char text[ID_TEXT_SIZE];
	g_autofree char *path = system_debug_file(id_text(id, text));

	return access(path, R_OK) ? NULL : g_steal_pointer(&path);
}

bool local_debug_file_exists(const struct perfnet_build_id *id)
{
	g_autofree char *path = local_debug_file(id);

	return path;
}

bool local_knows(const struct perfnet_build_id *id, const char *name)
{
	char text[ID_TEXT_SIZE];
	struct elf_facts facts;

	return cache_has(id, "elf") || cache_has(id, "debug") || in_symfs(id_text(id, text), 0) ||
	       local_debug_file_exists(id) || is_at_own_path(id, name, &facts);
}

bool local_agrees(const struct perfnet_build_id *id, const char *name,
		  const struct fingerprint *print)
{
	char text[ID_TEXT_SIZE];
	const struct fingerprint names = { .names = print->names };
	g_autofree char *cached = cache_find(id, "elf");
	g_autofree char *debug = cache_find(id, "debug");
	g_autofree char *system = system_debug_file(id_text(id, text));
	struct elf_facts facts;

	/* A "debug" part may hold only names, and was checked against the "elf" part. */
	return file_agrees(cached ?: debug, print) && file_agrees(debug, &names) &&
	       file_agrees(system, print) &&
	       (!is_at_own_path(id, name, &facts) || file_agrees(name, print));
}

char *local_program(const struct perfnet_build_id *id, const char *name,
		    const struct fingerprint *print)
{
	const char *best = best_in_symfs(id, print, true, true);
	struct elf_facts facts;

	if (!best && is_at_own_path(id, name, &facts))
		best = name;
	return g_strdup(best ?: best_in_symfs(id, print, true, false));
}

bool local_has_names(const struct perfnet_build_id *id, const char *name,
		     const struct fingerprint *print)
{
	g_autofree char *program = local_program(id, name, print);
	struct elf_facts facts;

	return elf_inspect(program, &facts) &&
	       (elf_has_all_names(&facts) || local_debug_file_exists(id) ||
		best_in_symfs(id, print, false, true));
}

GPtrArray *local_debug_files(const char *program)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *system = NULL;
	g_autofree char *link = NULL;
	const struct symfs_file *found;
	struct elf_facts facts;

	elf_inspect(program, &facts);
	link = g_strconcat("/", facts.link, NULL);
	system = system_debug_file(facts.linker_id);
	for (guint i = 0; (found = in_symfs(facts.linker_id, i)); i++) {
		if (found->has_symbols)
			g_ptr_array_add(paths, g_strdup(found->path));
	}
	for (guint i = 0; (found = in_symfs(link, i)); i++)
		g_ptr_array_add(paths, g_strdup(found->path));
	if (!access(system, R_OK))
		g_ptr_array_add(paths, g_steal_pointer(&system));
	return paths;
}

/* libdebuginfod is loaded only when needed, since it brings an HTTP and a TLS library along. */
char *local_ask_debuginfod(const char *program)
{
	const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
	typeof(debuginfod_find_debuginfo) *find;
	static debuginfod_client *client;
	typeof(debuginfod_begin) *begin;
	struct elf_facts facts;
	char *path = NULL;
	auto_fd fd = -1;
	void *library;

	if (!servers || !*servers || !elf_inspect(program, &facts) || !*facts.linker_id)
		return NULL;

	library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	if (!library) {
		message_debug("cannot use debuginfod: %s", dlerror());
		return NULL;
	}

	begin = dlsym(library, "debuginfod_begin");
	find = dlsym(library, "debuginfod_find_debuginfo");
	client = client ?: begin();
	fd = client ? find(client, (const u8 *)facts.linker_id, 0, &path) : -1;
	return fd < 0 ? NULL : path;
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
