// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "lib/unwind_table.h"
#include "unwind/build.h"
#include "unwind/tables.h"
#include "util/message.h"
#include "util/signals.h"
#include "util/thread.h"

/* The number must change whenever a file would get other rows, or the format does. */
#define CACHE_PART	"perfnet-unwind-2"

/* The largest real programs take seconds, but a file can be made to take libdw for ever. */
#define LONGEST_BUILD	(120 * NS_PER_S)
#define GRACE		NS_PER_S
#define WAIT_MS		2

/* The builder's thread has this until it sets ->done. */
struct build {
	char *program, *debug;
	bool may_be_cached;
	u64 deadline;
	gint give_up, done;
	GThread *thread;
};

struct tables {
	struct files *files;
	GHashTable *by_id;
	GQueue queue;		/* a reference to each file whose table is pending */
	struct build *build;	/* of the first of them, or NULL */
};

static void table_free(void *data)
{
	struct table *table = data;

	g_bytes_unref(table->bytes);
	g_free(table);
}

struct tables *tables_new(struct files *files)
{
	struct tables *tables = g_new0(struct tables, 1);

	tables->files = files;
	tables->by_id = g_hash_table_new_full(id_hash, id_equal, NULL, table_free);
	return tables;
}

static GBytes *end_build(struct build *build)
{
	GBytes *bytes = g_thread_join(build->thread);

	g_free(build->program);
	g_free(build->debug);
	g_free(build);
	return bytes;
}

void tables_free(struct tables *tables)
{
	if (!tables)
		return;

	if (tables->build) {
		g_atomic_int_set(&tables->build->give_up, true);
		g_bytes_unref(end_build(tables->build));
	}
	while (tables->queue.length)
		file_put(tables->files, g_queue_pop_head(&tables->queue));
	g_hash_table_unref(tables->by_id);
	g_free(tables);
}

static GBytes *load_from_cache(const struct file *file)
{
	g_autofree char *path = cache_find(&file->id, CACHE_PART);
	g_autofree char *contents = NULL;
	gsize size;

	if (!path || !g_file_get_contents(path, &contents, &size, NULL) ||
	    !perfnet_table_is_whole((void *)contents, size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&contents), size);
}

static void save_to_cache(const struct file *file, GBytes *bytes)
{
	auto_cache_temp temp = CACHE_TEMP_INIT;
	g_autoptr(GError) error = NULL;

	if (!cache_temp_open(&temp, &error) ||
	    !cache_temp_write(&temp, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
			      &error) ||
	    !cache_overwrite(&temp, &file->id, file->name, CACHE_PART, &error))
		message_debug("%s", error->message);
}

const struct table *tables_get(struct tables *tables, struct file *file)
{
	struct table *table = g_hash_table_lookup(tables->by_id, &file->id);

	/* A file that had gone with its first process may have been held since. */
	if (table && (table->bytes || table->is_pending || table->had_handle || !file->held.handle))
		return table;

	if (!table) {
		table = g_new0(struct table, 1);
		table->id = file->id;
		g_hash_table_insert(tables->by_id, &table->id, table);
	}
	table->bytes = load_from_cache(file);
	table->is_pending = !table->bytes;
	if (table->is_pending)
		g_queue_push_tail(&tables->queue, file_get(file));
	return table;
}

bool tables_are_busy(const struct tables *tables)
{
	return tables->queue.length;
}

static void *run_build(void *data)
{
	struct build *build = data;
	GBytes *bytes = table_build(build->program, build->debug, &build->give_up);

	g_atomic_int_set(&build->done, true);
	return bytes;
}

/* NULL if the host does not have the file. */
static struct build *start_build(struct files *files, struct file *file, unsigned int output)
{
	char *program = file_code_path(file);
	struct build *build;

	if (!program)
		return NULL;

	build = g_new0(struct build, 1);
	build->program = program;

	/* A debug file may turn up later, so a table that depends on one is made anew each time. */
	build->may_be_cached = !table_needs_debug_file(program);
	if (!build->may_be_cached) {
		files_touch(files, file, 0);
		files_fetch_one(files, file, output, NULL);
		files_add_debug_info(files);
		build->debug = file_debug_path(file);
	}
	build->deadline = now_ns() + LONGEST_BUILD;
	build->thread = thread_start("unwind table", run_build, build);
	return build;
}

/* The link is served meanwhile, so that no ack waits for a build. */
static bool await_build(struct build *build, const struct target *target)
{
	if (signals_at_limit())
		build->deadline = MIN(build->deadline, now_ns() + GRACE);
	if (now_ns() > build->deadline)
		g_atomic_int_set(&build->give_up, true);
	if (!g_atomic_int_get(&build->done) && !(target && link_pump(target->link, WAIT_MS, NULL)))
		g_usleep(WAIT_MS * 1000UL);
	return g_atomic_int_get(&build->done);
}

static void tell_of(const struct file *file, GBytes *bytes)
{
	const struct perfnet_unwind_table *header = g_bytes_get_data(bytes, NULL);
	g_autofree char *name = escape(file->name);

	message_debug("made the unwind table of %s: %u rows in %zu bytes", name, header->nr_rows,
		      g_bytes_get_size(bytes));
}

void tables_step(struct tables *tables, unsigned int output)
{
	struct file *file = g_queue_peek_head(&tables->queue);
	struct table *table = file ? g_hash_table_lookup(tables->by_id, &file->id) : NULL;
	struct files *files = tables->files;

	if (!table)
		return;

	if (!tables->build) {
		table->had_handle = file->held.handle;
		if (!files_fetch_code_step(files, file))
			return;
		tables->build = start_build(files, file, output);
	}
	if (tables->build) {
		bool may_be_cached = tables->build->may_be_cached;

		if (!await_build(tables->build, files->target))
			return;
		table->bytes = end_build(g_steal_pointer(&tables->build));
		table->had_handle = true;
		if (table->bytes)
			tell_of(file, table->bytes);
		if (table->bytes && may_be_cached)
			save_to_cache(file, table->bytes);
	}
	table->is_pending = false;
	file_put(files, g_queue_pop_head(&tables->queue));
}
