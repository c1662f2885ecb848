// SPDX-License-Identifier: GPL-2.0
#include "names/backlog.h"

/* Past this, samples go on with the names that there are. */
#define MOST_BYTES	(128 << 20)

/* Symbols that no sample has needed for one or two of these are freed. */
#define SWEEP_TIME	(10 * NS_PER_S)

struct backlog {
	struct live_source *live;
	struct namer namer;
	late_sample_fn *take;
	void *data;

	GArray *samples, *frames;	/* the samples' pointers to frames are not set */
	guint ready;			/* so many samples have their files in the cache */
	size_t text_bytes;
	GPtrArray *runtimes;		/* the codes in those frames that must be asked for again */
	u64 next_sweep, newest;
};

static struct late_sample *sample_at(const struct backlog *backlog, guint index)
{
	return &g_array_index(backlog->samples, struct late_sample, index);
}

static struct stack_frame *frame_at(const struct backlog *backlog, guint index)
{
	return (struct stack_frame *)backlog->frames->data + index;
}

static void clear_sample(void *sample)
{
	g_free((char *)((struct late_sample *)sample)->text);
}

struct backlog *backlog_new(struct live_source *live, late_sample_fn *take, void *data)
{
	g_autoptr(GByteArray) records = g_byte_array_new();
	struct backlog *backlog = g_new0(struct backlog, 1);
	const struct perf_event_header *record;

	backlog->live = live;
	backlog->take = take;
	backlog->data = data;
	backlog->samples = g_array_new(false, false, sizeof(struct late_sample));
	backlog->frames = g_array_sized_new(false, false, sizeof(struct stack_frame), 1);
	backlog->runtimes = g_ptr_array_new();
	g_array_set_clear_func(backlog->samples, clear_sample);
	namer_init(&backlog->namer, live->files);

	kernel_append_maps(live->kernel, records, live->sample_type, live->event_id, false);
	for (guint at = 0; at < records->len; at += record->size) {
		record = (const void *)(records->data + at);
		kernel_maps_take(&backlog->namer.kernel, &backlog->namer.codes, record,
				 record->size - trailer_size(live->sample_type), 0);
	}
	return backlog;
}

void backlog_free(struct backlog *backlog)
{
	if (!backlog)
		return;

	namer_clear(&backlog->namer);
	g_array_unref(backlog->samples);
	g_array_unref(backlog->frames);
	g_ptr_array_unref(backlog->runtimes);
	g_free(backlog);
}

void backlog_sideband(struct backlog *backlog, const struct record_copy *copy)
{
	kernel_maps_take(&backlog->namer.kernel, &backlog->namer.codes, &copy->header, copy->len,
			 copy->trailer.time);
}

static void count_if_unnamed(const struct late_sample *sample)
{
	struct file *runtime = sample->nr_frames && sample->frames->code ?
			       sample->frames->code->runtime : NULL;

	if (runtime && !frame_function(sample->frames, sample->time))
		runtime->jit.unnamed++;
}

static void pass_on(struct backlog *backlog, guint count)
{
	guint nr_frames = 0;

	for (guint i = 0; i < count; i++) {
		struct late_sample *sample = sample_at(backlog, i);

		sample->frames = frame_at(backlog, nr_frames);
		nr_frames += sample->nr_frames;
		backlog->text_bytes -= sample->text ? strlen(sample->text) : 0;
		backlog->newest = MAX(backlog->newest, sample->time);
		count_if_unnamed(sample);
		backlog->take(backlog->data, sample);
	}
	g_array_remove_range(backlog->samples, 0, count);
	g_array_remove_range(backlog->frames, 0, nr_frames);
	backlog->ready -= MIN(backlog->ready, count);
}

void backlog_add(struct backlog *backlog, const struct ordered_record *record, bool with_frames,
		 const char *text)
{
	const struct sample *parsed = &record->sample;
	struct late_sample sample = {
		record->event, parsed->time, parsed->period, parsed->pid, parsed->tid, parsed->cpu,
		.text = g_strdup(text),
	};
	guint first = backlog->frames->len;

	g_strlcpy(sample.comm, tasks_comm_to_show(record->tasks, parsed->tid), sizeof(sample.comm));
	if (with_frames && record->header->type == PERF_RECORD_SAMPLE)
		namer_place(&backlog->namer, record->tasks, &record->event->attr,
			    record->header->misc, parsed, backlog->frames);
	sample.nr_frames = backlog->frames->len - first;
	g_array_append_val(backlog->samples, sample);

	backlog->text_bytes += text ? strlen(text) : 0;
	if (backlog->text_bytes + backlog->samples->len * sizeof(sample) +
	    backlog->frames->len * sizeof(struct stack_frame) > MOST_BYTES)
		pass_on(backlog, backlog->samples->len);
}

void backlog_end_round(struct backlog *backlog)
{
	backlog->ready = backlog->samples->len;
}

/* A runtime names a function before it runs it, so what it has written by now covers these. */
static bool refresh_runtimes(struct backlog *backlog, GError **error)
{
	GPtrArray *runtimes = backlog->runtimes;
	const struct code *last = NULL;
	bool ok = true;

	g_ptr_array_set_size(runtimes, 0);
	for (guint i = 0; i < backlog->frames->len; i++) {
		struct code *code = frame_at(backlog, i)->code;

		if (code == last || !code || !code->runtime)
			continue;
		last = code;
		if (!g_ptr_array_find(runtimes, code, NULL))
			g_ptr_array_add(runtimes, code);
	}

	live_hold_rounds(backlog->live);
	for (guint i = 0; i < runtimes->len; i++)
		ok &= code_refresh(&backlog->namer.codes, runtimes->pdata[i], ok ? error : NULL);
	live_release_rounds(backlog->live);
	return ok;
}

static void sweep(struct backlog *backlog)
{
	for (guint i = 0; i < backlog->frames->len; i++) {
		if (frame_at(backlog, i)->code)
			frame_at(backlog, i)->code->is_used = true;
	}
	kernel_maps_sweep(&backlog->namer.kernel, backlog->newest);
	codes_sweep(&backlog->namer.codes);
	files_forget_unmapped(backlog->live->files);
	backlog->next_sweep = now_ns() + SWEEP_TIME;
}

bool backlog_poll(struct backlog *backlog, GError **error)
{
	if (!backlog->ready)
		return true;
	if (!refresh_runtimes(backlog, error))
		return false;

	pass_on(backlog, backlog->ready);
	if (now_ns() >= backlog->next_sweep)
		sweep(backlog);
	return true;
}

void backlog_finish(struct backlog *backlog)
{
	files_add_debug_info(backlog->live->files);
	pass_on(backlog, backlog->samples->len);
}

void backlog_summarize(struct backlog *backlog)
{
	struct live_source *live = backlog->live;

	files_summarize(live->files, 0, live->stats->samples);
	kernel_summarize(live->kernel, live->stats->samples);
}
