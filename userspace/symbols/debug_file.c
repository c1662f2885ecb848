// SPDX-License-Identifier: GPL-2.0
/* Finds symbols for a stripped file: in a debug file of the target or the host, or in itself. */
#include <zlib.h>

#include "symbols/elf_coverage.h"
#include "symbols/elf_write.h"
#include "symbols/files.h"
#include "symbols/fingerprint_db.h"
#include "symbols/local.h"
#include "util/message.h"

#define DEBUG_ROOT	"/usr/lib/debug"

/* This many requests are enough for the checksum of the largest file. */
#define MOST_TRIES	4096

/* A symbol table that perfnet generated may lack names, so it does not count as a debug file. */
static bool has_debug_file(const struct file *file)
{
	g_autofree char *path = cache_find(&file->id, "debug");
	struct elf_facts facts;

	return elf_inspect(path, &facts) && !facts.is_generated;
}

bool file_has_symbols(const struct file *file)
{
	g_autofree char *path = cache_find(&file->id, "elf");
	struct elf_facts facts;

	return (elf_inspect(path, &facts) && elf_has_all_names(&facts)) || has_debug_file(file) ||
	       (path && local_debug_file_exists(&file->id));
}

/* perf finds the host's own debug file by itself, so the cache has no copy. */
char *file_debug_path(const struct file *file)
{
	return cache_find(&file->id, "debug") ?: local_debug_file(&file->id);
}

static bool has_crc(const char *path, u32 crc)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);

	return file && crc32_z(0, (const u8 *)g_mapped_file_get_contents(file),
			       g_mapped_file_get_length(file)) == crc;
}

/* Packaging may change a debug file's CRC, so a matching build-id that is not shared will do. */
static bool debug_file_matches(const struct file *file, const char *program, const char *debug)
{
	const struct fingerprint ours = fingerprint_of(program), theirs = fingerprint_of(debug);
	struct elf_facts stripped, facts;

	if (!elf_inspect(program, &stripped) || !elf_inspect(debug, &facts) ||
	    !fingerprints_agree(&ours, &theirs))
		return false;
	if (!*stripped.link || facts.has_code)
		return true;
	return (*facts.linker_id && !strcmp(facts.linker_id, stripped.linker_id) &&
		!id_is_shared(&file->note_id)) || has_crc(debug, stripped.link_crc);
}

static bool add_symbol_table(const struct file *file, const char *program, const char *from,
			     GError **error)
{
	g_autoptr(GStringChunk) texts = g_string_chunk_new(64 << 10);
	g_autoptr(GArray) symbols = elf_extract_symbols(from, texts);
	const struct elf_image image = { .type = ET_DYN, .symbols = symbols, .program = program };

	return !symbols->len || cache_add_image(&image, &file->id, file->name, "debug", error);
}

/* perf reads the "debug" part of an entry when the "elf" part is stripped. */
bool file_add_debug(const struct file *file, struct cache_temp *temp, GError **error)
{
	g_autofree char *program = cache_find(&file->id, "elf");
	struct elf_facts facts, stripped;

	if (has_debug_file(file) || !debug_file_matches(file, program, temp->path))
		return true;

	elf_inspect(temp->path, &facts);
	if (!facts.has_symbols || (facts.has_code && !facts.has_statics))
		return true;

	/* perf cannot read a program with no sections, and perf 7 crashes on a debug file alone. */
	if (!facts.has_code && elf_inspect(program, &stripped) && !stripped.has_sections)
		return add_symbol_table(file, program, temp->path, error);
	return elf_unpack_symbols(temp->fd, error) && elf_hide_traps(temp->fd, error) &&
	       (facts.has_code || elf_copy_segments(temp->fd, program, error)) &&
	       ((facts.perf_finds_id && id_equal(&facts.id, &file->id)) ||
		elf_set_id(temp->fd, &file->id, error)) &&
	       cache_overwrite(temp, &file->id, file->name, "debug", error);
}

static void add_debuglink_paths(GPtrArray *paths, const char *folder, const char *link)
{
	/* Packages of a system with /usr merged may know a file by either of its paths. */
	const char *other = g_str_has_prefix(folder, "/usr/") ? folder + strlen("/usr") : NULL;

	g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
	g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
	g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, folder, link, NULL));
	g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, other ?: "usr", other ? "" : folder,
						link, NULL));
}

static GPtrArray *debug_file_paths(const char *name, const struct elf_facts *facts)
{
	static const char *const roots[] = {
		DEBUG_ROOT, "/usr/local/lib/debug", "/run/current-system/sw/lib/debug",
	};
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *folder = g_path_get_dirname(name);
	g_autofree char *base = g_path_get_basename(name);
	g_autofree char *suffixed = g_strconcat(base, ".debug", NULL);

	if (*facts->link && !strchr(facts->link, '/'))
		add_debuglink_paths(paths, folder, facts->link);
	if (!*facts->linker_id)
		return paths;

	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++)
		g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", roots[i],
						       facts->linker_id, facts->linker_id + 2));
	if (!*facts->link) {
		add_debuglink_paths(paths, folder, suffixed);
		add_debuglink_paths(paths, folder, base);
	}
	return paths;
}

/*
 * Each path is tried in the program's root, then in init's. A target serves the file by build-id
 * alone if it is an older one, or if the program has no sections.
 */
static GPtrArray *hold_calls_for(const struct files *files, const struct file *file,
				 const GPtrArray *paths, bool has_sections)
{
	GPtrArray *calls = g_ptr_array_new_with_free_func(call_free);

	for (guint i = 0; i < 2 * paths->len; i++) {
		bool in_inits = i >= paths->len;
		const char *path = paths->pdata[i - in_inits * paths->len];

		if (files->target->caps & PERFNET_CAP_NAMES && has_sections)
			g_ptr_array_add(calls, hold_call(PERFNET_HOLD_DEBUG, in_inits,
							 file->held.handle, NULL, path));
		else if (file->note_id.size)
			g_ptr_array_add(calls, hold_call(PERFNET_HOLD_PATH,
							 in_inits ? 0 : file->pid, 0, file, path));
	}
	return calls;
}

/* The target computes a CRC a piece for each request, so that its rings do not wait. */
static struct held hold_after_checksum(struct files *files, const struct call *first)
{
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		g_autoptr(GError) refusal = NULL;
		g_autoptr(GByteArray) reply = link_call(files->target->link, first->type,
							first->request->data, first->request->len,
							&refusal);

		if (reply || refusal->code != EINPROGRESS)
			return held_from_reply(files, reply);
	}
	return (struct held) {};
}

static bool fetch_debug_file(struct files *files, struct file *file, const struct held *held,
			     const char *path, GError **error)
{
	auto_cache_temp temp = CACHE_TEMP_INIT;

	return cache_temp_open(&temp, error) &&
	       files_download(files, held, path, PERFNET_MAX_FILE, &temp, error) &&
	       file_add_debug(file, &temp, error);
}

bool files_fetch_debug(struct files *files, struct file *file, GError **error)
{
	g_autofree char *program = cache_find(&file->id, "elf");
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) paths = NULL;
	g_autoptr(GPtrArray) calls = NULL;
	struct elf_facts facts;
	bool ok = true;

	if (!elf_inspect(program, &facts))
		return true;
	paths = debug_file_paths(file->name, &facts);
	calls = hold_calls_for(files, file, paths, facts.has_sections);
	if (!link_call_all(files->target->link, calls, error))
		return false;

	g_hash_table_add(tried, GSIZE_TO_POINTER(file->held.handle));
	for (guint i = 0; i < calls->len; i++) {
		const struct call *call = calls->pdata[i];
		const char *path = (char *)call->request->data + sizeof(struct perfnet_hold);
		bool is_needed = ok && !has_debug_file(file);
		struct held held = held_from_reply(files, call->reply);

		if (is_needed && call->refusal && call->refusal->code == EINPROGRESS)
			held = hold_after_checksum(files, call);
		if (is_needed && held.handle &&
		    g_hash_table_add(tried, GSIZE_TO_POINTER(held.handle)))
			ok = fetch_debug_file(files, file, &held, path, error);
		held_release(files, &held);
	}
	return ok;
}

static bool add_from_host(const struct file *file, const char *program, GError **error)
{
	g_autoptr(GPtrArray) paths = local_debug_files(program);

	for (guint i = 0; i <= paths->len && !has_debug_file(file); i++) {
		g_autofree char *path = i < paths->len ? g_strdup(paths->pdata[i]) :
							 local_ask_debuginfod(program);
		auto_cache_temp temp = CACHE_TEMP_INIT;

		if (path &&
		    (!cache_temp_open(&temp, error) || !cache_temp_copy(&temp, path, error) ||
		     !file_add_debug(file, &temp, error)))
			return false;
	}
	return true;
}

/* A partly stripped symbol table must not hide a debug file, nor lend its names to other code. */
static bool fix_symbol_table(const struct file *file, const char *program, bool has_table,
			     GError **error)
{
	bool drop_table = has_table && file_has_symbols(file);
	auto_cache_temp temp = CACHE_TEMP_INIT;

	return !(drop_table || elf_has_unsized_symbol(program)) ||
	       (cache_temp_open(&temp, error) && cache_temp_copy(&temp, program, error) &&
		elf_size_symbols(temp.fd, drop_table, error) &&
		cache_replace(&temp, program, error));
}

static bool add_debug_info(const struct file *file, GError **error)
{
	g_autofree char *program = file->kind == FILE_ELF ? cache_find(&file->id, "elf") : NULL;
	struct elf_facts facts;

	if (!elf_inspect(program, &facts) || elf_has_all_names(&facts))
		return true;
	if (!file_has_symbols(file) && !add_from_host(file, program, error))
		return false;
	if (!facts.has_symbols && !file_has_symbols(file) && !cache_has(&file->id, "debug") &&
	    !add_symbol_table(file, program, program, error))
		return false;
	return fix_symbol_table(file, program, facts.has_symbols, error);
}

void files_add_debug_info(struct files *files)
{
	for (; files->fetching && files->debug_searched < files->fetched->len;
	     files->debug_searched++) {
		g_autoptr(GError) error = NULL;

		message_status("looking for debug symbols: %u of %u", files->debug_searched + 1,
			       files->fetched->len);
		if (!add_debug_info(files->fetched->pdata[files->debug_searched], &error))
			message_warn("%s", error->message);
	}
	message_clear_status();
}
