// SPDX-License-Identifier: GPL-2.0
/* Brings the files that samples touched into the cache. */
#include <inttypes.h>

#include "symbols/elf_write.h"
#include "symbols/fingerprint_db.h"
#include "symbols/local.h"
#include "symbols/runtime.h"
#include "util/message.h"

#define READS_AT_ONCE	16

/* While programs come and go, a request to hold one must not queue behind many reads. */
#define URGENT_READS_AT_ONCE	2

static void show_progress(struct files *files, const char *path, u64 done, u64 size)
{
	g_autofree char *base = g_path_get_basename(path);
	g_autofree char *name = escape(base);

	if (now_ns() < files->progress_at)
		return;
	files->progress_at = now_ns() + 100 * NS_PER_MS;
	message_status("fetching symbols: %.30s, %.1f of %.1f MB", name, (double)done / 1e6,
		       (double)size / 1e6);
}

/* A short reply leaves a gap, so the replies after it are dropped and asked for again. */
static bool read_chunks(struct files *files, const struct held *held, struct cache_temp *temp,
			u64 *done, guint most, GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);

	for (u64 at = *done; at < held->size && calls->len < most; at += PERFNET_MAX_READ)
		g_ptr_array_add(calls, read_call(held->handle, at, held->size - at));
	if (!link_call_all(files->target->link, calls, error))
		return false;

	for (guint i = 0; i < calls->len; i++) {
		const struct call *call = calls->pdata[i];

		if (call->refusal)
			return fail(error, EIO, "the target cannot read it: %s",
				    call->refusal->message);
		if (!call->reply->len)
			return fail(error, EIO, "it shrank while it was fetched");
		if (!cache_temp_write(temp, call->reply->data, call->reply->len, error))
			return false;
		*done += call->reply->len;
		if (call->reply->len != PERFNET_MAX_READ)
			break;
	}
	return true;
}

bool files_download(struct files *files, const struct held *held, const char *name, u64 limit,
		    struct cache_temp *temp, GError **error)
{
	g_autofree char *safe = escape(name);
	guint most = files->is_urgent ? URGENT_READS_AT_ONCE : READS_AT_ONCE;
	u64 done = lseek(temp->fd, 0, SEEK_END);

	if (held->size > limit)
		return fail(error, EFBIG, "it is above the limit of %" PRIu64 " MiB", limit >> 20);

	while (done < held->size) {
		show_progress(files, name, done, held->size);
		if (!read_chunks(files, held, temp, &done, most, error) ||
		    (files->is_urgent && !files_hold(files, error)))
			return false;
	}
	message_debug("fetched %s (%" PRIu64 " bytes)", safe, done);
	return true;
}

/* The file must be as it was when it was mapped, and a build-id alone does not prove that. */
static bool download_unchanged(struct files *files, struct file *file, struct cache_temp *temp,
			       GError **error)
{
	/* files_hold() may give @file another handle meanwhile. */
	struct held then = held_share(files, &file->held), now = then;
	struct perfnet_build_id stamp = file->stamp;
	bool ok = files_download(files, &then, file->name, PERFNET_MAX_FILE, temp, error) &&
		  held_refresh(files, &now, error);
	struct fingerprint print;

	held_release(files, &then);
	if (!ok)
		return false;

	print = fingerprint_of(temp->path);
	if ((now.size != then.size || now.changed != then.changed) &&
	    (!file->fingerprint.is_known || !fingerprints_agree(&file->fingerprint, &print)))
		return fail(error, ESTALE, "it was overwritten during the recording");

	file->fingerprint = print;
	if (stamp.size && !file_has_derived_id(file))
		fingerprint_db_add(&stamp, &print);
	return true;
}

static long read_temp(void *temp, void *to, size_t len, u64 offset)
{
	return pread(((struct cache_temp *)temp)->fd, to, len, (off_t)offset);
}

/* The kernel can read a build-id whose length is no multiple of four, but elfutils cannot. */
static bool has_id(struct cache_temp *temp, const struct elf_facts *facts,
		   const struct perfnet_build_id *id)
{
	struct perfnet_build_id note_id;

	return id_equal(&facts->id, id) ||
	       (!perfnet_elf_build_id(read_temp, temp, &note_id) && id_equal(&note_id, id));
}

static bool commit_to_cache(struct file *file, struct cache_temp *temp, const char *part,
			    bool from_target, GError **error)
{
	struct elf_facts facts;

	if (!elf_inspect(temp->path, &facts) ||
	    (file->note_id.size && !has_id(temp, &facts, &file->note_id)))
		return fail(error, ESTALE, "its build-id is not that of the file that was mapped");
	if (!elf_unpack_symbols(temp->fd, error) || !elf_hide_traps(temp->fd, error))
		return false;
	if ((file_has_derived_id(file) || (!facts.perf_finds_id && facts.has_sections)) &&
	    !elf_set_id(temp->fd, &file->id, error))
		return false;

	/* A target may forge any id, so its file must not hide the host's own copy from perf. */
	if (from_target && (local_kernel_has(&file->id) ||
			    (facts.has_symbols && local_debug_file_exists(&file->id))))
		return true;
	return cache_commit(temp, &file->id, file->name, part, error);
}

/* The target may have come to hold another copy of the program since the last piece. */
static void drop_stale_copy(struct file *file)
{
	if (!file_copy_is_current(file))
		cache_temp_clear(&file->copy);
	file->copied = file->held;
}

static char *local_copy_of(const struct file *file)
{
	return file_has_derived_id(file) ? NULL :
	       local_program(&file->id, file->name, &file->fingerprint);
}

static bool fetch_part(struct files *files, struct file *file, const char *part, GError **error)
{
	g_autofree char *local = NULL;
	auto_cache_temp temp = CACHE_TEMP_INIT;
	const void *image;
	size_t len;

	if (cache_has(&file->id, part))
		return true;

	image = local_vdso(&file->id, &len);
	local = local_copy_of(file);
	if (!image && !local && !file->held.handle)
		return true;

	drop_stale_copy(file);
	if (!image && !local && file->copy.path) {
		temp = file->copy;
		file->copy = (struct cache_temp)CACHE_TEMP_INIT;
	} else if (!cache_temp_open(&temp, error)) {
		return false;
	}

	if (image || local)
		return (image ? cache_temp_write(&temp, image, len, error) :
				cache_temp_copy(&temp, local, error)) &&
		       commit_to_cache(file, &temp, part, false, error);
	return download_unchanged(files, file, &temp, error) &&
	       commit_to_cache(file, &temp, part, true, error);
}

/* perf looks in the "vdso" part only for the names that it gives a vDSO itself. */
static bool fetch_vdso(struct files *files, struct file *file, GError **error)
{
	return fetch_part(files, file, "vdso", error) &&
	       (strcmp(file->name, "[vdso64]") != 0 || fetch_part(files, file, "elf", error));
}

static bool symfs_has_debug_file(const struct file *file)
{
	g_autofree char *program = cache_find(&file->id, "elf");
	g_autoptr(GPtrArray) paths = local_debug_files(program);

	return paths->len && !id_is_shared(&file->note_id);
}

static bool fetch_program(struct files *files, struct file *file, GError **error)
{
	auto_cache_temp temp = CACHE_TEMP_INIT;
	g_autofree char *cached = NULL;

	if (!fetch_part(files, file, "elf", error))
		return false;
	cached = cache_find(&file->id, "elf");
	if (!cached || !file->held.handle || file_has_symbols(file) || symfs_has_debug_file(file))
		return true;

	/*
	 * The cached copy is stripped and the target's is not, so that one serves as the debug
	 * file.
	 */
	if (file->fingerprint.has_symbols && !fingerprint_of(cached).has_symbols)
		return cache_temp_open(&temp, error) &&
		       download_unchanged(files, file, &temp, error) &&
		       file_add_debug(file, &temp, error);
	return files_fetch_debug(files, file, error);
}

static bool fetch_file(struct files *files, struct file *file, unsigned int output, GError **error)
{
	bool is_generated = file->kind == FILE_JIT || file->kind == FILE_DUMP;
	g_autoptr(GError) trouble = NULL;

	/* Try once more to hold the file, now that earlier files have freed their handles. */
	if (!file_has_derived_id(file) || file->kind == FILE_DUMP)
		files_queue(files, file);
	if (file->queued)
		files_hold(files, NULL);

	if (file->kind == FILE_JIT)
		runtime_fetch_map(files, file, output, &trouble);
	else if (file->kind == FILE_DUMP)
		runtime_fetch_dump(files, file, &trouble);
	else if (file->kind == FILE_VDSO)
		fetch_vdso(files, file, &trouble);
	else
		fetch_program(files, file, &trouble);
	if (link_failure(files->target->link))
		return fail(error, ECONNRESET, "%s", link_failure(files->target->link)->message);

	if (trouble)
		file_set_trouble(file, trouble->message,
				 is_generated ? "give a map of its code to perfnet addmap" :
				 file_has_derived_id(file) ? LINK_WITH_ID : GIVE_SYMFS);
	if (!is_generated && file->held.handle) {
		file->wanted = false;
		held_release(files, &file->held);
	}
	return true;
}

static const char *code_part(const struct file *file)
{
	return file->kind == FILE_VDSO ? "vdso" : "elf";
}

char *file_code_path(const struct file *file)
{
	return cache_find(&file->id, code_part(file));
}

/* True if more pieces must follow. After a failure, fetch_part() retries and finds the cause. */
static bool fetch_piece(struct files *files, struct file *file)
{
	g_autofree char *local = local_copy_of(file);
	u64 done;

	if (local || !file->held.handle || cache_has(&file->id, code_part(file)))
		return false;

	drop_stale_copy(file);
	if (!file->copy.path && !cache_temp_open(&file->copy, NULL))
		return false;
	done = lseek(file->copy.fd, 0, SEEK_END);
	return read_chunks(files, &file->held, &file->copy, &done, URGENT_READS_AT_ONCE, NULL) &&
	       done < file->held.size;
}

bool files_fetch_code_step(struct files *files, struct file *file)
{
	g_autoptr(GError) trouble = NULL;

	if (!file_has_derived_id(file))
		files_queue(files, file);
	if (file->queued)
		files_hold(files, NULL);
	if (fetch_piece(files, file))
		return false;

	if (!fetch_part(files, file, code_part(file), &trouble))
		file_set_trouble(file, trouble->message, GIVE_SYMFS);
	cache_temp_clear(&file->copy);
	return true;
}

static int held_first(const void *a, const void *b)
{
	return !!(*(struct file *const *)b)->held.handle -
	       !!(*(struct file *const *)a)->held.handle;
}

bool files_fetch(struct files *files, unsigned int output, GError **error)
{
	g_autoptr(GPtrArray) batch = files->touched;
	bool ok = true;

	files->touched = g_ptr_array_new();
	g_ptr_array_sort(batch, held_first);

	/* Queue every JIT map before any is read, to learn which processes share one. */
	for (guint i = 0; i < batch->len; i++)
		runtime_queue_maps(files, batch->pdata[i]);

	for (guint i = 0; i < batch->len; i++) {
		/* After a failure, the host's own copies are still worth taking. */
		if (files->fetching)
			ok &= fetch_file(files, batch->pdata[i], output, ok ? error : NULL);
		g_ptr_array_add(files->fetched, batch->pdata[i]);
	}
	message_clear_status();
	return ok;
}

bool files_fetch_one(struct files *files, struct file *file, unsigned int output, GError **error)
{
	GPtrArray *others = files->touched;
	bool ok;

	files->touched = g_ptr_array_new();
	if (g_ptr_array_remove(others, file))
		g_ptr_array_add(files->touched, file);
	ok = files_fetch(files, output, error);
	g_ptr_array_extend_and_steal(files->touched, others);
	return ok;
}

bool files_fetch_again(struct files *files, struct file *file, GError **error)
{
	runtime_queue_maps(files, file);
	return fetch_file(files, file, 0, error) &&
	       (!file->jit.dump || fetch_file(files, file->jit.dump, 0, error));
}

/* Returns references to the programs whose handles are in @reply. */
static GPtrArray *find_urgent(struct files *files, const GByteArray *reply)
{
	g_autoptr(GHashTable) handles = g_hash_table_new(NULL, NULL);
	struct perfnet_reader in = reader_of(reply);
	GPtrArray *urgent = g_ptr_array_new();
	GHashTableIter iter;
	struct file *file;

	while (in.left >= sizeof(struct perfnet_value))
		g_hash_table_add(handles, GSIZE_TO_POINTER(perfnet_get_le64(&in)));

	g_hash_table_iter_init(&iter, files->by_id);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&file)) {
		if (file->kind == FILE_ELF && file->held.handle &&
		    g_hash_table_contains(handles, GSIZE_TO_POINTER(file->held.handle)))
			g_ptr_array_add(urgent, file_get(file));
	}
	return urgent;
}

/* Each file is released before the next is fetched. */
bool files_fetch_urgent(struct files *files, GError **error)
{
	g_autoptr(GByteArray) reply = link_call(files->target->link, PERFNET_URGENT, NULL, 0, error);
	g_autoptr(GPtrArray) urgent = reply ? find_urgent(files, reply) : NULL;
	bool ok = reply;

	files->is_urgent = true;
	for (guint i = 0; urgent && i < urgent->len; i++) {
		ok = ok && fetch_file(files, urgent->pdata[i], 0, error) && files_hold(files, error);
		file_put(files, urgent->pdata[i]);
	}
	files->is_urgent = false;
	message_clear_status();
	return ok;
}
