// SPDX-License-Identifier: GPL-2.0
/* Has the target hold files before their processes end, or they are replaced. */
#include "symbols/files.h"

/* A process that has ended leaves its path, in a root that a relative may still have. */
enum attempt { AS_MAPPED, IN_OWN_ROOT, IN_PARENTS, IN_GRANDPARENTS, IN_INITS, NR_ATTEMPTS };

static void count_handle(struct files *files, u64 handle, int change)
{
	void *key = GSIZE_TO_POINTER(handle);
	int users = GPOINTER_TO_INT(g_hash_table_lookup(files->handles, key)) + change;

	if (users > 0) {
		g_hash_table_insert(files->handles, key, GINT_TO_POINTER(users));
	} else {
		g_hash_table_remove(files->handles, key);
		g_array_append_val(files->to_release, handle);
	}
}

void files_let_go(struct files *files, struct file *file)
{
	if (file->handle)
		count_handle(files, file->handle, -1);
	file->handle = 0;
}

/* The target gives one file one handle, so it may be in use again by now. */
static bool release_unused(struct files *files, GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	guint i;

	for (i = 0; i < files->to_release->len; i++) {
		u64 handle = g_array_index(files->to_release, u64, i);
		const struct perfnet_value value = { htole64(handle) };

		if (!g_hash_table_contains(files->handles, GSIZE_TO_POINTER(handle)))
			g_ptr_array_add(calls, call_new(PERFNET_RELEASE, &value, sizeof(value)));
	}
	g_array_set_size(files->to_release, 0);
	return link_call_all(files->target->link, calls, error);
}

static bool is_vdso(const struct file *file)
{
	return file->kind == FILE_VDSO || (file->kind == FILE_UNNAMED && *file->name == '[');
}

static struct call *call_for(struct files *files, const struct file *file, enum attempt attempt)
{
	struct perfnet_hold hold = { .address = htole64(file->address),
				     .inode = htole64(file->inode) };
	u32 kind = attempt == AS_MAPPED ? PERFNET_HOLD_MAPPED : PERFNET_HOLD_PATH;
	u32 pid = attempt == IN_INITS ? 0 : file->pid;
	struct call *call;

	if (file->kind == FILE_ELF && !file->derived) {
		hold.build_id_size = file->id.size;
		memcpy(hold.build_id, file->id.bytes, sizeof(hold.build_id));
	} else if (attempt != AS_MAPPED) {
		return NULL;
	}

	if (attempt == IN_PARENTS || attempt == IN_GRANDPARENTS)
		pid = files_parent(files, pid);
	if (attempt == IN_GRANDPARENTS)
		pid = files_parent(files, pid);
	if (!pid && attempt != IN_INITS && !is_vdso(file))
		return NULL;

	hold.pid = htole32(pid);
	hold.kind = htole32(is_vdso(file) ? PERFNET_HOLD_VDSO :
			    file->kind == FILE_JIT ? PERFNET_HOLD_JIT : kind);
	call = call_new(PERFNET_HOLD, &hold, sizeof(hold));
	append_text(call->request, kind == PERFNET_HOLD_PATH ? file->name : "");
	return call;
}

static void set_trouble(struct file *file, const GError *refusal)
{
	bool gone = refusal->code == ESRCH || refusal->code == ESTALE || refusal->code == ENOENT;
	const char *remedy = "give --symfs a tree that has it";
	const char *cause = refusal->message;

	if (file->kind == FILE_JIT) {
		if (gone || refusal->code == ENOEXEC)
			cause = "it is anonymous code with no map";
		remedy = "have the JIT write /tmp/perf-PID.map";
	} else if (file->kind == FILE_UNNAMED && gone) {
		cause = "it has no build-id and its process had ended";
		remedy = "link it with -Wl,--build-id";
	} else if (gone || refusal->code == EACCES) {
		cause = "it was gone before it could be held";
	}
	g_free(file->trouble);
	file->trouble = g_strdup_printf("%s; %s", cause, remedy);
}

/* The same inode may be rewritten, so its size and time are part of what it is. */
static struct perfnet_build_id id_of_contents(struct files *files, const struct file *file,
					      const struct perfnet_held *held)
{
	g_autoptr(GByteArray) facts = g_byte_array_new();

	append(facts, files->target->link->channel.hello.boot_id, PERFNET_ID_SIZE);
	append(facts, &held->size, sizeof(held->size));
	append(facts, &held->changed, sizeof(held->changed));
	append_text(facts, file->name);
	return id_derive("file", facts->data, facts->len, is_vdso(file) ? 0 : file->inode);
}

static struct file *name_unnamed(struct files *files, struct file *file,
				 const struct perfnet_held *held)
{
	struct perfnet_build_id id = id_from(held->build_id, held->build_id_size);
	bool narrow = file->pid && file->address <= UINT32_MAX;
	bool derived = !id.size;
	struct file *real;

	if (derived)
		id = id_of_contents(files, file, held);

	/* perf has one "[vdso]", and would lend its names to 32-bit processes. */
	if (is_vdso(file)) {
		real = files_named(files, FILE_VDSO, &id, narrow ? "[vdso32]" : VDSO_NAME);
		files->vdso[narrow] = files->vdso[narrow] ?: file_get(real);
	} else {
		real = files_named(files, FILE_ELF, &id, file->name);
	}
	real->derived = derived;
	file->same_as = real;
	return real;
}

/* False if another attempt may do better. */
static bool take_reply(struct files *files, struct file *file, const struct call *call)
{
	struct perfnet_held held = {};
	u64 handle;

	if (call->refusal) {
		/* Executable, but not ELF: a JIT that maps its code through a file. */
		if (file->kind == FILE_UNNAMED && !is_vdso(file) && call->refusal->code == ENOEXEC)
			file->same_as = files_jit(files, file->pid);
		set_trouble(file, call->refusal);
		return call->refusal->code == EMFILE || call->refusal->code == EFBIG ||
		       call->refusal->code == EREMOTE;
	}

	memcpy(&held, call->reply->data ?: (u8 *)"", MIN(call->reply->len, sizeof(held)));
	handle = le64toh(held.handle);
	if (file->kind == FILE_UNNAMED)
		file = name_unnamed(files, file, &held);

	if (file->wanted && !file->handle) {
		file->handle = handle;
		file->size = le64toh(held.size);
		file->changed = le64toh(held.changed);
		g_free(g_steal_pointer(&file->trouble));
		count_handle(files, handle, 1);
	} else {
		g_array_append_val(files->to_release, handle);
	}
	return true;
}

/* Takes those that are settled out of @open. */
static bool try_all(struct files *files, GPtrArray *open, enum attempt attempt, GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	g_autoptr(GArray) asked = g_array_new(false, false, sizeof(guint));
	guint i;

	for (i = 0; i < open->len; i++) {
		struct call *call = call_for(files, open->pdata[i], attempt);

		if (call) {
			g_ptr_array_add(calls, call);
			g_array_append_val(asked, i);
		}
	}
	if (!link_call_all(files->target->link, calls, error))
		return false;

	for (i = calls->len; i--;) {
		guint index = g_array_index(asked, guint, i);

		if (take_reply(files, open->pdata[index], calls->pdata[i]))
			g_ptr_array_remove_index_fast(open, index);
	}
	return true;
}

/* More files are queued while we wait for the answers; they are for the next call. */
bool files_hold(struct files *files, GError **error)
{
	g_autoptr(GPtrArray) batch = NULL;
	g_autoptr(GPtrArray) open = NULL;
	enum attempt attempt;
	bool ok = true;
	guint i;

	if (!files->to_hold->len && !files->to_release->len)
		return true;

	batch = files->to_hold;
	open = g_ptr_array_copy(batch, NULL, NULL);
	files->to_hold = g_ptr_array_new();

	/* The next mapping of the same inode may be of other contents, so is asked about anew. */
	for (i = 0; i < batch->len; i++) {
		struct file *file = batch->pdata[i];

		if (file->kind == FILE_UNNAMED)
			g_hash_table_remove(files->by_id, &file->id);
	}

	for (attempt = AS_MAPPED; ok && attempt < NR_ATTEMPTS; attempt++)
		ok = try_all(files, open, attempt, error);

	for (i = 0; i < batch->len; i++) {
		struct file *file = batch->pdata[i];

		file->queued = false;
		if (file->kind == FILE_UNNAMED && !file->same_as) {
			/* Not its own id, which a new mapping may have taken meanwhile. */
			const struct perfnet_build_id id = id_derive("unheld", file->id.bytes,
								     file->id.size, 0);

			file->same_as = files_named(files, FILE_ELF, &id, file->name);
			file->same_as->wanted = false;
			file->same_as->trouble = file->same_as->trouble ?: g_strdup(file->trouble);
		}
		file_put(files, file);
	}
	return ok && release_unused(files, error);
}

bool files_hold_vdso(struct files *files, GError **error)
{
	const struct perfnet_build_id id = id_derive("unknown", NULL, 0, 0);
	struct file *vdso = files_named(files, FILE_UNNAMED, &id, VDSO_NAME);

	files_queue(files, vdso);
	file_put(files, vdso);
	return files_hold(files, error);
}
