// SPDX-License-Identifier: GPL-2.0
/* Brings the files that samples touched into the cache. */
#include <inttypes.h>

#include "symbols/files.h"
#include "symbols/jit.h"
#include "symbols/local.h"
#include "util/message.h"

#define READS_AT_ONCE	16
#define LARGEST_JIT_MAP	(256 << 20)

static void show_progress(struct files *files, const struct file *file, u64 done)
{
	g_autofree char *base = g_path_get_basename(file->name);
	g_autofree char *name = escape(base);

	if (now_ns() < files->progress_at)
		return;
	files->progress_at = now_ns() + 100 * NS_PER_MS;
	message_status("fetching symbols: %.30s, %.1f of %.1f MB", name, (double)done / 1e6,
		       (double)file->size / 1e6);
}

/* A short answer leaves a gap before the later ones, so they are asked for again. */
static bool read_some(struct files *files, struct file *file, struct draft *draft, u64 *done,
		      GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	u64 offset;
	guint i;

	for (offset = *done; offset < file->size && calls->len < READS_AT_ONCE;
	     offset += PERFNET_MAX_READ) {
		const struct perfnet_read read = {
			.handle = htole64(file->handle),
			.offset = htole64(offset),
			.len = htole32(MIN(file->size - offset, PERFNET_MAX_READ)),
		};

		g_ptr_array_add(calls, call_new(PERFNET_READ, &read, sizeof(read)));
	}
	if (!link_call_all(files->target->link, calls, error))
		return false;

	for (i = 0; i < calls->len; i++) {
		const struct call *call = calls->pdata[i];

		if (call->refusal)
			return fail(error, EIO, "the target cannot read it: %s",
				    call->refusal->message);
		if (!call->reply->len)
			return fail(error, EIO, "it shrank while it was fetched");
		if (!draft_write(draft, call->reply->data, call->reply->len, error))
			return false;
		*done += call->reply->len;
		if (call->reply->len != PERFNET_MAX_READ)
			break;
	}
	return true;
}

/* Brings ->size and ->changed up to date. */
static bool look_again(struct files *files, struct file *file, GError **error)
{
	struct {
		struct perfnet_hold hold;
		char path[8];
	} request = { { .kind = htole32(PERFNET_HOLD_AGAIN), .address = htole64(file->handle) },
		      "" };
	struct perfnet_held held;

	if (!link_ask(files->target->link, PERFNET_HOLD, &request, sizeof(request.hold) + 1, &held,
		      sizeof(held), error))
		return false;
	file->size = le64toh(held.size);
	file->changed = le64toh(held.changed);
	return true;
}

static bool download(struct files *files, struct file *file, struct draft *draft, GError **error)
{
	g_autofree char *name = escape(file->name);
	u64 limit = file->kind == FILE_JIT ? LARGEST_JIT_MAP : PERFNET_MAX_FILE;
	u64 done = 0;

	if (file->size > limit)
		return fail(error, EFBIG, "it is above the limit of %" PRIu64 " MiB", limit >> 20);

	while (done < file->size) {
		show_progress(files, file, done);
		if (!read_some(files, file, draft, &done, error))
			return false;
	}
	message_debug("fetched %s (%" PRIu64 " bytes)", name, done);
	return true;
}

static bool fetch_jit_map(struct files *files, struct file *file, unsigned int output,
			  GError **error)
{
	const struct perfnet_build_id id = file_id_in(file, output);
	auto_draft draft = DRAFT_INIT;
	unsigned int ambiguous;

	if (!look_again(files, file, error) || !draft_open(&draft, error) ||
	    !download(files, file, &draft, error) ||
	    !jit_cache_map(draft.path, &id, file->name, files->target->machine, &ambiguous, error))
		return false;
	if (ambiguous)
		message_info("%u entries of process %u's JIT map overlap, and are left unnamed",
			     ambiguous, file->pid);
	return true;
}

/* With no note to check, the file must be as it was when it was mapped. */
static bool give_id(struct files *files, struct file *file, struct draft *draft, GError **error)
{
	u64 size = file->size, changed = file->changed;

	if (!look_again(files, file, error))
		return false;
	if (file->size != size || file->changed != changed)
		return fail(error, ESTALE, "it was overwritten during the recording");
	return elf_add_id(draft->fd, &file->id, error);
}

static bool commit(struct file *file, struct draft *draft, const char *part, bool from_target,
		   GError **error)
{
	struct elf_facts facts;

	if (!elf_inspect(draft->path, &facts) || !id_equal(&facts.id, &file->id))
		return fail(error, ESTALE, "its build-id is not that of the file that was mapped");

	/* Anyone can write any id into a file, and the cache is the first place that perf looks. */
	if (from_target && (local_kernel_has(&file->id) ||
			    (facts.has_symbols && local_debug_file_exists(&file->id))))
		return true;
	return cache_commit(draft, &file->id, file->name, part, error);
}

static bool fetch_program(struct files *files, struct file *file, GError **error)
{
	const char *part = file->kind == FILE_VDSO ? "vdso" : "elf";
	g_autofree char *local = NULL;
	auto_draft draft = DRAFT_INIT;
	const void *image;
	size_t len;

	if (cache_has(&file->id, part))
		return true;

	image = local_vdso(&file->id, &len);
	local = local_program(&file->id, file->name);
	if (!image && !local && !file->handle)
		return true;
	if (!draft_open(&draft, error))
		return false;

	if (image || local)
		return (image ? draft_write(&draft, image, len, error) :
				draft_copy(&draft, local, error)) &&
		       commit(file, &draft, part, false, error);
	return download(files, file, &draft, error) &&
	       (!file->derived || give_id(files, file, &draft, error)) &&
	       commit(file, &draft, part, true, error);
}

static bool fetch(struct files *files, struct file *file, unsigned int output, GError **error)
{
	g_autoptr(GError) trouble = NULL;
	bool ok;

	/* One more try, now that earlier files have made room. */
	files_queue(files, file);
	if (file->queued && !files_hold(files, error))
		return false;

	if (file->kind == FILE_JIT)
		ok = !file->handle || fetch_jit_map(files, file, output, &trouble);
	else
		ok = fetch_program(files, file, &trouble);
	if (files->target->link->failure)
		return fail(error, ECONNRESET, "%s", files->target->link->failure->message);

	if (!ok) {
		g_free(file->trouble);
		file->trouble = g_strdup_printf("%s; give --symfs a tree that has it",
						trouble->message);
	}
	if (file->kind != FILE_JIT && file->handle) {
		file->wanted = false;
		files_let_go(files, file);
	}
	return true;
}

static int held_first(const void *a, const void *b)
{
	return !!(*(struct file *const *)b)->handle - !!(*(struct file *const *)a)->handle;
}

bool files_fetch(struct files *files, unsigned int output, GError **error)
{
	g_autoptr(GPtrArray) batch = files->touched;
	bool ok = true;
	guint i;

	files->touched = g_ptr_array_new();
	g_ptr_array_sort(batch, held_first);
	for (i = 0; i < batch->len; i++) {
		/* After a failure, the host's own copies are still worth taking. */
		if (files->fetching)
			ok &= fetch(files, batch->pdata[i], output, ok ? error : NULL);
		g_ptr_array_add(files->fetched, batch->pdata[i]);
	}
	message_clear_status();
	return ok;
}
