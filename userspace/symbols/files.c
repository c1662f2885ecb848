// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "data/layout.h"
#include "symbols/files.h"
#include "symbols/local.h"

struct files *files_new(struct target *target, bool fetching)
{
	struct files *files = g_new0(struct files, 1);

	files->target = target;
	files->fetching = fetching;
	files->by_id = g_hash_table_new(id_hash, id_equal);
	files->to_hold = g_ptr_array_new();
	files->touched = g_ptr_array_new();
	files->fetched = g_ptr_array_new();
	files->handles = g_hash_table_new(NULL, NULL);
	files->to_release = g_array_new(false, false, sizeof(u64));
	return files;
}

static void put_all(struct files *files, GPtrArray *list)
{
	guint i;

	for (i = 0; i < list->len; i++)
		file_put(files, list->pdata[i]);
	g_ptr_array_unref(list);
}

void files_free(struct files *files)
{
	if (!files)
		return;

	put_all(files, files->to_hold);
	put_all(files, files->touched);
	put_all(files, files->fetched);
	file_put(files, files->vdso[0]);
	file_put(files, files->vdso[1]);
	g_hash_table_unref(files->by_id);
	g_hash_table_unref(files->handles);
	g_array_unref(files->to_release);
	g_free(files);
}

struct file *file_get(struct file *file)
{
	if (file)
		file->refs++;
	return file;
}

/* A file that is no longer mapped and was never sampled is let go, so it blocks no umount. */
void file_put(struct files *files, struct file *file)
{
	while (file && !--file->refs) {
		struct file *next = file->same_as;

		if (g_hash_table_lookup(files->by_id, &file->id) == file)
			g_hash_table_remove(files->by_id, &file->id);
		files_let_go(files, file);
		g_free(file->name);
		g_free(file->trouble);
		g_free(file);
		file = next;
	}
}

static bool host_lacks(const struct file *file)
{
	g_autofree char *local = NULL;

	if (file->kind != FILE_ELF)
		return file->kind != FILE_VDSO || !cache_has(&file->id, "vdso");
	if (cache_has(&file->id, "elf"))
		return false;
	local = local_program(&file->id, file->name);
	return !local;
}

struct file *files_named(struct files *files, enum file_kind kind,
			 const struct perfnet_build_id *id, const char *name)
{
	struct file *file = g_hash_table_lookup(files->by_id, id);

	if (!file) {
		file = g_new0(struct file, 1);
		file->kind = kind;
		file->id = *id;
		file->name = g_strdup(name);
		file->wanted = files->fetching && host_lacks(file);
		g_hash_table_insert(files->by_id, &file->id, file);
	}
	return file_get(file);
}

struct file *files_jit(struct files *files, u32 pid)
{
	const struct perfnet_build_id id = id_derive("jit", files->target->link->id,
						     PERFNET_ID_SIZE, pid);
	g_autofree char *name = g_strdup_printf("/perfnet/perf-%u.map", pid);
	struct file *file = files_named(files, FILE_JIT, &id, name);

	file->pid = pid;
	return file;
}

struct perfnet_build_id file_id_in(const struct file *file, unsigned int output)
{
	return file->kind == FILE_JIT ? id_derive("jit", file->id.bytes, file->id.size, output) :
					file->id;
}

void files_queue(struct files *files, struct file *file)
{
	if (!file->queued && !file->handle && (file->wanted || file->kind == FILE_UNNAMED)) {
		file->queued = true;
		g_ptr_array_add(files->to_hold, file_get(file));
	}
}

/* Those for which perf would read the host's own /tmp/perf-PID.map. */
static bool is_anonymous(const struct perfnet_mmap2_record *map, const char *name)
{
	static const char *const starts[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon",
	};
	size_t i;

	for (i = 0; i < G_N_ELEMENTS(starts); i++) {
		if (g_str_has_prefix(name, starts[i]))
			return !(map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
	}
	return false;
}

/* Until the target says more, it has an id that matches nothing on the host. */
static struct file *unnamed(struct files *files, const char *name, const void *facts, size_t len)
{
	const struct perfnet_build_id id = id_derive("unknown", facts, len,
						     load_u64(files->target->link->id));

	return files_named(files, FILE_UNNAMED, &id, name);
}

static struct file *identify(struct files *files, const struct perfnet_mmap2_record *map)
{
	const char *name = (const char *)(map + 1);
	struct perfnet_build_id id;

	/* Only a 32-bit process has its vDSO that low. */
	if (!strcmp(name, VDSO_NAME))
		return file_get(files->vdso[map->start <= UINT32_MAX]) ?:
		       unnamed(files, name, &(bool){ map->start <= UINT32_MAX }, sizeof(bool));
	if (is_anonymous(map, name))
		return files_jit(files, map->pid);
	if (*name != '/')
		return NULL;
	if (!(map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return unnamed(files, name, &map->id, sizeof(map->id));

	id = id_from(map->id.bytes, map->id.size);
	return files_named(files, FILE_ELF, &id, name);
}

struct file *files_for_map(struct files *files, const struct perfnet_mmap2_record *map)
{
	struct file *file = map->prot & PROT_EXEC ? identify(files, map) : NULL;

	if (file) {
		file->pid = map->pid;
		file->address = map->start;
		file->inode = map->inode;
		files_queue(files, file);
	}
	return file;
}

void files_note_fork(struct files *files, u32 pid, u32 parent)
{
	u32 *pair = files->parents[pid % G_N_ELEMENTS(files->parents)];

	pair[0] = pid;
	pair[1] = parent;
}

u32 files_parent(const struct files *files, u32 pid)
{
	const u32 *pair = files->parents[pid % G_N_ELEMENTS(files->parents)];

	return pair[0] == pid ? pair[1] : 0;
}

void files_touch(struct files *files, struct file *file, u64 samples)
{
	file->samples += samples;
	if (!file->touched) {
		file->touched = true;
		g_ptr_array_add(files->touched, file_get(file));
	}

	/* A JIT may write its map well after it has mapped memory. */
	if (file->kind == FILE_JIT)
		files_queue(files, file);
}
