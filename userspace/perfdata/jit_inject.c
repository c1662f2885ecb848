// SPDX-License-Identifier: GPL-2.0
#include "data/scanner.h"
#include "perfdata/jit_inject.h"
#include "symbols/jit.h"
#include "symbols/jitdump.h"
#include "util/message.h"

#define NEVER	UINT64_MAX

/* How far a time that comes from another clock may be off. */
#define CLOCK_ERROR	NS_PER_MS
#define START_ERROR	NS_PER_S

/* An address that a process was seen at. */
struct hit {
	u64 address;
	u32 pid;
	u64 loaded;		/* when a dump first had a function there */
};

/* A process's generated code. */
struct jit_code {
	struct file *file;
	struct perfnet_build_id id, dump_id;
	struct jitdump dump;
	guint next;		/* of its loads */
	u64 floor;		/* the time of the dump's own map, plus one; 0 until that is seen */
	u64 named;		/* samples */
};

struct injector {
	struct decoder *decoder;
	const struct files *files;
	u64 sample_type, event_id;
	struct output *output;
	GArray *codes;
	GHashTable *pids;	/* for each, the indexes of the codes that it runs */
	GHashTable *seen;	/* struct hit */
	GArray *hits;		/* the same, sorted */
	bool sees_all;		/* false if stack dumps can lead anywhere */
};

static struct jit_code *code_at(const struct injector *inject, guint index)
{
	return &g_array_index(inject->codes, struct jit_code, index);
}

static struct jit_load *load_at(const struct jit_code *code, guint index)
{
	return &g_array_index(code->dump.loads, struct jit_load, index);
}

static guint hit_hash(const void *key)
{
	const struct hit *hit = key;

	return (guint)(hit->address ^ hit->address >> 32) + 31 * hit->pid;
}

static int hit_compare(const void *a, const void *b)
{
	const struct hit *left = a, *right = b;

	if (left->address != right->address)
		return left->address > right->address ? 1 : -1;
	return (left->pid > right->pid) - (left->pid < right->pid);
}

static gboolean hit_equal(const void *a, const void *b)
{
	return !hit_compare(a, b);
}

static void add_hit(struct injector *inject, u32 pid, u64 address)
{
	const struct hit key = { address, pid, NEVER };

	if (!g_hash_table_contains(inject->seen, &key))
		g_hash_table_add(inject->seen, g_memdup2(&key, sizeof(key)));
}

static void add_hits(struct injector *inject, const struct sample *sample, u64 sample_type)
{
	u64 i;

	inject->sees_all &= !(sample_type & PERF_SAMPLE_STACK_USER);
	add_hit(inject, sample->pid, sample->ip);
	for (i = 0; i < sample->chain_len; i++)
		add_hit(inject, sample->pid, load_u64(sample->chain + i * sizeof(u64)));
	for (i = 0; i < 2 * sample->nr_branches; i++)
		add_hit(inject, sample->pid, sample_branch_end(sample, i));
}

/* Visits the samples of the processes that run generated code. */
static void scan_samples(struct injector *inject,
			 void (*visit)(struct injector *inject, const struct sample *sample,
				       u64 sample_type))
{
	auto_scanner scanner = scanner_open(inject->output->fd, PIPE_HEADER_SIZE,
					    inject->output->size);
	const struct perf_event_header *record;

	while ((record = scanner_next(&scanner))) {
		const struct event *event = NULL;
		const u8 *bytes = (const u8 *)record;
		struct sample sample;

		if (record->type == PERF_RECORD_SAMPLE && record->size >= SAMPLE_START_SIZE)
			event = decoder_event(inject->decoder, sample_id(bytes));
		if (event && sample_parse(&event->attr, bytes, record->size, &sample) &&
		    g_hash_table_contains(inject->pids, GUINT_TO_POINTER(sample.pid)))
			visit(inject, &sample, event->attr.sample_type);
	}
}

static void collect_hits(struct injector *inject)
{
	GHashTableIter iter;
	void *hit;

	scan_samples(inject, add_hits);
	g_hash_table_iter_init(&iter, inject->seen);
	while (g_hash_table_iter_next(&iter, &hit, NULL))
		g_array_append_vals(inject->hits, hit, 1);
	g_array_sort(inject->hits, hit_compare);
}

static bool pid_runs_code(const struct jit_code *code, u32 pid)
{
	GHashTable *child_pids = code->file->jit.child_pids;

	return pid == code->file->pid ||
	       (child_pids && g_hash_table_contains(child_pids, GUINT_TO_POINTER(pid)));
}

/* Steps through the hits of @code in a range. @hit is NULL at first, and at the end. */
static struct hit *next_hit(const struct injector *inject, const struct jit_code *code, u64 start,
			    u64 size, struct hit *hit)
{
	struct hit *all = (struct hit *)inject->hits->data;
	guint low = hit ? hit - all + 1 : 0, high = hit ? low : inject->hits->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (all[middle].address < start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < inject->hits->len && all[low].address - start < size; low++) {
		if (pid_runs_code(code, all[low].pid))
			return &all[low];
	}
	return NULL;
}

/* Most of what a runtime compiles is never sampled, and every map slows perf down. */
static void keep_seen_loads(struct injector *inject, struct jit_code *code)
{
	guint i, kept = 0;

	for (i = 0; i < code->dump.loads->len; i++) {
		const struct jit_load *load = load_at(code, i);
		struct hit *hit = NULL;
		bool seen = false;

		while ((hit = next_hit(inject, code, load->address, load->size, hit))) {
			hit->loaded = MIN(hit->loaded, load->time);
			seen = true;
		}
		if (seen || !inject->sees_all)
			*load_at(code, kept++) = *load;
	}
	g_array_set_size(code->dump.loads, kept);
}

static bool has_dump(const struct file *file)
{
	return file->jit.dump && file->jit.dump->copy.path;
}

static void drop_dump(struct jit_code *code, const GError *error)
{
	file_set_trouble(code->file->jit.dump, error->message,
			 error->code == ESTALE ? "run each in a folder of its own" :
						 "have the runtime write /tmp/perf-PID.map");
	jitdump_clear(&code->dump);
}

static bool fits_process(const struct jit_code *code, const struct clocks *clocks, GError **error)
{
	const struct jit *jit = &code->file->jit;
	guint count = code->dump.loads->len;

	if (count && jit->ended && load_at(code, 0)->time > jit->ended + CLOCK_ERROR)
		return fail(error, ESTALE, "a later process with its pid overwrote its jitdump");
	if (count && clocks_to_wall(clocks, load_at(code, count - 1)->time) + START_ERROR <
		     jit->tmp.changed)
		return fail(error, EINVAL, "the times in its jitdump are from before its start");
	return true;
}

static bool prepare_dump(struct injector *inject, struct jit_code *code)
{
	const struct files *files = inject->files;
	const struct file *dump = code->file->jit.dump;
	g_autofree char *name = NULL;
	g_autoptr(GError) error = NULL;

	if (!has_dump(code->file))
		return false;

	name = file_name_in_maps(dump);
	code->dump_id = file_id_in_output(dump, inject->output->number);
	if (jitdump_read(&code->dump, dump, &files->clocks, &error) &&
	    fits_process(code, &files->clocks, &error)) {
		keep_seen_loads(inject, code);
		jitdump_cache(&code->dump, &code->dump_id, name, files->target->machine, &error);
	}
	if (error)
		drop_dump(code, error);
	return !error && code->dump.loads->len;
}

static void count_if_named(struct injector *inject, const struct sample *sample,
			   u64 sample_type G_GNUC_UNUSED)
{
	const GArray *indexes = g_hash_table_lookup(inject->pids, GUINT_TO_POINTER(sample->pid));
	const struct hit key = { sample->ip, sample->pid, NEVER };
	const struct hit *hit = NULL;
	guint i;

	if (g_array_binary_search(inject->hits, &key, hit_compare, &i))
		hit = &g_array_index(inject->hits, struct hit, i);

	for (i = 0; i < indexes->len; i++) {
		struct jit_code *code = code_at(inject, g_array_index(indexes, guint, i));
		const struct jit *jit = &code->file->jit;

		if (sample->pid == code->file->pid &&
		    (sample->time < jit->since || (jit->ended && sample->time > jit->ended)))
			continue;
		code->named += (code->dump.loads && hit && hit->loaded <= sample->time) ||
			       (jit->symbols && jit_find(jit->symbols, sample->ip, 1));
	}
}

static void write_loads(struct injector *inject, struct jit_code *code, u64 limit,
			struct output *to)
{
	g_autoptr(GByteArray) out = NULL;
	g_autofree char *name = NULL;
	u32 pid = code->file->pid;

	for (; code->floor && code->next < code->dump.loads->len; code->next++) {
		const struct jit_load *load = load_at(code, code->next);
		const struct trailer trailer = { pid, pid, MAX(load->time, code->floor), 0,
						 inject->event_id };
		struct perfnet_mmap2_record map = code_map(pid, pid, load->address, load->size);

		if (trailer.time > limit)
			break;
		map.pgoff = load->offset;
		map.id = code->dump_id;
		name = name ?: file_name_in_maps(code->file->jit.dump);
		out = g_byte_array_set_size(out ?: g_byte_array_new(), 0);
		record_append(out, inject->sample_type, &map, sizeof(map), name, &trailer);
		output_write(to, out->data, out->len);
	}
}

static void write_all_loads(struct injector *inject, u64 limit, struct output *to)
{
	guint i;

	for (i = 0; i < inject->codes->len; i++)
		write_loads(inject, code_at(inject, i), limit, to);
}

/* Every mprotect() makes a new map, which in perf would wipe out the functions beneath it. */
static bool would_hide_loads(const struct injector *inject, const struct jit_code *code,
			     const struct perfnet_mmap2_record *map, u64 time)
{
	struct hit *hit = NULL;

	while (code->floor && time >= code->floor &&
	       (hit = next_hit(inject, code, map->start, map->len, hit))) {
		if (hit->loaded <= time)
			return true;
	}
	return false;
}

/*
 * False if the map is to be left out. A walk makes perf forget a process's maps,
 * so the loads are written again after each.
 */
static bool take_map(struct injector *inject, const struct perfnet_mmap2_record *map, u64 time,
		     struct output *to)
{
	guint i;

	for (i = 0; i < inject->codes->len; i++) {
		struct jit_code *code = code_at(inject, i);

		if (!code->dump.loads || map->pid != code->file->pid)
			continue;
		if (id_equal(&map->id, &code->id))
			return !would_hide_loads(inject, code, map, time);
		if (id_equal(&map->id, &code->dump_id)) {
			write_loads(inject, code, time, to);
			code->floor = time + 1;
			code->next = 0;
		}
	}
	return true;
}

static bool merge_loads(void *data, struct scanner *scanner, struct output *to)
{
	struct injector *inject = data;
	const struct perf_event_header *record;
	u64 newest = 0;

	while ((record = scanner_next(scanner))) {
		const struct perfnet_mmap2_record *map = as_map_of_file(record);
		u64 time = record_time(inject->sample_type, record);

		newest = MAX(newest, time);
		if (record->type == RECORD_FINISHED_ROUND)
			write_all_loads(inject, newest, to);
		if (!map || take_map(inject, map, time, to))
			output_write(to, record, record->size);
	}
	write_all_loads(inject, NEVER, to);
	return scanner->offset == scanner->end;
}

/* @pid runs the code that was added last. */
static void add_pid(void *pid, void *value G_GNUC_UNUSED, void *data)
{
	struct injector *inject = data;
	GArray *indexes = g_hash_table_lookup(inject->pids, pid);
	guint index = inject->codes->len - 1;

	if (!indexes) {
		indexes = g_array_new(false, false, sizeof(index));
		g_hash_table_insert(inject->pids, pid, indexes);
	}
	g_array_append_val(indexes, index);
}

/* Lists the generated code that samples touched. Returns whether any has a jitdump. */
static bool choose_codes(struct injector *inject)
{
	const GPtrArray *fetched = inject->files->fetched;
	bool any_dump = false;
	guint i;

	for (i = 0; i < fetched->len; i++) {
		struct file *file = fetched->pdata[i];
		const struct jit_code code = {
			.file = file,
			.id = file_id_in_output(file, inject->output->number),
		};

		if (!file->jit.symbols && !has_dump(file))
			continue;
		any_dump |= has_dump(file);
		g_array_append_val(inject->codes, code);
		add_pid(GUINT_TO_POINTER(file->pid), NULL, inject);
		if (file->jit.child_pids)
			g_hash_table_foreach(file->jit.child_pids, add_pid, inject);
	}
	return any_dump;
}

void jit_inject(struct live_source *live, struct output *output)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(hit_hash, hit_equal, g_free, NULL);
	g_autoptr(GArray) codes = g_array_new(false, false, sizeof(struct jit_code));
	g_autoptr(GArray) hits = g_array_new(false, false, sizeof(struct hit));
	g_autoptr(GHashTable) pids = g_hash_table_new_full(NULL, NULL, NULL,
							   (GDestroyNotify)g_array_unref);
	struct injector inject = {
		&live->decoder, live->files, live->sample_type, live->event_id,
		output, codes, pids, seen, hits, true,
	};
	bool any_dump = choose_codes(&inject), has_loads = false;
	g_autoptr(GError) error = NULL;
	guint i;

	if (!codes->len || output->is_pipe)
		return;

	message_status("naming generated code");
	output_sync(output, NULL);
	if (any_dump)
		collect_hits(&inject);
	for (i = 0; i < codes->len; i++)
		has_loads |= prepare_dump(&inject, code_at(&inject, i));
	if (has_loads)
		output_rewrite(output, merge_loads, &inject, &error);
	for (i = 0; error && i < codes->len; i++) {
		if (code_at(&inject, i)->dump.loads)
			drop_dump(code_at(&inject, i), error);
	}

	scan_samples(&inject, count_if_named);
	for (i = 0; i < codes->len; i++) {
		struct jit_code *code = code_at(&inject, i);
		u64 samples = code->file->samples;

		code->file->jit.unnamed = samples - MIN(code->named, samples);
		jitdump_clear(&code->dump);
	}
	message_clear_status();
}
