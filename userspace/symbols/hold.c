// SPDX-License-Identifier: GPL-2.0
/* Has the target hold files open, before their processes end or the files are replaced. */
#include <elf.h>

#include "symbols/runtime.h"

/*
 * The ways to find a file, in order. If its process has ended, the path may still lead to it, in
 * the root of a relative or of init. OWN_TMP only holds the /tmp that a JIT's map will be in.
 */
enum attempt {
	OWN_TMP, AS_MAPPED, IN_OWN_ROOT, IN_PARENTS, IN_GRANDPARENTS, IN_INITS, NR_ATTEMPTS
};

static void count_handle(struct files *files, u64 handle, int change)
{
	void *key = GSIZE_TO_POINTER(handle);
	int users = GPOINTER_TO_INT(g_hash_table_lookup(files->handles, key)) + change;

	if (!handle)
		return;
	if (users > 0) {
		g_hash_table_insert(files->handles, key, GINT_TO_POINTER(users));
	} else {
		g_hash_table_remove(files->handles, key);
		g_array_append_val(files->to_release, handle);
	}
}

static struct held parse_held(const GByteArray *reply)
{
	struct perfnet_reader in = reader_of(reply);
	struct perfnet_held wire;
	struct held held;

	perfnet_get(&in, &wire, sizeof(wire));
	perfnet_get(&in, &held.inode, sizeof(held.inode));
	held.handle = le64toh(wire.handle);
	held.size = le64toh(wire.size);
	held.changed = le64toh(wire.changed);
	held.id = id_from(wire.build_id, wire.build_id_size);
	return held;
}

struct held held_share(struct files *files, const struct held *held)
{
	count_handle(files, held->handle, 1);
	return *held;
}

struct held held_from_reply(struct files *files, const GByteArray *reply)
{
	const struct held held = reply ? parse_held(reply) : (struct held) {};

	return held_share(files, &held);
}

void held_release(struct files *files, struct held *held)
{
	count_handle(files, held->handle, -1);
	held->handle = 0;
}

/* The target gives one file one handle, so a handle in ->to_release may be in use again. */
static bool release_unused(struct files *files, GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);

	for (guint i = 0; i < files->to_release->len; i++) {
		u64 handle = g_array_index(files->to_release, u64, i);
		const struct perfnet_value value = { htole64(handle) };

		if (!g_hash_table_contains(files->handles, GSIZE_TO_POINTER(handle)))
			g_ptr_array_add(calls, call_new(PERFNET_RELEASE, &value, sizeof(value)));
	}
	g_array_set_size(files->to_release, 0);
	return link_call_all(files->target->link, calls, error);
}

/* @file, unless NULL, gives the inode and the build-id. */
struct call *hold_call(u32 kind, u32 pid, u64 address, const struct file *file, const char *path)
{
	struct perfnet_hold hold = {
		.kind = htole32(kind),
		.pid = htole32(pid),
		.address = htole64(address),
	};
	struct call *call;

	if (file) {
		hold.inode = htole64(file->inode);
		hold.build_id_size = file->note_id.size;
		memcpy(hold.build_id, file->note_id.bytes, sizeof(hold.build_id));
	}
	call = call_new(PERFNET_HOLD, &hold, sizeof(hold));
	append_text(call->request, path);
	return call;
}

bool held_refresh(struct files *files, struct held *held, GError **error)
{
	struct call *call = hold_call(PERFNET_HOLD_AGAIN, 0, held->handle, NULL, "");
	g_autoptr(GByteArray) reply = link_call(files->target->link, call->type,
						call->request->data, call->request->len, error);
	u64 handle = held->handle;

	call_free(call);
	if (reply)
		*held = parse_held(reply);
	held->handle = handle;
	return reply;
}

static bool serves_names(const struct files *files)
{
	return files->target->caps & PERFNET_CAP_NAMES;
}

static bool lacks_build_ids(const struct files *files)
{
	return files->target->source.lacks & PERFNET_LACKS_BUILD_IDS;
}

static struct call *call_for_map(const struct files *files, const struct file *file,
				 enum attempt attempt)
{
	u64 tmp = file->jit.tmp.handle;

	if (attempt == OWN_TMP && serves_names(files) && !tmp && !file->jit.ended)
		return hold_call(PERFNET_HOLD_TMP, file->pid, 0, NULL, "");
	if (attempt == AS_MAPPED)
		return hold_call(tmp ? PERFNET_HOLD_JIT_IN : PERFNET_HOLD_JIT, file->pid, tmp, NULL,
				 "");
	return NULL;
}

static struct call *call_by_path(const struct files *files, const struct file *file,
				 enum attempt attempt)
{
	u32 pid = attempt == IN_INITS ? 0 : file->pid;
	struct call *call;

	if (attempt == IN_PARENTS || attempt == IN_GRANDPARENTS)
		pid = files_parent(files, pid);
	if (attempt == IN_GRANDPARENTS)
		pid = files_parent(files, pid);
	if (!pid && attempt != IN_INITS)
		return NULL;
	if (file->note_id.size)
		return hold_call(PERFNET_HOLD_PATH, pid, 0, file, file->name);
	if (!lacks_build_ids(files) || file->kind != FILE_PENDING || !file->first.time)
		return NULL;

	call = hold_call(PERFNET_HOLD_UNCHANGED, pid, 0, file, file->name);
	append(call->request, &file->first, sizeof(file->first));
	return call;
}

static struct call *call_for(const struct files *files, const struct file *file,
			     enum attempt attempt)
{
	if (file->kind == FILE_JIT)
		return call_for_map(files, file, attempt);
	if (attempt != AS_MAPPED)
		return attempt == OWN_TMP ? NULL : call_by_path(files, file, attempt);

	if (file_is_vdso(file))
		return hold_call(PERFNET_HOLD_VDSO, file->pid, 0, NULL, "");
	if (file->probed && serves_names(files))
		return hold_call(PERFNET_HOLD_PROBED, 0, 0, NULL, file->name);
	if (file->kind == FILE_DUMP && serves_names(files))
		return hold_call(PERFNET_HOLD_DUMP, file->pid, file->address, file, file->name);
	if (file->address)
		return hold_call(PERFNET_HOLD_MAPPED, file->pid, file->address, file, "");
	return NULL;
}

static void explain_refusal(const struct files *files, struct file *file, const GError *refusal)
{
	bool gone = refusal->code == ESRCH || refusal->code == ESTALE || refusal->code == ENOENT;
	const char *remedy = file->note_id.size ? GIVE_SYMFS : LINK_WITH_ID;
	const char *cause = refusal->message;

	/* The first refusal came while the process was alive, and so says more. */
	if (file->kind == FILE_DUMP && gone && file->trouble)
		return;

	if (file->kind == FILE_JIT) {
		if (gone || refusal->code == ENOEXEC)
			cause = "it is anonymous code with no map";
		remedy = "have the runtime write a jitdump or /tmp/perf-PID.map, or give a later map to perfnet addmap";
	} else if (file->kind == FILE_DUMP) {
		cause = !serves_names(files) ? "the target's perfnet is too old to serve a jitdump" :
			gone ? "its process ended before the jitdump could be held" : cause;
		remedy = serves_names(files) ? "have the runtime write /tmp/perf-PID.map as well" :
					 "update it";
	} else if (file_is_vdso(file)) {
		cause = "its process had ended";
		remedy = "record a process of that kind that lives longer";
	} else if (!file->note_id.size && lacks_build_ids(files) &&
		   (gone || refusal->code == EACCES)) {
		cause = "its process had ended, and on a kernel before 5.12 a file is then served only if it has not just changed, and with no key only if all may read it";
		remedy = "let it run for a tenth of a second";
	} else if (!file->note_id.size && gone) {
		cause = "it has no build-id that the kernel reads, and its process had ended";
		remedy = "link it with -Wl,--build-id, or let it run for a tenth of a second";
	} else if (gone || refusal->code == EACCES) {
		cause = "it was gone before it could be held";
	}
	file_set_trouble(file, cause, remedy);
}

/* An executable map of something that is not ELF is a JIT's, which maps code through a file. */
static bool is_jit_file(const struct file *file, const GError *refusal)
{
	return file->kind == FILE_PENDING && !file_is_vdso(file) && !file->note_id.size &&
	       !file->probed &&
	       (refusal->code == ENOEXEC || g_str_has_prefix(file->name, "/memfd:"));
}

/* Returns false if another attempt may do better. */
static bool take_reply(struct files *files, struct file *file, const struct call *call,
		       enum attempt attempt)
{
	struct held held = held_from_reply(files, call->reply);

	if (attempt == OWN_TMP) {
		file->jit.tmp = held;
		return false;
	}
	if (call->refusal) {
		if (is_jit_file(file, call->refusal))
			file->same_as = runtime_code(files, file->pid, file->time);
		explain_refusal(files, file, call->refusal);
		return call->refusal->code == EMFILE || call->refusal->code == EFBIG ||
		       call->refusal->code == EREMOTE;
	}

	g_free(g_steal_pointer(&file->trouble));
	if (file->kind == FILE_JIT)
		runtime_take_map(files, file, &held);
	else if (file->held.handle)
		held_release(files, &held);
	else
		file->held = held;
	return true;
}

/* Makes one attempt for each file, and removes from @unheld those that need no further one. */
static bool try_to_hold(struct files *files, GPtrArray *unheld, enum attempt attempt,
			GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	g_autoptr(GArray) asked = g_array_new(false, false, sizeof(guint));

	for (guint i = 0; i < unheld->len; i++) {
		struct call *call = call_for(files, unheld->pdata[i], attempt);

		if (call) {
			g_ptr_array_add(calls, call);
			g_array_append_val(asked, i);
		}
	}
	if (!link_call_all(files->target->link, calls, error))
		return false;

	for (guint i = calls->len; i--;) {
		guint index = g_array_index(asked, guint, i);

		if (take_reply(files, unheld->pdata[index], calls->pdata[i], attempt))
			g_ptr_array_remove_index_fast(unheld, index);
	}
	return true;
}

/* Files that are queued while we wait for the replies are left for the next call. */
bool files_hold(struct files *files, GError **error)
{
	g_autoptr(GPtrArray) batch = NULL;
	g_autoptr(GPtrArray) unheld = NULL;
	bool ok = true;

	if (files->fetching && g_hash_table_size(files->runtimes) && clocks_are_due(&files->clocks))
		ok = clocks_read(&files->clocks, error);
	if (!files->to_hold->len && !files->to_release->len)
		return ok;

	batch = files->to_hold;
	unheld = g_ptr_array_copy(batch, NULL, NULL);
	files->to_hold = g_ptr_array_new();

	/* A later map of the same path may have other contents, so it must not find this one. */
	for (guint i = 0; i < batch->len; i++) {
		struct file *file = batch->pdata[i];

		if (file->kind == FILE_PENDING)
			g_hash_table_remove(files->by_id, &file->id);
		if (file->kind == FILE_JIT)
			file->queued = file->jit.may_be_replaced = false;
	}

	for (enum attempt attempt = OWN_TMP; ok && attempt < NR_ATTEMPTS; attempt++)
		ok = try_to_hold(files, unheld, attempt, error);
	ok &= files_identify(files, batch, ok ? error : NULL);

	for (guint i = 0; i < batch->len; i++) {
		struct file *file = batch->pdata[i];

		if (file->kind == FILE_PENDING)
			held_release(files, &file->held);
		if (file->kind == FILE_PENDING && file->touched)
			files_touch(files, file, file->samples);
		if (file->kind != FILE_JIT)
			file->queued = false;
		file_put(files, file);
	}
	return ok && release_unused(files, error);
}

static bool is_native(struct files *files, const struct held *held)
{
	const struct perfnet_read read = { .handle = htole64(held->handle), .len = htole32(8) };
	u8 start[8] = {};

	link_ask(files->target->link, PERFNET_READ, &read, sizeof(read), start, sizeof(start),
		 NULL);
	return start[EI_CLASS] == (files->target->word == sizeof(u64) ? ELFCLASS64 : ELFCLASS32);
}

/* With an address of 0 it looks for the native vDSO, and with any other for the compat one. */
static bool hold_first_vdso(struct files *files, u64 address, GError **error)
{
	g_autoptr(GPtrArray) batch = g_ptr_array_new();
	struct file *pending = files_get_pending(files, VDSO_NAME, NULL, 0, 0);
	bool ok = true;
	u32 pid;

	g_hash_table_remove(files->by_id, &pending->id);
	pending->address = address;
	for (pid = 0; ok && pid <= 1 && !pending->held.handle; pid++) {
		g_autoptr(GPtrArray) unheld = g_ptr_array_new();

		pending->pid = pid;
		g_ptr_array_add(unheld, pending);
		ok = try_to_hold(files, unheld, AS_MAPPED, error);
		if (pending->held.handle && is_native(files, &pending->held) != !address)
			held_release(files, &pending->held);
	}

	g_ptr_array_add(batch, pending);
	ok = ok && files_identify(files, batch, error);
	file_put(files, pending);
	return ok;
}

/*
 * perf.data's header names the vDSO before any map does. Pid 0 is the module's loader. If neither
 * that nor init has the native one, most processes will have the other, and may end soon.
 */
bool files_hold_vdso(struct files *files, GError **error)
{
	return hold_first_vdso(files, 0, error) &&
	       (files->vdso[0] || !vdso_is_compat(files, 1) || hold_first_vdso(files, 1, error));
}
