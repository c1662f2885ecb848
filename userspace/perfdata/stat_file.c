// SPDX-License-Identifier: GPL-2.0
#include "data/format.h"
#include "data/output.h"
#include "perfdata/perfdata.h"
#include "perfdata/preamble.h"
#include "perfdata/stat_file.h"
#include "util/message.h"

enum { CONFIG_AGGREGATION, CONFIG_INTERVAL, CONFIG_SCALE, NR_CONFIG_TERMS };
enum { ROUND_INTERVAL, ROUND_FINAL };

#define CPU_MAP_LIST	0

struct stat_file {
	const struct options *options;
	const struct counters *counters;
	struct places *places;
	struct output *output;
	u32 pid;
	GHashTable *wheres;	/* the index of each in its map, plus one; NULL before the maps */
	GByteArray *out;
};

static bool is_by_thread(const struct stat_file *file)
{
	return file->options->aggregation == BY_THREAD;
}

static GByteArray *update_of(const struct counter *counter, u64 type)
{
	GByteArray *body = body_with(type);

	append_u64(body, g_array_index(counter->ids, u64, 0));
	return body;
}

static void put_units(GByteArray *out, const struct counter *counter)
{
	const struct event *event = counter->event;
	GByteArray *unit = update_of(counter, EVENT_UPDATE_UNIT);
	GByteArray *scale = update_of(counter, EVENT_UPDATE_SCALE);

	append_text(unit, event->unit ?: "");
	put_record(out, RECORD_EVENT_UPDATE, unit);
	append(scale, &event->scale, sizeof(event->scale));
	put_record(out, RECORD_EVENT_UPDATE, scale);
}

/* perf has renumbered its other kinds of sum, so perf stat report must be told those. */
static void put_config(GByteArray *out, const struct options *options)
{
	const u64 terms[NR_CONFIG_TERMS][2] = {
		{ CONFIG_AGGREGATION, options->aggregation == BY_CPU ? 0 :
				      options->aggregation == BY_SOCKET ? 2 :
				      options->aggregation == BY_DIE ? 3 : 1 },
		{ CONFIG_INTERVAL, options->interval_ms },
		{ CONFIG_SCALE, !options->no_scale },
	};
	GByteArray *body = body_with(NR_CONFIG_TERMS);

	append(body, terms, sizeof(terms));
	put_record(out, RECORD_STAT_CONFIG, body);
}

static void append_thread(GByteArray *body, u64 tid, const char *label)
{
	char comm[PERFNET_NAME_SIZE] = "";

	g_strlcpy(comm, label, MIN(sizeof(comm), (size_t)(strrchr(label, '-') - label) + 1));
	append_u64(body, tid);
	append(body, comm, sizeof(comm));
}

/* Either map has the places of the first readings, and the other has one entry for all. */
static bool put_maps(struct stat_file *file, const GArray *wheres)
{
	bool has_cpus = file->counters->plan->scope == SCOPE_SYSTEM;
	const u16 start[] = { CPU_MAP_LIST, has_cpus ? wheres->len : 1 };
	GByteArray *threads = body_with(is_by_thread(file) ? wheres->len : 1);
	GByteArray *cpus =
		g_byte_array_append(g_byte_array_new(), (const u8 *)start, sizeof(start));
	bool fits;

	for (guint i = 0; is_by_thread(file) && i < wheres->len; i++) {
		int tid = g_array_index(wheres, int, i);

		append_thread(threads, tid, places_find(file->places, BY_THREAD, tid)->label);
	}
	if (!is_by_thread(file))
		append_thread(threads, has_cpus ? UINT64_MAX : file->pid, "-");
	for (guint i = 0; i < start[1]; i++)
		append(cpus, &(u16){ has_cpus ? g_array_index(wheres, int, i) : ANYWHERE },
		       sizeof(u16));

	fits = put_record(file->out, RECORD_THREAD_MAP, threads);
	return put_record(file->out, RECORD_CPU_MAP, cpus) && fits;
}

static int compare_ints(const void *a, const void *b)
{
	return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static void describe_readings(struct stat_file *file, const GPtrArray *readings)
{
	g_autoptr(GArray) wheres = g_array_new(false, false, sizeof(int));

	file->wheres = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < readings->len; i++) {
		const GArray *each = readings->pdata[i];

		for (guint n = 0; file->counters->all[i].open && n < each->len; n++) {
			int where = g_array_index(each, struct reading, n).where;

			if (g_hash_table_add(file->wheres, GINT_TO_POINTER(where)))
				g_array_append_val(wheres, where);
		}
		if (file->counters->all[i].open)
			put_units(file->out, &file->counters->all[i]);
	}
	g_array_sort(wheres, compare_ints);
	for (guint i = 0; i < wheres->len; i++)
		g_hash_table_insert(file->wheres, GINT_TO_POINTER(g_array_index(wheres, int, i)),
				    GUINT_TO_POINTER(i + 1));

	if (!put_maps(file, wheres))
		file->output->error = E2BIG;
	put_config(file->out, file->options);
}

static void put_reading(struct stat_file *file, const struct counter *counter,
			const struct reading *reading)
{
	u32 place = GPOINTER_TO_UINT(g_hash_table_lookup(file->wheres,
							 GINT_TO_POINTER(reading->where)));
	GByteArray *body;

	if (!place) {
		message_warn("%s lacks the count of %s on CPU %d, which came online later",
			     file->output->path, counter->event->name, reading->where);
		return;
	}
	body = body_with(g_array_index(counter->ids, u64, 0));
	append_u32(body, is_by_thread(file) ? ANYWHERE : reading->where);
	append_u32(body, is_by_thread(file) ? place - 1 : 0);
	append_u64(body, reading->value);
	append_u64(body, reading->enabled);
	append_u64(body, reading->running);
	put_record(file->out, RECORD_STAT, body);
}

void stat_file_add(struct stat_file *file, const GPtrArray *readings, u64 elapsed)
{
	GByteArray *round = body_with(file->options->interval_ms ? ROUND_INTERVAL : ROUND_FINAL);

	g_byte_array_set_size(file->out, 0);
	if (!file->wheres)
		describe_readings(file, readings);
	for (guint i = 0; i < readings->len; i++) {
		const GArray *each = readings->pdata[i];

		for (guint n = 0; file->counters->all[i].open && n < each->len; n++)
			put_reading(file, &file->counters->all[i],
				    &g_array_index(each, struct reading, n));
	}
	append_u64(round, elapsed);
	put_record(file->out, RECORD_STAT_ROUND, round);
	output_write_description(file->output, file->out);
}

struct stat_file *stat_file_open(const struct counts *counts, u32 pid, GError **error)
{
	const struct counters *counters = counts->sets->len ? counts->sets->pdata[0] : NULL;
	g_autoptr(GByteArray) start = NULL;
	struct stat_file file = { counts->options, counters, counts->places, .pid = pid };

	if (!counters || !counters->nr_open) {
		fail(error, ERROR_USAGE, "there is no count to record; choose an event with -e");
		return NULL;
	}
	start = preamble_build(counters, counts->options, false, error);
	file.output = start ? output_create(perfdata_path(counts->options), error) : NULL;
	if (!file.output)
		return NULL;

	/* A round ends what a seekable file has in its header. */
	put_record(start, RECORD_FINISHED_ROUND, g_byte_array_new());
	output_write_description(file.output, start);
	file.out = g_byte_array_new();
	return g_memdup2(&file, sizeof(file));
}

bool stat_file_finish(struct stat_file *file, GError **error)
{
	return output_sync(file->output, error) &&
	       output_finish(file->output, &(struct contents){}, error);
}

void stat_file_free(struct stat_file *file)
{
	if (!file)
		return;
	output_free(file->output);
	g_clear_pointer(&file->wheres, g_hash_table_unref);
	g_byte_array_unref(file->out);
	g_free(file);
}
