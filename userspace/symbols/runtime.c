// SPDX-License-Identifier: GPL-2.0
#include "symbols/jit.h"
#include "symbols/runtime.h"

/* A file's time lags by up to a tick, and on some file systems has whole seconds only. */
#define FILE_TIME_LAG	(30 * NS_PER_MS)
#define COARSEST_TIME	(2 * NS_PER_S)
#define CLOCK_DRIFT	(50 * NS_PER_MS)

#define MOST_ANCESTORS	8

/* A pid that has had JIT code. Each exec, and each reuse of the pid, starts a new generation. */
struct runtime {
	u32 pid;
	u32 generation;
	u64 since, first_seen;
	struct perfnet_build_id dump;
	struct perfnet_build_id last_code;	/* of this generation or an earlier one */
};

static struct runtime *runtime_of(struct files *files, u32 pid, u64 time)
{
	struct runtime *runtime = g_hash_table_lookup(files->runtimes, &pid);

	if (!runtime) {
		runtime = g_new0(struct runtime, 1);
		runtime->pid = pid;
		runtime->first_seen = time;
		g_hash_table_add(files->runtimes, runtime);
	}
	return runtime;
}

static struct perfnet_build_id code_id(const struct files *files, const struct runtime *runtime)
{
	return id_derive("jit", link_recording_id(files->target->link), PERFNET_ID_SIZE,
			 (u64)runtime->generation << 32 | runtime->pid);
}

/* Returns the FILE_JIT that @pid has now, or NULL. It takes no reference. */
static struct file *present_code(const struct files *files, u32 pid)
{
	const struct runtime *runtime = g_hash_table_lookup(files->runtimes, &pid);
	struct perfnet_build_id id;

	if (!runtime)
		return NULL;
	id = code_id(files, runtime);
	return g_hash_table_lookup(files->by_id, &id);
}

static void link_dump(struct files *files, struct file *code, struct file *dump)
{
	if (code && dump && code->jit.dump != dump) {
		file_put(files, code->jit.dump);
		code->jit.dump = file_get(dump);
		if (code->touched)
			files_touch(files, code, 0);
	}
}

static void set_successor(const struct files *files, const struct perfnet_build_id *id,
			  struct jit *later)
{
	struct file *earlier = g_hash_table_lookup(files->by_id, id);

	later->predecessor = *id;
	if (earlier && (!earlier->jit.succeeded || later->first_mapped < earlier->jit.succeeded))
		earlier->jit.succeeded = later->first_mapped ?: 1;
}

struct file *runtime_code(struct files *files, u32 pid, u64 time)
{
	struct runtime *runtime = runtime_of(files, pid, time);
	const struct perfnet_build_id id = code_id(files, runtime);
	g_autofree char *name = g_strdup_printf(JIT_NAME_FORMAT, pid);
	struct file *file = files_get_by_id(files, FILE_JIT, &id, name);

	file->pid = pid;
	file->wanted = files->fetching;
	file->jit.since = runtime->since;
	if (file->refs == 1)
		file->jit.first_mapped = time;
	if (runtime->last_code.size && !id_equal(&runtime->last_code, &id))
		set_successor(files, &runtime->last_code, &file->jit);
	runtime->last_code = id;
	link_dump(files, file, g_hash_table_lookup(files->by_id, &runtime->dump));
	return file;
}

bool runtime_is_dump(const struct perfnet_mmap2_record *map)
{
	const char *base = strrchr((const char *)(map + 1), '/');

	return !(map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) &&
	       (g_pattern_match_simple("/jit-*.dump", base) ||
		g_pattern_match_simple("/jit-*.dump (deleted)", base));
}

struct file *runtime_dump(struct files *files, const struct perfnet_mmap2_record *map, u64 time)
{
	struct runtime *runtime = runtime_of(files, map->pid, time);
	const struct perfnet_build_id code = code_id(files, runtime);
	struct file *file;

	runtime->dump = id_derive("dump", code.bytes, code.size, map->inode);
	file = files_get_by_id(files, FILE_DUMP, &runtime->dump, (const char *)(map + 1));
	file->wanted = files->fetching && !files->for_pipe;
	if (files->for_pipe)
		file_set_trouble(file, "a jitdump comes too late for a pipe",
				 "record to a file, or have the runtime write /tmp/perf-PID.map");
	link_dump(files, present_code(files, map->pid), file);

	/* A child may put all its code in inherited memory, and no sample touches its file. */
	if (time && file->wanted) {
		struct file *own = runtime_code(files, map->pid, time);

		files_touch(files, own, 0);
		file_put(files, own);
	}
	return file;
}

/* Returns false if @pid was in the set already. */
static bool add_child_pid(struct jit *jit, u32 pid)
{
	jit->child_pids = jit->child_pids ?: g_hash_table_new(NULL, NULL);
	return g_hash_table_add(jit->child_pids, GUINT_TO_POINTER(pid));
}

/* Ancestors between @pid and the memory's owner may have put functions there too. */
static void share_code_with(const struct files *files, struct file *owner, u32 pid)
{
	u32 ancestor = pid;

	if (!add_child_pid(&owner->jit, pid))
		return;

	for (int i = 0; i < MOST_ANCESTORS; i++) {
		struct file *code;

		ancestor = files_parent(files, ancestor);
		if (!ancestor || ancestor == owner->pid)
			break;
		code = present_code(files, ancestor);
		if (code && code->jit.dump)
			add_child_pid(&code->jit, pid);
	}
}

struct file *runtime_inherit(struct files *files, struct file *parents, u32 pid, u64 time)
{
	struct file *own;

	/*
	 * A file of its own would hide the parent's jitdump, and after an exec is the new
	 * program's.
	 */
	if (parents->jit.dump || runtime_of(files, pid, time)->since > time) {
		share_code_with(files, parents, pid);
		return NULL;
	}

	own = runtime_code(files, pid, time);
	if (!own->jit.parent && parents->jit.parent != own) {
		own->jit.parent = file_get(parents);
		files_queue(files, parents);
	}
	return own;
}

void runtime_exiting(struct files *files, u32 pid)
{
	struct file *code = present_code(files, pid);

	if (code) {
		code->jit.may_be_replaced = true;
		files_queue(files, code);
	}
}

void runtime_end(struct files *files, u32 pid, u64 time)
{
	struct file *code = present_code(files, pid);

	if (code && !code->jit.ended && time >= code->jit.since)
		code->jit.ended = time;
}

void runtime_begin(struct files *files, u32 pid, u32 parent, u64 time)
{
	struct runtime *runtime = g_hash_table_lookup(files->runtimes, &pid);

	if (!runtime && g_hash_table_contains(files->runtimes, &parent))
		runtime = runtime_of(files, pid, time);
	if (!runtime || time < runtime->first_seen)
		return;

	runtime_exiting(files, pid);
	runtime_end(files, pid, time);
	*runtime = (struct runtime) {
		pid, runtime->generation + 1, time, time, {}, runtime->last_code,
	};
}

/* Whether the map may last have been written by the previous process with that pid. */
static bool may_be_predecessors(const struct files *files, const struct jit *jit, u64 changed)
{
	const struct file *earlier = g_hash_table_lookup(files->by_id, &jit->predecessor);

	if (earlier && !earlier->jit.ended)
		return true;
	return jit->predecessor.size &&
	       changed <= clocks_to_wall(&files->clocks, earlier ? earlier->jit.ended : jit->since);
}

/* Pids are reused, above all in containers, and old maps stay in /tmp. NULL means that it fits. */
static const char *why_map_is_foreign(const struct files *files, const struct file *file,
				      u64 changed)
{
	u64 lag = changed % NS_PER_S ? FILE_TIME_LAG : COARSEST_TIME;
	const struct jit *jit = &file->jit;

	if (changed + lag < jit->tmp.changed ||
	    (jit->since &&
	     changed + lag + CLOCK_DRIFT < clocks_to_wall(&files->clocks, jit->since)))
		return "the map with its pid is older than the process";
	if (jit->ended && changed > clocks_to_wall(&files->clocks, jit->ended) + CLOCK_DRIFT)
		return "the map with its pid was written after the process had ended";
	if ((jit->succeeded && changed + lag >= clocks_to_wall(&files->clocks, jit->succeeded)) ||
	    may_be_predecessors(files, jit, changed))
		return "another process with its pid may have written that map";
	return NULL;
}

static bool check_map_owner(const struct files *files, struct file *file, const struct held *map)
{
	const char *cause = why_map_is_foreign(files, file, map->changed);

	if (cause)
		file_set_trouble(file, cause, "if it is the right one, give it to perfnet addmap");
	return !cause;
}

/* Containers that share a /tmp have the same pids, and the target gives one file one handle. */
static void set_map_owner(struct files *files, struct file *file, u64 handle)
{
	const struct perfnet_build_id *id = g_hash_table_lookup(files->map_owners,
								GSIZE_TO_POINTER(handle));
	struct file *other = id ? g_hash_table_lookup(files->by_id, id) : NULL;

	if (other && other != file && other->held.handle == handle) {
		if (other->jit.first_mapped > file->jit.first_mapped) {
			set_successor(files, &file->id, &other->jit);
			return;
		}
		set_successor(files, &other->id, &file->jit);
	}
	g_hash_table_insert(files->map_owners, GSIZE_TO_POINTER(handle),
			    g_memdup2(&file->id, sizeof(file->id)));
}

/* The newest map wins, as in perf. An older one stays held if the runtime has deleted it. */
void runtime_take_map(struct files *files, struct file *file, struct held *map)
{
	set_map_owner(files, file, map->handle);
	if (!file->held.handle || !why_map_is_foreign(files, file, map->changed)) {
		const struct held old = file->held;

		file->held = *map;
		*map = old;
	}
	held_release(files, map);
}

void runtime_queue_maps(struct files *files, struct file *file)
{
	for (int i = 0; file && file->kind == FILE_JIT && i < MOST_ANCESTORS; i++) {
		file->jit.may_be_replaced = true;
		files_queue(files, file);
		file = file->jit.parent;
	}
}

/* Leaves *@text NULL if there is no map. */
static bool read_map(struct files *files, struct file *file, char **text, GError **error)
{
	auto_cache_temp temp = CACHE_TEMP_INIT;

	if (file->held.handle && !held_refresh(files, &file->held, error))
		return false;
	if (!file->held.handle || !check_map_owner(files, file, &file->held))
		return true;

	if (!cache_temp_open(&temp, error) ||
	    !files_download(files, &file->held, file->name, LARGEST_JIT_MAP, &temp, error) ||
	    !g_file_get_contents(temp.path, text, NULL, error))
		return false;

	/* The JIT may be in the middle of writing the last line. */
	if (strchr(*text, '\n'))
		*strrchr(*text, '\n') = '\0';
	return true;
}

bool runtime_fetch_map(struct files *files, struct file *file, unsigned int output, GError **error)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	const struct perfnet_build_id id = file_id_in_output(file, output);
	struct file *source = file;
	GArray **symbols = &file->jit.symbols;

	if (*symbols && files->for_view) {
		if (file->held.handle && !held_refresh(files, &file->held, error))
			return false;
		if (file_copy_is_current(file))
			return true;
	}

	g_clear_pointer(symbols, g_array_unref);
	if (files->for_view) {
		g_clear_pointer(&file->jit.texts, g_ptr_array_unref);
		file->jit.texts = g_ptr_array_ref(texts);
	}
	if (!clocks_read(&files->clocks, error))
		return false;

	for (; source && texts->len < MOST_ANCESTORS; source = source->jit.parent) {
		g_autoptr(GArray) more = NULL;
		char *text = NULL;

		if (!read_map(files, source, &text, error))
			return false;
		g_ptr_array_add(texts, text);
		more = text ? jit_parse_map(text, source->pid, files->for_view) : NULL;
		if (more)
			*symbols = jit_add_inherited(*symbols, more);
	}
	file->copied = file->held;
	return !*symbols || files->for_view ||
	       jit_cache_symbols(*symbols, &id, file->name, files->target->machine, error);
}

/* A dump only grows, so the next output needs only the rest. */
bool runtime_fetch_dump(struct files *files, struct file *file, GError **error)
{
	return !file->held.handle ||
	       (held_refresh(files, &file->held, error) && clocks_read(&files->clocks, error) &&
		(file->copy.path || cache_temp_open(&file->copy, error)) &&
		files_download(files, &file->held, file->name, PERFNET_MAX_FILE, &file->copy,
			       error));
}

void runtime_clear(struct files *files, struct file *file)
{
	struct jit *jit = &file->jit;

	held_release(files, &jit->tmp);
	g_clear_pointer(&jit->child_pids, g_hash_table_unref);
	g_clear_pointer(&jit->symbols, g_array_unref);
	g_clear_pointer(&jit->texts, g_ptr_array_unref);
}
