// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "symbols/symtab.h"
#include "top/tally.h"

/* What has faded below this part of one sample is forgotten. */
#define LEAST_HITS	0.1

/* A key that is not sorted by is zero. The names are interned, so equal keys have equal bytes. */
struct row_key {
	GRefString *comm, *dso, *symbol;
	u32 pid, tid, cpu;
	u32 is_kernel;
};

struct weight {
	double period, hits;
	u64 last_sample;	/* so that recursion counts once */
};

struct row {
	struct row_key key;
	u64 id;
	struct weight self, total;
};

/* It never has more hits than either of its rows, so it fades away no later than they do. */
struct edge {
	const struct row *callee, *caller;
	struct weight weight;
};

struct tally {
	const struct options *options;
	bool by[NR_SORT_KEYS];
	GHashTable *rows, *calls;
	GRefString *unknown;
	u64 nr_samples, nr_ids;
	double period;
};

static guint row_hash(const void *data)
{
	const struct row_key *key = data;

	return hash_mix(hash_mix((uintptr_t)key->comm + key->cpu, (uintptr_t)key->symbol),
			(uintptr_t)key->dso + key->pid + ((u64)key->tid << 32));
}

static gboolean row_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct row_key));
}

static void row_free(void *data)
{
	struct row *row = data;

	g_clear_pointer(&row->key.comm, g_ref_string_release);
	g_clear_pointer(&row->key.dso, g_ref_string_release);
	g_clear_pointer(&row->key.symbol, g_ref_string_release);
	g_free(row);
}

static guint call_hash(const void *data)
{
	const struct edge *call = data;

	return hash_mix(hash_mix(0, (uintptr_t)call->callee), (uintptr_t)call->caller);
}

static gboolean call_equal(const void *a, const void *b)
{
	const struct edge *left = a, *right = b;

	return left->callee == right->callee && left->caller == right->caller;
}

struct tally *tally_new(const struct options *options)
{
	struct tally *tally = g_new0(struct tally, 1);

	tally->options = options;
	for (int i = 0; i < options->sort.count; i++)
		tally->by[options->sort.keys[i]] = true;
	tally->rows = g_hash_table_new_full(row_hash, row_equal, row_free, NULL);
	tally->calls = g_hash_table_new_full(call_hash, call_equal, g_free, NULL);
	tally->unknown = symtab_intern("[unknown]");
	return tally;
}

void tally_free(struct tally *tally)
{
	g_hash_table_unref(tally->calls);
	g_hash_table_unref(tally->rows);
	g_ref_string_release(tally->unknown);
	g_free(tally);
}

static GRefString *acquire(GRefString *name)
{
	return name ? g_ref_string_acquire(name) : NULL;
}

/* @key has the sample's task. */
static struct row *row_of(struct tally *tally, struct row_key key, const struct stack_frame *frame,
			  u64 time)
{
	struct row *row;

	if (tally->by[SORT_DSO])
		key.dso = frame->code ? frame->code->name : tally->unknown;
	if (tally->by[SORT_SYMBOL]) {
		key.symbol = frame_function(frame, time) ?: tally->unknown;
		key.is_kernel = frame->is_kernel;
	}

	row = g_hash_table_lookup(tally->rows, &key);
	if (!row) {
		row = g_new0(struct row, 1);
		row->key = (struct row_key) {
			acquire(key.comm), acquire(key.dso), acquire(key.symbol),
			key.pid, key.tid, key.cpu, key.is_kernel,
		};
		row->id = ++tally->nr_ids;
		g_hash_table_add(tally->rows, row);
	}
	return row;
}

static struct edge *call_of(struct tally *tally, const struct row *callee, const struct row *caller)
{
	const struct edge key = { callee, caller, {} };
	struct edge *call = g_hash_table_lookup(tally->calls, &key);

	if (!call) {
		call = g_memdup2(&key, sizeof(key));
		g_hash_table_add(tally->calls, call);
	}
	return call;
}

static void count_once(const struct tally *tally, struct weight *weight, u64 period)
{
	if (weight->last_sample != tally->nr_samples)
		*weight = (struct weight) { weight->period + (double)period, weight->hits + 1,
					    tally->nr_samples };
}

static bool is_hidden(const struct tally *tally, const struct stack_frame *frame)
{
	return frame->is_kernel ? tally->options->hide_kernel : tally->options->hide_user;
}

void tally_add(struct tally *tally, const struct late_sample *sample)
{
	g_autoptr(GRefString) comm = tally->by[SORT_COMM] ? symtab_intern(sample->comm) : NULL;
	const struct row_key task = {
		.comm = comm,
		.pid = tally->by[SORT_PID] ? sample->pid : 0,
		.tid = tally->by[SORT_TID] ? sample->tid : 0,
		.cpu = tally->by[SORT_CPU] ? sample->cpu : 0,
	};
	const struct row *callee = NULL;

	if (!sample->nr_frames || is_hidden(tally, sample->frames))
		return;

	tally->nr_samples++;
	tally->period += (double)sample->period;
	for (u32 i = 0; i < sample->nr_frames && !is_hidden(tally, &sample->frames[i]); i++) {
		struct row *row = row_of(tally, task, &sample->frames[i], sample->time);

		count_once(tally, &row->total, sample->period);
		if (!callee)
			count_once(tally, &row->self, sample->period);
		else if (row != callee)
			count_once(tally, &call_of(tally, callee, row)->weight, sample->period);
		callee = row;
	}
}

static double share_of(const struct tally *tally, const struct weight *weight)
{
	return tally->period ? 100 * weight->period / tally->period : 0;
}

static char *describe_cell(const struct row_key *key, enum sort_key which)
{
	switch (which) {
	case SORT_COMM:
		return g_strdup(key->comm);
	case SORT_DSO:
		return g_strdup(key->dso);
	case SORT_SYMBOL:
		return g_strconcat(key->is_kernel ? "[k] " : "[.] ", key->symbol, NULL);
	default:
		return g_strdup_printf("%d", (int)(which == SORT_PID ? key->pid :
						   which == SORT_TID ? key->tid : key->cpu));
	}
}

static void add_row(const struct tally *tally, const struct row *row, struct top_table *table)
{
	struct table_row shown = {
		row->id, share_of(tally, &row->self), share_of(tally, &row->total),
		llround(row->self.hits), {},
	};

	for (enum sort_key which = 0; which < NR_SORT_KEYS; which++) {
		g_autofree char *cell = tally->by[which] ? describe_cell(&row->key, which) : NULL;

		shown.cells[which] = cell ? g_string_chunk_insert_const(table->texts, cell) : NULL;
	}
	g_array_append_val(table->rows, shown);
}

struct top_table *tally_to_table(const struct tally *tally)
{
	struct top_table *table = table_new();
	const struct edge *call;
	const struct row *row;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, tally->rows);
	while (g_hash_table_iter_next(&iter, (void **)&row, NULL))
		add_row(tally, row, table);

	g_hash_table_iter_init(&iter, tally->calls);
	while (g_hash_table_iter_next(&iter, (void **)&call, NULL)) {
		const struct table_call shown = {
			call->callee->id, call->caller->id, share_of(tally, &call->weight),
		};

		g_array_append_val(table->calls, shown);
	}
	return table;
}

/* Returns whether it has faded away. */
static bool fade(struct weight *weight, double factor)
{
	weight->period *= factor;
	weight->hits *= factor;
	return weight->hits < LEAST_HITS;
}

static gboolean fade_call(void *call, void *value G_GNUC_UNUSED, void *factor)
{
	return fade(&((struct edge *)call)->weight, *(double *)factor);
}

static gboolean fade_row(void *data, void *value G_GNUC_UNUSED, void *factor)
{
	struct row *row = data;

	fade(&row->self, *(double *)factor);
	return fade(&row->total, *(double *)factor);
}

void tally_fade(struct tally *tally, double factor)
{
	tally->period *= factor;
	g_hash_table_foreach_remove(tally->calls, fade_call, &factor);
	g_hash_table_foreach_remove(tally->rows, fade_row, &factor);
}
