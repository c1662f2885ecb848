// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "pipeline/tasks.h"

/* An address space. A parent and its children share it until one of them maps something. */
struct space {
	unsigned int refs;
	GArray *maps;		/* sorted, and none overlaps another */
};

struct process {
	u32 pid;
	unsigned int threads;
	u64 born;
	struct space *space;	/* NULL when empty */
};

struct thread {
	u32 tid;
	struct process *process;
	struct thread_start start;
	char comm[16];
};

static struct map *map_at(const struct space *space, guint index)
{
	return &g_array_index(space->maps, struct map, index);
}

static void drop_file(struct tasks *tasks, struct file *file)
{
	if (tasks->touch_when_dropped)
		files_touch(tasks->files, file, 0);
	file_put(tasks->files, file);
}

static void set_space(struct tasks *tasks, struct process *process, struct space *space)
{
	struct space *old = process->space;
	guint i;

	process->space = space;
	if (space)
		space->refs++;
	if (!old || --old->refs)
		return;

	for (i = 0; i < old->maps->len; i++)
		drop_file(tasks, map_at(old, i)->file);
	g_array_unref(old->maps);
	g_free(old);
}

static struct space *unshare_space(struct tasks *tasks, struct process *process)
{
	struct space *shared = process->space, *space;
	guint i;

	if (shared && shared->refs == 1)
		return shared;

	space = g_new0(struct space, 1);
	space->maps = shared ? g_array_copy(shared->maps) :
			       g_array_new(false, false, sizeof(struct map));
	for (i = 0; i < space->maps->len; i++)
		file_get(map_at(space, i)->file);
	set_space(tasks, process, space);
	return space;
}

/* The index of the first map that ends after @address. */
static guint find_map(const struct space *space, u64 address)
{
	guint low = 0, high = space->maps->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (map_at(space, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool has_same_code(const struct map *a, const struct map *b)
{
	if (a->is_data || b->is_data)
		return false;
	if (file_is_generated(map_file(a)))
		return file_is_generated(map_file(b));
	return map_file(a) == map_file(b) && a->bias == b->bias;
}

/* A change of protection repeats a map's record, and anonymous maps grow into one another. */
static u64 time_of_code(const struct space *space, guint first, const struct map *new)
{
	u64 since = 0;
	guint i;

	for (i = first; i < space->maps->len && map_at(space, i)->start < new->end; i++) {
		if (!has_same_code(map_at(space, i), new))
			return new->since;
		since = MAX(since, map_at(space, i)->since);
	}
	return i == first ? new->since : since;
}

static void insert_map(struct tasks *tasks, struct space *space, struct map new)
{
	guint i = find_map(space, new.start);

	new.since = time_of_code(space, i, &new);
	if (i < space->maps->len && map_at(space, i)->start < new.start) {
		struct map before = *map_at(space, i);

		before.end = new.start;
		map_at(space, i)->start = new.start;
		file_get(before.file);
		g_array_insert_val(space->maps, i++, before);
	}
	while (i < space->maps->len && map_at(space, i)->end <= new.end) {
		drop_file(tasks, map_at(space, i)->file);
		g_array_remove_index(space->maps, i);
	}
	if (i < space->maps->len)
		map_at(space, i)->start = MAX(map_at(space, i)->start, new.end);
	g_array_insert_val(space->maps, i, new);
}

static void remove_thread(struct tasks *tasks, u32 tid)
{
	struct thread *thread = g_hash_table_lookup(tasks->threads, &tid);
	struct process *process = thread ? thread->process : NULL;

	g_hash_table_remove(tasks->threads, &tid);
	if (process && !--process->threads) {
		set_space(tasks, process, NULL);
		g_hash_table_remove(tasks->processes, process);
	}
}

static struct thread *thread_of(struct tasks *tasks, u32 pid, u32 tid)
{
	struct thread *thread = g_hash_table_lookup(tasks->threads, &tid);
	struct process *process;

	if (thread && thread->process->pid == pid)
		return thread;

	/* If another process has this tid, its EXIT was lost and the tid has been reused. */
	remove_thread(tasks, tid);
	process = g_hash_table_lookup(tasks->processes, &pid);
	if (!process) {
		process = g_new0(struct process, 1);
		process->pid = pid;
		g_hash_table_add(tasks->processes, process);
	}
	thread = g_new0(struct thread, 1);
	thread->tid = tid;
	thread->process = process;
	process->threads++;
	g_hash_table_add(tasks->threads, thread);
	return thread;
}

static void apply_fork(struct tasks *tasks, const struct perfnet_fork_record *fork)
{
	struct thread *child = thread_of(tasks, fork->pid, fork->tid);
	const struct thread *parent = g_hash_table_lookup(tasks->threads, &fork->ptid);
	bool is_birth = !(fork->header.misc & PERF_RECORD_MISC_FORK_EXEC);
	bool inherits = parent && is_birth;

	if (is_birth || !*child->comm)
		child->start = (struct thread_start) { fork->time, is_birth };
	if (parent)
		memmove(child->comm, parent->comm, sizeof(child->comm));
	if (fork->pid == fork->tid) {
		child->process->born = fork->time;
		set_space(tasks, child->process, inherits ? parent->process->space : NULL);
	}
}

static void apply_comm(struct tasks *tasks, const struct perfnet_comm_record *comm)
{
	struct thread *thread = thread_of(tasks, comm->pid, comm->tid);

	g_strlcpy(thread->comm, (const char *)(comm + 1), sizeof(thread->comm));
	if (comm->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		set_space(tasks, thread->process, NULL);
}

void tasks_apply(struct tasks *tasks, const struct perf_event_header *record, struct file *file,
		 u64 since)
{
	const struct perfnet_mmap2_record *map = (const void *)record;

	if (record->type == PERF_RECORD_FORK)
		apply_fork(tasks, (const void *)record);
	else if (record->type == PERF_RECORD_EXIT)
		remove_thread(tasks, ((const struct perfnet_fork_record *)record)->tid);
	else if (record->type == PERF_RECORD_COMM)
		apply_comm(tasks, (const void *)record);
	else if (record->type == PERF_RECORD_MMAP2 && file && map->len)
		insert_map(tasks,
			   unshare_space(tasks, thread_of(tasks, map->pid, map->tid)->process),
			   (struct map) { map->start, map->start + map->len, file_get(file),
				      !(map->prot & PROT_EXEC), map->start - map->pgoff, since });
}

static const struct space *space_of(const struct tasks *tasks, u32 pid)
{
	const struct process *process = g_hash_table_lookup(tasks->processes, &pid);

	return process ? process->space : NULL;
}

const struct map *tasks_map_at(const struct tasks *tasks, u32 pid, u64 address)
{
	const struct space *space = space_of(tasks, pid);
	u64 page = address & ~4095ULL;
	guint i = space ? find_map(space, page) : 0;

	/* Only a marker's function can begin within a page. */
	if (space && i < space->maps->len && (map_at(space, i)->start & ~4095ULL) <= page)
		return map_at(space, i);
	return NULL;
}

const struct map *tasks_map_with(const struct tasks *tasks, u32 pid, u64 address)
{
	const struct space *space = space_of(tasks, pid);
	guint i = space ? find_map(space, address) : 0;

	if (space && i < space->maps->len && map_at(space, i)->start <= address)
		return map_at(space, i);
	return NULL;
}

void tasks_touch_all(struct tasks *tasks, u32 pid)
{
	const struct space *space = space_of(tasks, pid);
	guint i;

	for (i = 0; space && i < space->maps->len; i++) {
		if (!map_at(space, i)->is_data)
			files_touch(tasks->files, map_at(space, i)->file, 0);
	}
}

u64 tasks_top(const struct tasks *tasks, u32 pid)
{
	const struct space *space = space_of(tasks, pid);

	return space && space->maps->len ? map_at(space, space->maps->len - 1)->end - 1 : 0;
}

u64 tasks_born(const struct tasks *tasks, u32 pid)
{
	const struct process *process = g_hash_table_lookup(tasks->processes, &pid);

	return process ? process->born : 0;
}

bool tasks_has_process(const struct tasks *tasks, u32 pid)
{
	return g_hash_table_contains(tasks->processes, &pid);
}

const char *tasks_comm(const struct tasks *tasks, u32 tid)
{
	const struct thread *thread = g_hash_table_lookup(tasks->threads, &tid);

	return thread && *thread->comm ? thread->comm : NULL;
}

const struct thread_start *tasks_thread_start(const struct tasks *tasks, u32 tid)
{
	const struct thread *thread = g_hash_table_lookup(tasks->threads, &tid);

	return thread ? &thread->start : NULL;
}

/* Both kinds of entry start with their id, and so are their own keys. */
void tasks_init(struct tasks *tasks, struct files *files)
{
	*tasks = (struct tasks) {
		.files = files,
		.threads = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL),
		.processes = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL),
	};
}

void tasks_clear(struct tasks *tasks)
{
	struct process *process;
	GHashTableIter iter;

	tasks->touch_when_dropped = false;
	g_hash_table_iter_init(&iter, tasks->processes);
	while (g_hash_table_iter_next(&iter, (void **)&process, NULL))
		set_space(tasks, process, NULL);
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->processes);
}
