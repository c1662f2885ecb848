// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "measure/walk.h"
#include "record/tracker.h"
#include "symbols/jit.h"
#include "symbols/runtime.h"
#include "trace/printer.h"
#include "util/message.h"

#define MOST_WAITING	4096

/* A clock that stands still must not take all memory. */
#define MOST_DEFERRED	(64 << 20)

static size_t note_size(size_t len)
{
	return MAX(offsetof(struct note, header) + len, sizeof(struct note));
}

static struct note *note_new(const void *record, size_t len)
{
	struct note *note = g_malloc0(note_size(len));

	note->len = len;
	memcpy(&note->header, record, len);
	return note;
}

static void note_free(struct tracker *tracker, struct note *note)
{
	file_put(tracker->files, note->file);
	g_free(note);
}

static void deliver(void *data, const struct item *item);

void tracker_init(struct tracker *tracker, struct files *files, u64 sample_type, u64 event_id)
{
	*tracker = (struct tracker) {
		.files = files,
		.sample_type = sample_type,
		.event_id = event_id,
		.waiting_times = g_hash_table_new(NULL, NULL),
		.scratch = g_byte_array_new(),
	};
	tasks_init(&tracker->tasks, files);
	order_init(&tracker->order, deliver, tracker);
}

void tracker_clear(struct tracker *tracker)
{
	tracker->output = NULL;
	tracker->next = NULL;
	order_clear(&tracker->order);
	while (tracker->waiting.length)
		note_free(tracker, g_queue_pop_head(&tracker->waiting));
	tasks_clear(&tracker->tasks);
	members_free(tracker->members);
	g_clear_pointer(&tracker->marker_event, g_byte_array_unref);
	g_hash_table_unref(tracker->waiting_times);
	g_byte_array_unref(tracker->scratch);
}

static void write_bytes(struct tracker *tracker, const GByteArray *records)
{
	if (tracker->output)
		output_write(tracker->output, records->data, records->len);
	if (tracker->next)
		output_write(tracker->next, records->data, records->len);
}

void tracker_write(struct tracker *tracker, const GByteArray *records)
{
	struct perf_event_header header;
	guint at;

	for (at = 0; at < records->len; at += header.size) {
		memcpy(&header, records->data + at, sizeof(header));
		tracker->newest = MAX(tracker->newest,
				      record_time(tracker->sample_type, records->data + at));
	}
	write_bytes(tracker, records);
}

void tracker_announce_markers(struct tracker *tracker)
{
	g_autoptr(GByteArray) records = g_steal_pointer(&tracker->marker_event);

	if (records)
		write_bytes(tracker, records);
}

static void append_map(struct tracker *tracker, const struct note *note,
		       const struct output *output)
{
	struct perfnet_mmap2_record map = note->map;
	const struct file *file = note->file;
	g_autofree char *name = file->kind == FILE_ELF ? NULL : file_name_in_maps(file);

	map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	map.id = file_id_in(file, output->number);

	/* With that flag too, perf would take the map as anonymous. */
	map.flags &= ~MAP_HUGETLB;
	if (file->kind == FILE_JIT)
		map.pgoff = map.start;
	record_append(tracker->scratch, tracker->sample_type, &map, sizeof(map),
		      name ?: (const char *)(&note->map + 1), &note->trailer);
}

static void write_note(struct tracker *tracker, const struct note *note, struct output *output)
{
	/* The CPU-wide form names the other task, so it becomes the form that perf -p gives. */
	const struct perf_event_header own_switch = { PERF_RECORD_SWITCH, note->header.misc, 0 };
	GByteArray *out = g_byte_array_set_size(tracker->scratch, 0);

	if (note->file)
		append_map(tracker, note, output);
	else if (note_is_switch(note))
		record_append(out, tracker->sample_type, &own_switch, sizeof(own_switch), NULL,
			      &note->trailer);
	else
		record_append(out, tracker->sample_type, &note->header, note->len, NULL,
			      &note->trailer);
	output_write(output, out->data, out->len);
}

static void write_everywhere(struct tracker *tracker, const struct note *note)
{
	if (tracker->output && !(note->walked && tracker->next))
		write_note(tracker, note, tracker->output);
	if (tracker->next)
		write_note(tracker, note, tracker->next);
}

/*
 * A child may put code of its own into memory that it has from its parent, and
 * name it in a map of its own. Returns the file that names the child's code.
 */
static struct file *inherit_code(struct tracker *tracker, const struct item *item, struct map map)
{
	struct note note = {
		.trailer = { item->pid, item->pid, 0, 0, tracker->event_id },
		.file = runtime_inherit(tracker->files, map.file, item->pid, item->time),
		.map = {
			.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0 },
			.pid = item->pid,
			.tid = item->pid,
			.start = map.start,
			.len = map.end - map.start,
			.prot = PROT_READ | PROT_EXEC,
			.flags = MAP_PRIVATE,
		},
	};

	if (!note.file)
		return map.file;

	/* As early as a reader can still take it. */
	note.trailer.time = MAX(tracker->released, tasks_born(&tracker->tasks, item->pid));
	write_everywhere(tracker, &note);
	tasks_apply(&tracker->tasks, &note.header, note.file);
	file_put(tracker->files, note.file);
	return note.file;
}

static void touch(struct tracker *tracker, const struct item *item)
{
	const struct map *map = tasks_map_at(&tracker->tasks, item->pid,
					     item->address & ~ANYWHERE_IN_PAGE);
	struct file *file = map ? map->file->same_as ?: map->file : NULL;

	if (item->address == EVERY_ADDRESS) {
		tasks_touch_all(&tracker->tasks, item->pid);
	} else if (!map) {
		tracker->files->unmapped += tracker->may_miss_maps ? 0 : item->samples;
	} else if (file->kind == FILE_JIT && file->pid != item->pid && !map->is_data) {
		files_touch(tracker->files,
			    inherit_code(tracker, item,
					 (struct map){ map->start, map->end, file, false, 0 }),
			    item->samples);
	} else {
		files_touch(tracker->files, file, item->samples);
		if (~item->address & ANYWHERE_IN_PAGE && item->address >= map->start &&
		    item->address < map->end)
			file_count_at(file, item->address - map->bias, item->samples);
	}
}

static void deliver(void *data, const struct item *item)
{
	struct tracker *tracker = data;
	struct note *note = item->note;

	if (!note) {
		touch(tracker, item);
		return;
	}

	tracker->tasks.touch_when_dropped =
		item->tied || (tracker->samples_come_late && tracker->order.overflowing);
	tracker->may_miss_maps |= tracker->tasks.touch_when_dropped;
	if (note->header.type != PERF_RECORD_SAMPLE && note->header.type != PERF_RECORD_LOST)
		tasks_apply(&tracker->tasks, &note->header, note->file);
	else if (tracker->printer)
		printer_print(tracker->printer, note->source, &note->header, &tracker->tasks);

	if (note->header.type == PERF_RECORD_EXIT &&
	    !tasks_has_process(&tracker->tasks, note->fork.pid)) {
		runtime_end(tracker->files, note->fork.pid, note->trailer.time);
		if (tracker->members)
			members_remove(tracker->members, note->fork.pid);
	}
	note_free(tracker, note);
}

static bool waits_for_id(const struct note *note)
{
	return note->file && note->file->kind == FILE_CLAIM;
}

/* A reader keeps records of one time in the file's order, and a coarse clock makes many. */
static bool must_follow_a_map(const struct tracker *tracker, u64 time)
{
	return tracker->deferred_bytes < MOST_DEFERRED &&
	       g_hash_table_contains(tracker->waiting_times, GSIZE_TO_POINTER(time));
}

static void add_waiting_time(void *data, void *times)
{
	const struct note *note = data;

	if (!note->walked)
		g_hash_table_add(times, GSIZE_TO_POINTER(note->trailer.time));
}

static void defer(struct tracker *tracker, struct note *note)
{
	g_queue_push_tail(&tracker->waiting, note);
	tracker->deferred_bytes += note_size(note->len);
	add_waiting_time(note, tracker->waiting_times);
}

bool tracker_defer(struct tracker *tracker, const u8 *record, size_t len)
{
	u64 time = record_time(tracker->sample_type, record);
	struct note *note;

	if (!must_follow_a_map(tracker, time))
		return false;

	note = note_new(record, len);
	note->trailer.time = time;
	note->is_whole = true;
	defer(tracker, note);
	return true;
}

/* Takes over @note. A map is written only once its file has an id, but takes its turn now. */
static void pass_on(struct tracker *tracker, struct note *note)
{
	if (waits_for_id(note) ||
	    (!note->walked && must_follow_a_map(tracker, note->trailer.time))) {
		defer(tracker, g_memdup2(note, note_size(note->len)));
		file_get(note->file);
	} else {
		write_everywhere(tracker, note);
	}

	if (note_is_switch(note) || (note->header.type == PERF_RECORD_MMAP2 && !note->file))
		note_free(tracker, note);
	else if (note->trailer.time)
		order_add_note(&tracker->order, note->trailer.time, note,
			       sizeof(*note) + note->len);
	else
		deliver(tracker, &(struct item){ .note = note });
}

/* With -B, files go as they came; but perf would name the vDSO and JIT code from the host's. */
static bool needs_file(const struct tracker *tracker, const struct note *note)
{
	const char *name = (const char *)(&note->map + 1);

	if (note->header.type != PERF_RECORD_MMAP2 || tracker->printer)
		return false;
	return tracker->keeps_ids || *name != '/' || name[1] == '/';
}

/* The target must hear of these soon, so they do not wait for their turn. */
static void follow_process(struct files *files, const struct note *note)
{
	const struct perfnet_fork_record *fork = &note->fork;
	u16 type = note->header.type;

	if (type == PERF_RECORD_FORK && fork->pid == fork->tid) {
		files_note_fork(files, fork->pid, fork->ppid);
		if (!note->walked)
			runtime_begin(files, fork->pid, fork->ppid, note->trailer.time);
	} else if (type == PERF_RECORD_EXIT && fork->pid == fork->tid) {
		runtime_exiting(files, fork->pid);
	} else if (type == PERF_RECORD_COMM && note->header.misc & PERF_RECORD_MISC_COMM_EXEC &&
		   !note->walked) {
		runtime_begin(files, fork->pid, 0, note->trailer.time);
	}
}

static void accept_note(void *data, struct note *note)
{
	struct tracker *tracker = data;

	follow_process(tracker->files, note);
	if (note->header.type == PERF_RECORD_COMM && !tracker->printer)
		defuse_name((char *)&note->header + sizeof(struct perfnet_comm_record));

	if (needs_file(tracker, note)) {
		note->file = files_for_map(tracker->files, &note->map, note->trailer.time);
	} else if (note->header.type == PERF_RECORD_MMAP2 &&
		   note->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		note->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
		memset(&note->map.id, 0, sizeof(note->map.id));
	}
	pass_on(tracker, note);
}

bool tracker_take(struct tracker *tracker, const u8 *record, size_t len)
{
	size_t trailer = trailer_size(tracker->sample_type);
	struct note *note = note_new(record, len - trailer);

	trailer_parse(tracker->sample_type, record, len, &note->trailer);
	if (!note_is_switch(note) && !task_record_is_whole(&note->header, note->len)) {
		g_free(note);
		return false;
	}

	if (members_claim(tracker->members, note))
		accept_note(tracker, note);
	else
		members_keep_stranger(tracker->members, note);
	return true;
}

void tracker_keep(struct tracker *tracker, u64 time, const u8 *record, size_t len,
		  const void *source)
{
	struct note *note = note_new(record, len);

	note->source = source;
	order_add_note(&tracker->order, time, note, sizeof(*note) + len);
}

void tracker_name_code(struct tracker *tracker, const struct trailer *trailer, u64 address,
		       u64 size, const char *name)
{
	const struct perfnet_mmap2_record map = {
		.header.type = PERF_RECORD_MMAP2,
		.header.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID,
		.pid = trailer->pid,
		.tid = trailer->tid,
		.start = address,
		.len = size,
		.id = jit_function_id(name, size),
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};
	g_autofree char *path = jit_function_path(&map.id);
	g_autoptr(GByteArray) record = g_byte_array_new();
	g_autoptr(GError) error = NULL;
	struct note *note;

	if (tracker->files->fetching &&
	    !jit_cache_function(name, size, tracker->files->target->machine, &error))
		message_debug("%s", error->message);

	append(record, &map, sizeof(map));
	append_text(record, path);
	note = note_new(record->data, record->len);
	note->trailer = *trailer;
	note->file = files_named(tracker->files, FILE_ELF, &map.id, path);
	pass_on(tracker, note);
}

static bool take_walked(void *data, const struct perf_event_header *record, GError **error)
{
	struct note *note = note_new(record, record->size);
	struct tracker *tracker = data;

	if (record->type == PERF_RECORD_FORK)
		tracker->walk_time = note->fork.time;
	tracker->newest = MAX(tracker->newest, tracker->walk_time);

	note->walked = true;
	note->trailer = (struct trailer) {
		.pid = note->fork.pid,
		.tid = record->type == PERF_RECORD_FORK ? note->fork.tid : note->map.tid,
		.time = tracker->walk_time,
		.id = tracker->event_id,
	};
	if (tracker->members && tracker->admits_walked)
		members_admit(tracker->members, note->fork.pid);
	if (members_claim(tracker->members, note))
		accept_note(tracker, note);
	else
		g_free(note);

	return tracker->waiting.length < MOST_WAITING || tracker_settle(tracker, error);
}

bool tracker_walk(struct tracker *tracker, u32 flags, u32 only, GError **error)
{
	if (tracker->files->target->caps & PERFNET_CAP_NAMES)
		flags |= PERFNET_WALK_TAGS;
	tracker->admits_walked = only;
	return walk_tasks(tracker->files->target, flags, only, take_walked, tracker, error) &&
	       tracker_settle(tracker, error);
}

static void take_id(struct tracker *tracker, struct note *note)
{
	struct file *claim = note->file;

	if (claim->same_as->kind != FILE_JIT)
		note->file = file_get(claim->same_as);
	else if (note->map.prot & PROT_EXEC)
		note->file = runtime_code(tracker->files, note->map.pid, note->trailer.time);
	else
		note->file = NULL;
	file_put(tracker->files, claim);
}

/* Even when the link has failed, each map gets an id and is written. */
bool tracker_settle(struct tracker *tracker, GError **error)
{
	bool ok = files_hold(tracker->files, error);
	struct note *note;

	while ((note = g_queue_peek_head(&tracker->waiting))) {
		/* It came while we waited for the target. */
		if (waits_for_id(note) && !note->file->same_as)
			break;

		g_queue_pop_head(&tracker->waiting);
		tracker->deferred_bytes -= note_size(note->len);
		if (waits_for_id(note))
			take_id(tracker, note);
		if (!note->is_whole)
			write_everywhere(tracker, note);
		else if (tracker->output)
			output_write(tracker->output, &note->header, note->len);
		note_free(tracker, note);
	}
	g_hash_table_remove_all(tracker->waiting_times);
	g_queue_foreach(&tracker->waiting, add_waiting_time, tracker->waiting_times);
	return ok;
}

bool tracker_advance(struct tracker *tracker, u64 limit)
{
	const GList *link;

	if (tracker->members)
		members_review(tracker->members, limit, accept_note, tracker);
	for (link = tracker->waiting.head; link; link = link->next) {
		if (((const struct note *)link->data)->trailer.time <= limit)
			return false;
	}
	if (!tracker->samples_come_late || limit == UINT64_MAX)
		order_flush(&tracker->order, limit);
	if (!tracker->samples_come_late && limit != UINT64_MAX)
		tracker->released = limit;
	return true;
}
