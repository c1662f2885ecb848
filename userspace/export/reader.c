// SPDX-License-Identifier: GPL-2.0
/* As in perf, a task keeps its name and its maps after its EXIT, since samples still follow. */
#include <inttypes.h>

#include "export/choice.h"
#include "export/reader.h"
#include "measure/walk.h"
#include "pipeline/user_stack.h"
#include "util/message.h"

struct reader {
	struct saved *saved;
	struct profile *profile;
	struct files *files;
	struct tasks tasks;
	struct namer namer;
	const struct machine *machine;
	GArray *frames, *chain;
	struct chain_stats chains;
	u64 missing;		/* samples in a file that the host lacks */
	const struct code *last_missing;
	struct user_stack stack;
};

struct reader *reader_new(struct saved *saved)
{
	g_autofree char *machine = saved_text(saved, FEATURE_ARCH);
	struct reader *reader = g_new0(struct reader, 1);

	reader->saved = saved;
	reader->files = files_new(NULL, false);
	reader->machine = machine_of(machine ?: "x86_64");
	reader->frames = g_array_new(false, false, sizeof(struct stack_frame));
	reader->chain = g_array_new(false, false, sizeof(u64));
	reader->stack.tables = tables_new(reader->files);
	tasks_init(&reader->tasks, reader->files);
	namer_init(&reader->namer, reader->files);
	return reader;
}

void reader_free(struct reader *reader)
{
	namer_clear(&reader->namer);
	tasks_clear(&reader->tasks);
	tables_free(reader->stack.tables);
	files_free(reader->files);
	g_array_unref(reader->frames);
	g_array_unref(reader->chain);
	g_free(reader);
}

/* A map with no id, as with -B, gets one that no file has. So it keeps its name, and no more. */
static struct file *file_of(struct reader *reader, const struct perfnet_mmap2_record *map)
{
	const char *name = (const char *)(map + 1);
	const struct perfnet_build_id id = map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID ?
					   id_from(map->id.bytes, map->id.size) :
					   id_derive("nameless", name, strlen(name), 0);
	enum file_kind kind = strcmp(name, VDSO_NAME) ? FILE_ELF : FILE_VDSO;
	struct file *file = files_get_by_id(reader->files, kind, &id, name);

	file->is_marked_code = g_str_has_prefix(name, "/perfnet/");
	return file;
}

static bool take_sideband(struct reader *reader, const struct perf_event_header *record)
{
	u64 sample_type = reader->saved->sample_type;
	size_t len = record->size - trailer_size(sample_type);
	struct file *file = NULL;

	if (kernel_maps_takes(record)) {
		kernel_maps_take(&reader->namer.kernel, &reader->namer.codes, record, len,
				 record_time(sample_type, record));
		return true;
	}
	if (!task_record_is_whole(record, len))
		return false;

	if (record->type == PERF_RECORD_MMAP2)
		file = file_of(reader, (const void *)record);
	tasks_apply(&reader->tasks, record, file, 0);
	file_put(reader->files, file);
	return true;
}

/* Gives @sample a chain that goes on with the frames in its dump. */
static void unwind(struct reader *reader, const struct perf_event_attr *attr,
		   const struct perf_event_header *record, struct sample *sample)
{
	struct user_stack *stack = &reader->stack;
	const u64 context = PERF_CONTEXT_USER;
	int end;

	do {
		struct perfnet_reader in = { (const u8 *)record + sample->regs_at,
					     record->size - sample->regs_at, false };

		while (tables_are_busy(stack->tables))
			tables_step(stack->tables, 0);
		user_stack_begin(stack, &reader->tasks, sample, PERFNET_UNWIND_MAX_DEPTH);
		end = dump_from_perf(&stack->dump, &in, attr->sample_regs_user, reader->machine);
		end = user_stack_step(stack, end, true);
	} while (end == MUST_WAIT);
	chain_stats_add(&reader->chains, end, stack->map ? stack->map->file->name : NULL);

	g_array_append_vals(g_array_set_size(reader->chain, 0), sample->chain, sample->chain_len);
	g_array_append_val(reader->chain, context);
	g_array_append_vals(reader->chain, stack->frames, stack->nr_frames);
	sample->chain = (const u8 *)reader->chain->data;
	sample->chain_len = reader->chain->len;
}

static bool take_sample(struct reader *reader, const struct perf_event_header *record,
			const struct file_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_off_cpu = file_event_is_off_cpu(event);
	const struct code *code;
	struct sample sample;

	if (!sample_parse(attr, (const u8 *)record, record->size, &sample))
		return false;
	if ((attr->sample_type & SAMPLE_DUMP_FIELDS) == SAMPLE_DUMP_FIELDS)
		unwind(reader, attr, record, &sample);

	namer_place(&reader->namer, &reader->tasks, attr, record->misc, &sample,
		    g_array_set_size(reader->frames, 0));
	profile_add(reader->profile, tasks_comm_to_show(&reader->tasks, sample.tid), reader->frames,
		    is_off_cpu, reader->profile->weighs_time && !is_off_cpu ?
				file_event_cpu_time(event, sample.period) : sample.period);

	code = g_array_index(reader->frames, struct stack_frame, 0).code;
	if (code && code_is_missing(code)) {
		reader->missing++;
		reader->last_missing = code;
	}
	return true;
}

static bool take_record(void *data, const struct perf_event_header *record, int event,
			GError **error)
{
	struct reader *reader = data;

	return (event < 0 ? take_sideband(reader, record) :
			    take_sample(reader, record,
					event_at(&reader->saved->description, event))) ||
	       saved_is_damaged(error);
}

bool reader_fill(struct reader *reader, const bool *chosen, struct profile *profile, GError **error)
{
	reader->profile = profile;
	if (!saved_replay(reader->saved, chosen, take_record, reader, error))
		return false;

	chain_stats_print(&reader->chains);
	if (reader->missing)
		message_info("%.1f%% of the samples are in files that the cache lacks, such as %s; export as the user who recorded, or give --symfs",
			     100.0 * (double)reader->missing / (double)profile->samples,
			     reader->last_missing->name);
	return true;
}
