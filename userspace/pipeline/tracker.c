// SPDX-License-Identifier: GPL-2.0
/*
 * A task record goes two ways. The consumer gets it as soon as possible, as a
 * sideband record. A copy waits in the order, and changes the table of tasks when
 * its time comes, so that touches and queued samples meet the maps of their time.
 *
 * A map is passed on only with an id that no other program shares, which can take
 * a question to the target. Until the answer it is deferred, and so are the later
 * records with its timestamp, since perf keeps those in the file's order.
 */
#include <sys/mman.h>

#include "measure/walk.h"
#include "pipeline/pid_filter.h"
#include "pipeline/tracker.h"
#include "symbols/jit.h"
#include "symbols/runtime.h"
#include "util/message.h"

/* A walk stops to identify files when this many records are deferred. */
#define MOST_DEFERRED	4096

/* A clock that stands still must not take all memory. */
#define MOST_DEFERRED_BYTES	(64 << 20)

struct tracker {
	struct consumer *consumer;
	struct files *files;
	struct tasks tasks;
	struct order order;
	u64 sample_type;
	u64 event_id;
	bool keeps_ids;		/* false with -B */
	bool touches_all;	/* --buildid-all */
	bool samples_come_late;	/* --overwrite */

	GQueue deferred;
	GHashTable *deferred_times;
	size_t deferred_bytes;
	u64 walk_time;
	u64 newest;
	u64 released;		/* a reader may have dealt with all up to this time */
	bool may_miss_maps;	/* a sample may have come after the end of its map */

	struct pid_filter *filter;	/* or NULL */
	struct selection *selection;	/* or NULL */
	bool follows_walked;	/* the walk in progress is of a process that -p names */
};

static size_t copy_size(size_t len)
{
	return MAX(offsetof(struct record_copy, header) + len, sizeof(struct record_copy));
}

static struct record_copy *copy_new(const void *record, size_t len)
{
	struct record_copy *copy = g_malloc0(copy_size(len));

	copy->len = len;
	memcpy(&copy->header, record, len);
	return copy;
}

static struct record_copy *copy_sideband(const struct tracker *tracker, const u8 *record,
					 size_t len)
{
	struct record_copy *copy = copy_new(record, len - trailer_size(tracker->sample_type));

	trailer_parse(tracker->sample_type, record, len, &copy->trailer);
	return copy;
}

static void copy_free(void *data, void *tracker)
{
	struct record_copy *copy = data;

	file_put(((struct tracker *)tracker)->files, copy->file);
	g_free(copy);
}

static void tracker_emit(struct tracker *tracker, const struct record_copy *copy)
{
	struct consumer *consumer = tracker->consumer;

	if (copy->verbatim)
		consumer->ops->write(consumer, &copy->header, copy->len);
	else if (consumer->ops->sideband)
		consumer->ops->sideband(consumer, copy);
}

void tracker_take_kernel_records(struct tracker *tracker, const GByteArray *records)
{
	struct perf_event_header header;
	guint at;

	for (at = 0; at < records->len; at += header.size) {
		g_autofree struct record_copy *copy = NULL;

		memcpy(&header, records->data + at, sizeof(header));
		copy = copy_sideband(tracker, records->data + at, header.size);
		tracker->newest = MAX(tracker->newest, copy->trailer.time);
		tracker_emit(tracker, copy);
	}
}

/*
 * A child may put code of its own into memory that it has from its parent, and
 * name it in a map of its own. Returns the file that names the child's code.
 */
static struct file *inherit_code(struct tracker *tracker, const struct order_item *item,
				 const struct map *map)
{
	struct record_copy copy = {
		.trailer = { item->pid, item->pid, 0, 0, tracker->event_id },
		.file = runtime_inherit(tracker->files, map_file(map), item->pid, item->time),
		.map = code_map(item->pid, item->pid, map->start, map->end - map->start),
	};

	if (!copy.file)
		return map_file(map);

	/* The map gets the earliest time at which a reader can still take it. */
	copy.trailer.time = MAX(tracker->released, tasks_born(&tracker->tasks, item->pid));
	tracker_emit(tracker, &copy);
	tasks_apply(&tracker->tasks, &copy.header, copy.file, 0);
	file_put(tracker->files, copy.file);
	return copy.file;
}

static void tracker_apply_touch(struct tracker *tracker, const struct order_item *item)
{
	const struct map *map = tasks_map_at(&tracker->tasks, item->pid, item->address);
	struct file *file = map ? map_file(map) : NULL;
	struct files *files = tracker->files;

	if (!selection_has(tracker->selection, item->pid))
		return;

	if (item->address == EVERY_ADDRESS) {
		tasks_touch_all(&tracker->tasks, item->pid);
	} else if (!map) {
		files->unmapped += tracker->may_miss_maps ? 0 : item->samples;
	} else if (file->kind == FILE_JIT && file->pid != item->pid && !map->is_data) {
		files_touch(files, inherit_code(tracker, item, map), item->samples);
	} else {
		files_touch(files, file, item->samples);
		if (~item->address & ANYWHERE_IN_PAGE && item->address >= map->start &&
		    item->address < map->end)
			file_count_samples_at(file, item->address - map->bias, item->samples);
	}
}

void tracker_touch_callers(struct tracker *tracker, const struct sample *sample, const u64 *frames,
			   u32 count)
{
	struct order_item item = { .time = sample->time, .pid = sample->pid };

	for (u32 i = 0; i < count; i++) {
		u64 page = frames[i] | ANYWHERE_IN_PAGE;

		if (page == item.address)
			continue;
		item.address = page;
		tracker_apply_touch(tracker, &item);
	}
}

/* Takes over @copy. With @samples_may_follow, the maps that it ends count as touched. */
static void tracker_apply_task_record(struct tracker *tracker, struct record_copy *copy,
				      bool samples_may_follow)
{
	tracker->tasks.touch_when_dropped = samples_may_follow;
	tracker->may_miss_maps |= samples_may_follow;
	tasks_apply(&tracker->tasks, &copy->header, copy->file,
		    copy->walked ? 0 : copy->trailer.time);
	selection_apply(tracker->selection, &copy->header);
	if (tracker->touches_all && copy->file && copy->map.prot & PROT_EXEC)
		files_touch(tracker->files, copy->file, 0);
	if (copy->header.type == PERF_RECORD_EXIT &&
	    !tasks_has_process(&tracker->tasks, copy->fork.pid)) {
		runtime_end(tracker->files, copy->fork.pid, copy->trailer.time);
		pid_filter_remove(tracker->filter, copy->fork.pid);
		selection_remove(tracker->selection, copy->fork.pid);
	}
	copy_free(copy, tracker);
}

/* The order calls this for each item, in time order. */
static bool tracker_deliver(void *data, const struct order_item *item)
{
	struct record_copy *copy = item->record;
	struct tracker *tracker = data;
	bool early = tracker->order.overflowing;

	if (!copy)
		tracker_apply_touch(tracker, item);
	else if (!copy->event)
		tracker_apply_task_record(tracker, copy, item->touched_at_same_time ||
					  (tracker->samples_come_late && early));
	else if (selection_drops(tracker->selection, copy->event, &copy->header) ||
		 consumer_deliver(tracker->consumer, copy->event, &copy->header, !early))
		copy_free(copy, tracker);
	else
		return false;
	return true;
}

void tracker_queue(struct tracker *tracker, const struct event *event, const u8 *record,
		   size_t len)
{
	struct record_copy *copy = copy_new(record, len);

	copy->event = event;
	order_add_record(&tracker->order, record_time(tracker->sample_type, record), copy,
			 sizeof(*copy) + len, tracker->consumer->stages);
}

static bool waits_for_id(const struct record_copy *copy)
{
	return copy->file && copy->file->kind == FILE_PENDING;
}

static bool must_follow_a_map(const struct tracker *tracker, u64 time)
{
	return tracker->deferred_bytes < MOST_DEFERRED_BYTES &&
	       g_hash_table_contains(tracker->deferred_times, GSIZE_TO_POINTER(time));
}

static void add_deferred_time(void *data, void *times)
{
	const struct record_copy *copy = data;

	if (!copy->walked)
		g_hash_table_add(times, GSIZE_TO_POINTER(copy->trailer.time));
}

static void tracker_defer_copy(struct tracker *tracker, struct record_copy *copy)
{
	g_queue_push_tail(&tracker->deferred, copy);
	tracker->deferred_bytes += copy_size(copy->len);
	add_deferred_time(copy, tracker->deferred_times);
}

bool tracker_is_deferring(const struct tracker *tracker)
{
	return tracker->deferred.length;
}

bool tracker_defer(struct tracker *tracker, const u8 *record, size_t len)
{
	u64 time = record_time(tracker->sample_type, record);
	struct record_copy *copy;

	if (!must_follow_a_map(tracker, time))
		return false;

	copy = copy_new(record, len);
	copy->trailer.time = time;
	copy->verbatim = true;
	tracker_defer_copy(tracker, copy);
	return true;
}

/* Takes over @copy, and sends it both ways: to the consumer, and into the order. */
static void tracker_dispatch(struct tracker *tracker, struct record_copy *copy)
{
	if (waits_for_id(copy) ||
	    (!copy->walked && must_follow_a_map(tracker, copy->trailer.time))) {
		tracker_defer_copy(tracker, g_memdup2(copy, copy_size(copy->len)));
		file_get(copy->file);
	} else {
		tracker_emit(tracker, copy);
	}

	if (copy->header.type == PERF_RECORD_MMAP2 && !copy->file)
		copy_free(copy, tracker);
	else if (copy->trailer.time)
		order_add_record(&tracker->order, copy->trailer.time, copy,
				 sizeof(*copy) + copy->len, false);
	else
		tracker_apply_task_record(tracker, copy, false);
}

/* Returns a reference to the file of an MMAP2, or NULL if the map needs none. */
static struct file *tracker_file_of(struct tracker *tracker, const struct record_copy *copy)
{
	bool has_id = copy->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
	const char *name = (const char *)(&copy->map + 1);

	if (!(tracker->consumer->wants & WANT_MAPS))
		return NULL;
	if (!tracker->files->target)
		return has_id ? files_get_by_id(tracker->files, FILE_ELF, &copy->map.id,
						name) : NULL;

	/* Even -B needs ids for the vDSO and for JIT code, or perf would use the host's own. */
	if (!tracker->keeps_ids && *name == '/' && name[1] != '/')
		return NULL;
	return files_for_map(tracker->files, &copy->map, copy->trailer.time);
}

/* The target must be asked about a runtime's files soon, so this does not wait for the order. */
static void update_runtimes(struct files *files, const struct record_copy *copy)
{
	const struct perfnet_fork_record *fork = &copy->fork;
	u16 type = copy->header.type;

	if (type == PERF_RECORD_FORK && fork->pid == fork->tid) {
		files_note_fork(files, fork->pid, fork->ppid);
		if (!copy->walked)
			runtime_begin(files, fork->pid, fork->ppid, copy->trailer.time);
	} else if (type == PERF_RECORD_EXIT && fork->pid == fork->tid) {
		runtime_exiting(files, fork->pid);
	} else if (type == PERF_RECORD_COMM && copy->header.misc & PERF_RECORD_MISC_COMM_EXEC &&
		   !copy->walked) {
		runtime_begin(files, fork->pid, 0, copy->trailer.time);
	}
}

/* The CPU-wide form names the other task, so it becomes the form that perf -p gives. */
static void tracker_accept_switch(struct tracker *tracker, struct record_copy *copy)
{
	const struct perf_event_header header = { PERF_RECORD_SWITCH, copy->header.misc, 0 };
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct consumer *consumer = tracker->consumer;

	record_append(out, tracker->sample_type, &header, sizeof(header), NULL, &copy->trailer);
	if (copy->event)
		tracker_queue(tracker, copy->event, out->data, out->len);
	else if (!tracker_defer(tracker, out->data, out->len))
		consumer->ops->write(consumer, out->data, out->len);
	g_free(copy);
}

/* Takes over a record that has passed the filter. */
static void tracker_accept(void *data, struct record_copy *copy)
{
	struct tracker *tracker = data;

	if (copy_is_switch(copy)) {
		tracker_accept_switch(tracker, copy);
		return;
	}

	if (tracker->files->target)
		update_runtimes(tracker->files, copy);
	if (copy->header.type == PERF_RECORD_MMAP2) {
		copy->file = tracker_file_of(tracker, copy);
		if (!copy->file && copy->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			copy->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
			memset(&copy->map.id, 0, sizeof(copy->map.id));
		}
	}
	tracker_dispatch(tracker, copy);
}

bool tracker_takes(const struct tracker *tracker, u32 type)
{
	return type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_MMAP2 ||
	       (type == PERF_RECORD_SWITCH_CPU_WIDE && tracker->filter);
}

bool tracker_take(struct tracker *tracker, const struct event *event, const u8 *record, size_t len)
{
	struct record_copy *copy = copy_sideband(tracker, record, len);

	if (copy_is_switch(copy)) {
		copy->event = event;
	} else if (!task_record_is_whole(&copy->header, copy->len)) {
		g_free(copy);
		return false;
	}

	if (pid_filter_passes(tracker->filter, copy))
		tracker_accept(tracker, copy);
	else
		pid_filter_hold(tracker->filter, copy);
	return true;
}

void tracker_name_code(struct tracker *tracker, const struct trailer *trailer, u64 address,
		       u64 size, const char *name)
{
	struct perfnet_mmap2_record map = code_map(trailer->pid, trailer->tid, address, size);
	const struct perfnet_build_id id = jit_function_id(name, size);
	g_autoptr(GByteArray) record = g_byte_array_new();
	g_autofree char *path = jit_function_path(&id);
	struct files *files = tracker->files;
	g_autoptr(GError) error = NULL;
	struct record_copy *copy;

	if (files->fetching && !jit_cache_function(name, size, files->target->machine, &error))
		message_debug("%s", error->message);

	append(record, &map, sizeof(map));
	append_text(record, path);
	copy = copy_new(record->data, record->len);
	copy->trailer = *trailer;
	copy->file = files_get_by_id(files, FILE_ELF, &id, path);
	copy->file->is_marked_code = true;
	tracker_dispatch(tracker, copy);
}

static bool tracker_take_walked(void *data, const struct perf_event_header *record, GError **error)
{
	struct record_copy *copy = copy_new(record, record->size);
	struct tracker *tracker = data;

	if (record->type == PERF_RECORD_FORK)
		tracker->walk_time = copy->fork.time;
	tracker->newest = MAX(tracker->newest, tracker->walk_time);

	copy->walked = true;
	copy->trailer = (struct trailer) {
		.pid = copy->fork.pid,
		.tid = record->type == PERF_RECORD_FORK ? copy->fork.tid : copy->map.tid,
		.time = tracker->walk_time,
		.id = tracker->event_id,
	};
	if (tracker->follows_walked)
		pid_filter_add(tracker->filter, copy->fork.pid);
	if (pid_filter_passes(tracker->filter, copy))
		tracker_accept(tracker, copy);
	else
		g_free(copy);

	return tracker->deferred.length < MOST_DEFERRED || tracker_identify_files(tracker, error);
}

bool tracker_walk(struct tracker *tracker, struct target *target, u32 flags, u32 only,
		  GError **error)
{
	if (target->caps & PERFNET_CAP_NAMES)
		flags |= PERFNET_WALK_TAGS;
	tracker->follows_walked = only;
	return walk_tasks(target, flags, only, tracker_take_walked, tracker, error) &&
	       tracker_identify_files(tracker, error);
}

/* Replaces what a map claimed about its file by the file that it proved to be. */
static void resolve_claim(struct files *files, struct record_copy *copy)
{
	struct file *pending = copy->file;

	if (pending->same_as->kind != FILE_JIT)
		copy->file = file_get(pending->same_as);
	else if (copy->map.prot & PROT_EXEC)
		copy->file = runtime_code(files, copy->map.pid, copy->trailer.time);
	else
		copy->file = NULL;
	file_put(files, pending);
}

/* Even when the link has failed, each map gets an id and is passed on. */
bool tracker_identify_files(struct tracker *tracker, GError **error)
{
	bool ok = files_hold(tracker->files, error);
	struct record_copy *copy;

	while ((copy = g_queue_peek_head(&tracker->deferred))) {
		/* This map came while files_hold() was waiting, so it is for the next call. */
		if (waits_for_id(copy) && !copy->file->same_as)
			break;

		g_queue_pop_head(&tracker->deferred);
		tracker->deferred_bytes -= copy_size(copy->len);
		if (waits_for_id(copy))
			resolve_claim(tracker->files, copy);
		tracker_emit(tracker, copy);
		copy_free(copy, tracker);
	}
	g_hash_table_remove_all(tracker->deferred_times);
	g_queue_foreach(&tracker->deferred, add_deferred_time, tracker->deferred_times);
	return ok;
}

bool tracker_advance(struct tracker *tracker, u64 limit)
{
	const GList *node;

	if (tracker->filter)
		pid_filter_review(tracker->filter, limit, tracker_accept, tracker);
	for (node = tracker->deferred.head; node; node = node->next) {
		if (((const struct record_copy *)node->data)->trailer.time <= limit)
			return false;
	}

	/* A snapshot's samples are older than the task records, so those wait for it. */
	if (tracker->samples_come_late && limit != UINT64_MAX)
		return true;
	if (!order_flush(&tracker->order, limit))
		return false;

	if (limit == UINT64_MAX)
		consumer_drain_stages(tracker->consumer);
	else
		tracker->released = limit;
	return true;
}

void tracker_select(struct tracker *tracker, struct selection *selection)
{
	tracker->selection = selection;
}

struct order *tracker_order(struct tracker *tracker)
{
	return &tracker->order;
}

void tracker_follow(struct tracker *tracker, u32 pid)
{
	pid_filter_add(tracker->filter, pid);
}

u64 tracker_newest(const struct tracker *tracker)
{
	return tracker->newest;
}

struct tracker *tracker_new(struct consumer *consumer, struct files *files,
			    const struct options *options, u64 sample_type, u64 event_id,
			    bool filters_pids)
{
	struct tracker *tracker = g_new0(struct tracker, 1);

	tracker->consumer = consumer;
	tracker->files = files;
	tracker->sample_type = sample_type;
	tracker->event_id = event_id;
	tracker->keeps_ids = !options->no_buildid;
	tracker->touches_all = options->buildid_all;
	tracker->samples_come_late = options->overwrite;
	tracker->deferred_times = g_hash_table_new(NULL, NULL);
	tracker->filter = filters_pids ? pid_filter_new(!options->no_inherit) : NULL;
	tasks_init(&tracker->tasks, files);
	order_init(&tracker->order, tracker_deliver, tracker);
	consumer->tasks = &tracker->tasks;
	return tracker;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;

	order_clear(&tracker->order, copy_free);
	g_queue_foreach(&tracker->deferred, copy_free, tracker);
	g_queue_clear(&tracker->deferred);
	tasks_clear(&tracker->tasks);
	pid_filter_free(tracker->filter);
	selection_free(tracker->selection);
	g_hash_table_unref(tracker->deferred_times);
	g_free(tracker);
}
