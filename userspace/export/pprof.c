// SPDX-License-Identifier: GPL-2.0
/*
 * Protocol buffers that follow one another read as one, with their lists joined. So each item is
 * packed by itself, and the whole is never in memory. The ids are indexes plus one, and the
 * strings begin with the empty one and then those of the labels.
 */
#include <pprof.pb-c.h>
#include <zlib.h>

#include "export/formats.h"
#include "util/message.h"

#define GZIP_WINDOW	(16 + MAX_WBITS)
#define BATCH		(256 << 10)
#define PAGE		4096ULL

/* One for each code, at the addresses of the first process that had it. */
struct mapping {
	const struct code *code;
	u64 id, bias;
	u64 lowest, highest;	/* offsets */
};

struct packer {
	GByteArray *pending;
	z_stream zip;
	FILE *out;
	int64_t nr_strings;
};

static void deflate_pending(struct packer *packer, int flush)
{
	u8 bytes[16 << 10];

	packer->zip.next_in = packer->pending->data;
	packer->zip.avail_in = packer->pending->len;
	do {
		packer->zip.next_out = bytes;
		packer->zip.avail_out = sizeof(bytes);
		deflate(&packer->zip, flush);
		fwrite(bytes, 1, sizeof(bytes) - packer->zip.avail_out, packer->out);
	} while (!packer->zip.avail_out);
	g_byte_array_set_size(packer->pending, 0);
}

static void pack(struct packer *packer, const Pprof__Profile *part)
{
	guint start = packer->pending->len;

	g_byte_array_set_size(packer->pending, start + pprof__profile__get_packed_size(part));
	pprof__profile__pack(part, packer->pending->data + start);
	if (packer->pending->len >= BATCH)
		deflate_pending(packer, Z_NO_FLUSH);
}

/* Packs a profile that has only @item in its list @field. */
#define PACK_ITEM(packer, field, item) ({		\
	Pprof__Profile part = PPROF__PROFILE__INIT;	\
	typeof(*part.field) only = (item);		\
							\
	part.field = &only;				\
	part.n_##field = 1;				\
	pack(packer, &part);				\
})

static int64_t pack_string(struct packer *packer, const char *text)
{
	PACK_ITEM(packer, strings, (char *)text);
	return packer->nr_strings++;
}

/* A function with no system name is one that pprof does not try to demangle or shorten. */
static void pack_functions(struct packer *packer, const struct profile *profile)
{
	pack_string(packer, "");
	for (guint i = 0; i < profile->labels->len; i++) {
		const struct label *label = profile_label(profile, i);
		Pprof__Function function = PPROF__FUNCTION__INIT;

		function.id = i + 1;
		function.name = pack_string(packer, label->name);
		if (label->kind != FRAME_TASK)
			PACK_ITEM(packer, functions, &function);
	}
}

static void pack_units(struct packer *packer, const struct profile *profile)
{
	Pprof__Unit samples = PPROF__UNIT__INIT, own = PPROF__UNIT__INIT;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	bool is_cpu_time = profile->weighs_time && !profile->has_off_cpu;

	samples.what = pack_string(packer, "samples");
	samples.unit = pack_string(packer, "count");
	own.what = pack_string(packer, is_cpu_time ? "cpu" : profile->event);
	own.unit = profile->weighs_time ? pack_string(packer, "nanoseconds") : samples.unit;

	part.units = (Pprof__Unit *[]){ &samples, &own };
	part.n_units = 2;
	part.period_unit = &own;
	part.period = (int64_t)profile->period;
	part.began = (int64_t)profile->began;
	part.duration = (int64_t)profile->duration;
	pack(packer, &part);
}

static bool is_program(const struct code *code)
{
	return *code->path == '/' && *code->name != '[' && !strstr(code->name, ".so");
}

/* pprof takes the first mapping for the main program. */
static int programs_first(const void *a, const void *b)
{
	return is_program((*(struct mapping *const *)b)->code) -
	       is_program((*(struct mapping *const *)a)->code);
}

static void pack_mapping(struct packer *packer, const struct mapping *own)
{
	g_autofree char *path = escape(own->code->path);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	char id[ID_TEXT_SIZE];

	mapping.id = own->id;
	mapping.offset = own->lowest & ~(PAGE - 1);
	mapping.start = own->bias + mapping.offset;
	mapping.end = own->bias + own->highest + 1;
	mapping.path = pack_string(packer, path);
	mapping.build_id = pack_string(packer, id_text(&own->code->id, id));

	/* Otherwise pprof would take names from whatever file the host has at that path. */
	mapping.has_functions = true;
	PACK_ITEM(packer, mappings, &mapping);
}

static void pack_locations(struct packer *packer, const struct profile *profile)
{
	g_autoptr(GPtrArray) mappings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_code = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < profile->locations->len; i++) {
		const struct location *own = profile->locations->pdata[i];
		struct mapping *mapping = g_hash_table_lookup(by_code, own->code);
		Pprof__Location location = PPROF__LOCATION__INIT;
		Pprof__Line line = PPROF__LINE__INIT;

		if (own->code && !mapping) {
			mapping = g_new(struct mapping, 1);
			*mapping = (struct mapping) { own->code, mappings->len + 1,
						      own->address - own->offset, own->offset, 0 };
			g_hash_table_insert(by_code, own->code, mapping);
			g_ptr_array_add(mappings, mapping);
		}
		if (mapping) {
			mapping->lowest = MIN(mapping->lowest, own->offset);
			mapping->highest = MAX(mapping->highest, own->offset);
			location.mapping = mapping->id;
			location.address = mapping->bias + own->offset;
		}
		line.function = own->label + 1;
		location.id = i + 1;
		location.lines = (Pprof__Line *[]){ &line };
		location.n_lines = 1;
		PACK_ITEM(packer, locations, &location);
	}

	g_ptr_array_sort(mappings, programs_first);
	for (guint i = 0; i < mappings->len; i++)
		pack_mapping(packer, mappings->pdata[i]);
}

static void pack_samples(struct packer *packer, const struct profile *profile)
{
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(u64));
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Label task = PPROF__LABEL__INIT;

	task.key = pack_string(packer, "comm");
	sample.labels = (Pprof__Label *[]){ &task };
	sample.n_labels = 1;
	for (guint i = 0; i < profile->stacks->len; i++) {
		const struct stack *stack = profile->stacks->pdata[i];
		int64_t values[] = { (int64_t)stack->samples, (int64_t)stack->weight };

		sample.n_locations = stack->len - 1;
		sample.locations = (void *)g_array_set_size(ids, stack->len)->data;
		for (u32 n = 1; n < stack->len; n++)
			sample.locations[stack->len - 1 - n] = stack->frames[n] + 1;
		sample.values = values;
		sample.n_values = G_N_ELEMENTS(values);
		task.text = stack->frames[0] + 1;
		PACK_ITEM(packer, samples, &sample);
	}
}

void write_pprof(const struct profile *profile, FILE *out)
{
	struct packer packer = { .pending = g_byte_array_new(), .out = out };

	if (deflateInit2(&packer.zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");

	pack_functions(&packer, profile);
	pack_units(&packer, profile);
	pack_locations(&packer, profile);
	pack_samples(&packer, profile);

	deflate_pending(&packer, Z_FINISH);
	deflateEnd(&packer.zip);
	g_byte_array_unref(packer.pending);
}
