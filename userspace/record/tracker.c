// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "measure/walk.h"
#include "record/tracker.h"
#include "symbols/jit.h"
#include "trace/printer.h"
#include "util/message.h"

#define MOST_WAITING	4096

static struct note *note_new(const void *record, size_t len)
{
	struct note *note = g_malloc0(MAX(offsetof(struct note, header) + len, sizeof(*note)));

	note->len = len;
	memcpy(&note->header, record, len);
	return note;
}

static void note_free(struct tracker *tracker, struct note *note)
{
	file_put(tracker->files, note->file);
	g_free(note);
}

static void deliver(void *data, const struct item *item)
{
	struct tracker *tracker = data;
	struct note *note = item->note;

	if (!note) {
		tasks_touch(&tracker->tasks, item->pid, item->address, item->samples);
		return;
	}

	tracker->tasks.touch_when_dropped =
		item->tied || (tracker->samples_come_late && tracker->order.overflowing);
	if (note->header.type != PERF_RECORD_SAMPLE && note->header.type != PERF_RECORD_LOST)
		tasks_apply(&tracker->tasks, &note->header, note->file);
	else if (tracker->printer)
		printer_print(tracker->printer, note->source, &note->header, &tracker->tasks);

	if (tracker->members && note->header.type == PERF_RECORD_EXIT &&
	    !tasks_has_process(&tracker->tasks, note->fork.pid))
		members_remove(tracker->members, note->fork.pid);
	note_free(tracker, note);
}

void tracker_init(struct tracker *tracker, struct files *files, u64 sample_type, u64 event_id)
{
	*tracker = (struct tracker) {
		.files = files,
		.sample_type = sample_type,
		.event_id = event_id,
		.scratch = g_byte_array_new(),
	};
	tasks_init(&tracker->tasks, files);
	order_init(&tracker->order, deliver, tracker);
}

void tracker_clear(struct tracker *tracker)
{
	order_clear(&tracker->order);
	while (tracker->waiting.length)
		note_free(tracker, g_queue_pop_head(&tracker->waiting));
	tasks_clear(&tracker->tasks);
	members_free(tracker->members);
	g_clear_pointer(&tracker->marker_format, g_byte_array_unref);
	g_byte_array_unref(tracker->scratch);
}

void tracker_write(struct tracker *tracker, const GByteArray *records)
{
	if (tracker->output)
		output_write(tracker->output, records->data, records->len);
	if (tracker->next)
		output_write(tracker->next, records->data, records->len);
}

void tracker_announce_markers(struct tracker *tracker)
{
	g_autoptr(GByteArray) format = g_steal_pointer(&tracker->marker_format);

	if (format)
		tracker_write(tracker, format);
}

static void append_map(struct tracker *tracker, const struct note *note,
		       const struct output *output)
{
	struct perfnet_mmap2_record map = note->map;
	const struct file *file = note->file;

	map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	map.id = file_id_in(file, output->number);

	/* With that flag too, perf would take the map as anonymous. */
	map.flags &= ~MAP_HUGETLB;
	if (file->kind == FILE_JIT)
		map.pgoff = map.start;
	record_append(tracker->scratch, tracker->sample_type, &map, sizeof(map),
		      file->kind == FILE_ELF ? (const char *)(&note->map + 1) : file->name,
		      &note->trailer);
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

/* Takes over @note, which is complete. */
static void pass_on(struct tracker *tracker, struct note *note)
{
	if (tracker->output && !(note->walked && tracker->next))
		write_note(tracker, note, tracker->output);
	if (tracker->next)
		write_note(tracker, note, tracker->next);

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

static void accept_note(void *data, struct note *note)
{
	struct tracker *tracker = data;

	if (note->header.type == PERF_RECORD_FORK && note->fork.pid == note->fork.tid)
		files_note_fork(tracker->files, note->fork.pid, note->fork.ppid);
	if (note->header.type == PERF_RECORD_COMM && !tracker->printer)
		defuse_name((char *)&note->header + sizeof(struct perfnet_comm_record));

	if (needs_file(tracker, note)) {
		note->file = files_for_map(tracker->files, &note->map);
	} else if (note->header.type == PERF_RECORD_MMAP2 &&
		   note->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		note->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
		memset(&note->map.id, 0, sizeof(note->map.id));
	}

	if (note->file && note->file->kind == FILE_UNNAMED)
		g_queue_push_tail(&tracker->waiting, note);
	else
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
	note->file->wanted = false;
	pass_on(tracker, note);
}

static bool take_walked(void *data, const struct perf_event_header *record, GError **error)
{
	struct note *note = note_new(record, record->size);
	struct tracker *tracker = data;

	if (record->type == PERF_RECORD_FORK)
		tracker->walk_time = note->fork.time;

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
	tracker->admits_walked = only;
	return walk_tasks(tracker->files->target, flags, only, take_walked, tracker, error) &&
	       tracker_settle(tracker, error);
}

/* Even when the link has failed, each map gets an id and is written. */
bool tracker_settle(struct tracker *tracker, GError **error)
{
	bool ok = files_hold(tracker->files, error);
	guint left;

	for (left = tracker->waiting.length; left; left--) {
		struct note *note = g_queue_pop_head(&tracker->waiting);
		struct file *unnamed = note->file;

		if (!unnamed->same_as) {
			g_queue_push_tail(&tracker->waiting, note);
			continue;
		}
		if (unnamed->same_as->kind == FILE_JIT)
			note->file = files_jit(tracker->files, note->map.pid);
		else
			note->file = file_get(unnamed->same_as);
		file_put(tracker->files, unnamed);
		pass_on(tracker, note);
	}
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
	return true;
}
