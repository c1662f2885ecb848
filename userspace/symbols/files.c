// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "symbols/fingerprint_db.h"
#include "symbols/runtime.h"

/* Samples are counted at this many offsets of a file, and the summary extrapolates from those. */
#define MOST_OFFSETS	65536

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
	files->ids_by_stamp = g_hash_table_new_full(id_hash, id_equal, g_free, NULL);
	files->runtimes = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
	files->map_owners = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	clocks_init(&files->clocks, target);
	return files;
}

static void put_all(struct files *files, GPtrArray *list)
{
	for (guint i = 0; i < list->len; i++)
		file_put(files, list->pdata[i]);
	g_ptr_array_unref(list);
}

void files_free(struct files *files)
{
	if (!files)
		return;

	fingerprint_db_save();
	put_all(files, files->to_hold);
	put_all(files, files->touched);
	put_all(files, files->fetched);
	file_put(files, files->vdso[0]);
	file_put(files, files->vdso[1]);
	g_hash_table_unref(files->by_id);
	g_hash_table_unref(files->handles);
	g_hash_table_unref(files->ids_by_stamp);
	g_hash_table_unref(files->runtimes);
	g_hash_table_unref(files->map_owners);
	g_array_unref(files->to_release);
	clocks_clear(&files->clocks);
	g_free(files);
}

struct file *file_get(struct file *file)
{
	if (file)
		file->refs++;
	return file;
}

static void file_destroy(struct files *files, struct file *file)
{
	if (g_hash_table_lookup(files->by_id, &file->id) == file)
		g_hash_table_remove(files->by_id, &file->id);
	held_release(files, &file->held);
	runtime_clear(files, file);
	cache_temp_clear(&file->copy);
	g_clear_pointer(&file->samples_at, g_hash_table_unref);
	g_free(file->name);
	g_free(file->trouble);
	g_free(file);
}

/* A file that is no longer mapped and was never sampled is released, so it blocks no umount. */
void file_put(struct files *files, struct file *file)
{
	while (file && !--file->refs) {
		struct file *next = file->same_as ?: file->jit.parent;
		struct file *dump = file->jit.dump;

		file_destroy(files, file);
		if (dump && !--dump->refs)
			file_destroy(files, dump);
		file = next;
	}
}

void file_set_trouble(struct file *file, const char *cause, const char *remedy)
{
	g_free(file->trouble);
	file->trouble = g_strdup_printf("%s; %s", cause, remedy);
}

struct file *files_get_by_id(struct files *files, enum file_kind kind,
			     const struct perfnet_build_id *id, const char *name)
{
	struct file *file = g_hash_table_lookup(files->by_id, id);

	if (!file) {
		file = g_new0(struct file, 1);
		file->kind = kind;
		file->id = *id;
		file->name = g_strdup(name);
		file->copy = (struct cache_temp)CACHE_TEMP_INIT;
		g_hash_table_insert(files->by_id, &file->id, file);
	}
	return file_get(file);
}

struct perfnet_build_id file_id_in_output(const struct file *file, unsigned int output)
{
	if (file->kind == FILE_JIT || file->kind == FILE_DUMP)
		return id_derive("jit", file->id.bytes, file->id.size, output);
	return file->id;
}

char *file_name_in_maps(const struct file *file)
{
	return file->kind == FILE_DUMP ? g_strdup_printf("/perfnet/jitdump-%u", file->pid) :
					 g_strdup(file->name);
}

void files_queue(struct files *files, struct file *file)
{
	bool lacks_handle = !file->held.handle || file->jit.may_be_replaced;

	if (!file->queued && lacks_handle && (file->wanted || file->kind == FILE_PENDING)) {
		file->queued = true;
		g_ptr_array_add(files->to_hold, file_get(file));
	}
}

/* Whether perf would look for this map's names in the host's own /tmp/perf-PID.map. */
static bool is_anonymous(const struct perfnet_mmap2_record *map, const char *name)
{
	static const char *const starts[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		if (g_str_has_prefix(name, starts[i]))
			return !(map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
	}
	return false;
}

/* Maps with the same @name, @facts and @pid share one request to the target. */
struct file *files_get_pending(struct files *files, const char *name, const void *facts, size_t len,
			       u32 pid)
{
	g_autoptr(GByteArray) key = g_byte_array_new();
	struct perfnet_build_id id;

	append(key, link_recording_id(files->target->link), PERFNET_ID_SIZE);
	append(key, facts, len);
	append_text(key, name);
	id = id_derive("claim", key->data, key->len, pid);
	return files_get_by_id(files, FILE_PENDING, &id, name);
}

/* x86 has two kinds of 32-bit vDSO, so each such process is asked. */
static struct file *vdso_of(struct files *files, const struct perfnet_mmap2_record *map)
{
	if (vdso_is_compat(files, map->start))
		return files_get_pending(files, VDSO_NAME, NULL, 0, map->pid);
	return file_get(files->vdso[0]) ?: files_get_pending(files, VDSO_NAME, NULL, 0, 0);
}

static struct file *special_map_file(struct files *files, const char *name)
{
	const struct perfnet_build_id id = id_derive("nameless", name, strlen(name), 0);
	struct file *file = files_get_by_id(files, FILE_ELF, &id, name);

	file_set_trouble(file, "the kernel puts it into a process",
			 "it has no functions, so the name of the map is all there is");
	return file;
}

static struct file *file_of(struct files *files, const struct perfnet_mmap2_record *map)
{
	const char *name = (const char *)(map + 1);
	struct perfnet_build_id note_id;
	struct file *file;

	if (!(map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return files_get_pending(files, name, &map->id, sizeof(map->id), 0);

	/*
	 * Containers can have different programs at one path. The task walk tags each file's id,
	 * which tells them apart, but the kernel's records have no tag. So where an id is known to
	 * be shared, the target is asked about each process.
	 */
	note_id = id_from(map->id.bytes, map->id.size);
	if (files->fetching || !id_suits_perf(&note_id))
		file = files_get_pending(files, name, &map->id, sizeof(map->id),
					 files->fetching && id_is_shared(&note_id) ? map->pid : 0);
	else
		file = files_get_by_id(files, FILE_ELF, &note_id, name);
	file->note_id = note_id;
	return file;
}

static struct file *file_for_map(struct files *files, const struct perfnet_mmap2_record *map,
				 u64 time)
{
	const char *name = (const char *)(map + 1);

	/* With no id, perf would name the variables in a data map after a file of the host's. */
	if (!(map->prot & PROT_EXEC))
		return *name == '/' && !is_anonymous(map, name) ? file_of(files, map) : NULL;

	if (!strcmp(name, VDSO_NAME))
		return vdso_of(files, map);
	if (is_anonymous(map, name))
		return runtime_code(files, map->pid, time);
	if (*name != '/')
		return special_map_file(files, name);
	if (runtime_is_dump(map))
		return runtime_dump(files, map, time);
	return file_of(files, map);
}

struct file *files_for_map(struct files *files, const struct perfnet_mmap2_record *map, u64 time)
{
	struct file *file = file_for_map(files, map, time);

	if (!file)
		return NULL;

	if (map->prot & PROT_EXEC || !file->address) {
		file->pid = map->pid;
		file->address = map->prot & PROT_EXEC ? map->start : 0;
		file->inode = map->inode;
		file->time = time;
	}
	if (!(map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) && map->inode &&
	    (!file->first.time || time < le64toh(file->first.time)))
		file->first = (struct perfnet_mapping) {
			htole32(map->major), htole32(map->minor), htole64(map->generation),
			htole64(MAX(time, 1)),
		};
	files_queue(files, file);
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

static void mark_touched(struct files *files, struct file *file)
{
	if (file && !file->touched) {
		file->touched = true;
		g_ptr_array_add(files->touched, file_get(file));
	}
}

void files_touch(struct files *files, struct file *file, u64 samples)
{
	file = file->same_as ?: file;
	file->samples += samples;

	/* This happens only if records come too fast to queue. files_hold() passes the touch on. */
	if (file->kind == FILE_PENDING) {
		file->touched = true;
		return;
	}
	mark_touched(files, file);

	/* A JIT may write its map well after it has mapped memory. */
	if (file->kind == FILE_JIT) {
		mark_touched(files, file->jit.dump);
		files_queue(files, file);
		if (file->jit.dump)
			files_queue(files, file->jit.dump);
	}
}

void files_forget_unmapped(struct files *files)
{
	guint kept = 0, searched = 0;

	for (guint i = 0; i < files->fetched->len; i++) {
		struct file *file = files->fetched->pdata[i];

		if (file->refs == 1) {
			file_put(files, file);
			continue;
		}
		files->fetched->pdata[kept++] = file;
		searched += i < files->debug_searched;
	}
	g_ptr_array_set_size(files->fetched, (int)kept);
	files->debug_searched = searched;
}

void file_count_samples_at(struct file *file, u64 offset, u64 samples)
{
	void *key = GSIZE_TO_POINTER(offset);
	u64 before;

	if (!samples || file->kind != FILE_ELF)
		return;

	file->samples_at = file->samples_at ?: g_hash_table_new(NULL, NULL);
	before = GPOINTER_TO_SIZE(g_hash_table_lookup(file->samples_at, key));
	if (before || g_hash_table_size(file->samples_at) < MOST_OFFSETS)
		g_hash_table_insert(file->samples_at, key, GSIZE_TO_POINTER(before + samples));
}
