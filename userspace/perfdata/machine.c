// SPDX-License-Identifier: GPL-2.0
#include "options/value.h"
#include "perfdata/machine.h"
#include "util/message.h"

#define CPUS	"sys/devices/system/cpu"
#define NODES	"sys/devices/system/node"
#define PMUS	"sys/bus/event_source/devices"

/* perf works out where a feature ends by taking its strings to be padded like this. */
#define NAME_ALIGN		64

#define LONGEST_TEXT		4096
#define MOST_CACHES		6	/* of one CPU */
#define MOST_MEMORY_BLOCKS	(1 << 18)
#define MOST_ENTRIES		1024	/* PMUs, or one's capabilities */

/* Many small files, asked for at once and then taken in the same order. */
struct batch {
	struct target *target;
	GPtrArray *calls;
	guint next;
	GStringChunk *texts;
};

G_GNUC_PRINTF(3, 4) static void batch_ask(struct batch *batch, u16 type, const char *fmt, ...)
{
	g_autofree char *path = NULL;
	va_list args;

	va_start(args, fmt);
	path = g_strdup_vprintf(fmt, args);
	va_end(args);
	g_ptr_array_add(batch->calls, call_new(type, path, strlen(path) + 1));
}

/* A link that fails here is noticed by the next request. */
static void batch_send(struct batch *batch)
{
	g_ptr_array_remove_range(batch->calls, 0, batch->next);
	batch->next = 0;
	link_call_all(batch->target->link, batch->calls, NULL);
}

/* Returns "" for a file that is not there. The text lasts as long as the batch. */
static char *take_raw(struct batch *batch)
{
	const GByteArray *reply = ((struct call *)batch->calls->pdata[batch->next++])->reply;
	bool has_text = reply && reply->len;

	return g_strchomp(g_string_chunk_insert_len(batch->texts,
						    has_text ? (char *)reply->data : "",
						    has_text ? reply->len : 0));
}

static const char *take_text(struct batch *batch)
{
	g_autofree char *start = g_strndup(take_raw(batch), LONGEST_TEXT);
	g_autofree char *safe = escape(start);

	return g_string_chunk_insert_const(batch->texts, safe);
}

static u32 take_number(struct batch *batch, u32 otherwise)
{
	const char *text = take_raw(batch);

	return *text ? (u32)g_ascii_strtoll(text, NULL, 10) : otherwise;
}

/* Takes a listing, and keeps only the names that are safe in a path. */
static GPtrArray *take_names(struct batch *batch)
{
	static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-,.:";
	GPtrArray *names = g_ptr_array_new();
	char *text = take_raw(batch);

	while (text && names->len < MOST_ENTRIES) {
		char *name = strsep(&text, "\n");

		if (*name && *name != '.' && !name[strspn(name, allowed)] &&
		    strlen(name) < NAME_MAX)
			g_ptr_array_add(names, name);
	}
	return names;
}

static void append_name(GByteArray *out, const char *text)
{
	static const u8 zeros[NAME_ALIGN];
	size_t len = strlen(text), padding = NAME_ALIGN - len % NAME_ALIGN;

	append_u32(out, len + padding);
	append(out, text, len);
	append(out, zeros, padding);
}

/* A feature that starts with the number of its entries. */
static GByteArray *new_list(void)
{
	GByteArray *list = g_byte_array_new();

	append_u32(list, 0);
	return list;
}

static void count_entry(GByteArray *list, size_t at)
{
	u32 count = load_u32(list->data + at) + 1;

	memcpy(list->data + at, &count, sizeof(count));
}

/* Takes over @list. */
static GByteArray *unless_empty(GByteArray *list, size_t count_at)
{
	if (!load_u32(list->data + count_at))
		g_clear_pointer(&list, g_byte_array_unref);
	return list;
}

static void add_siblings(GByteArray *list, GHashTable *seen, const char *cpus)
{
	if (*cpus && g_hash_table_add(seen, (void *)cpus)) {
		append_name(list, cpus);
		count_entry(list, 0);
	}
}

static GByteArray *describe_topology(struct batch *batch)
{
	enum { PACKAGES, CORES, DIES, NR_LISTS };
	static const char *const files[] = {
		"core_siblings_list", "thread_siblings_list", "die_cpus_list",
		"core_id", "physical_package_id", "die_id",
	};
	g_autoptr(GByteArray) core_ids = g_byte_array_new();
	g_autoptr(GByteArray) die_ids = g_byte_array_new();
	GByteArray *lists[NR_LISTS];
	GHashTable *seen[NR_LISTS];
	u32 cpu, i;

	for (cpu = 0; cpu < batch->target->nr_cpus; cpu++) {
		for (i = 0; i < G_N_ELEMENTS(files); i++)
			batch_ask(batch, PERFNET_META, CPUS "/cpu%u/topology/%s", cpu, files[i]);
	}
	batch_send(batch);

	for (i = 0; i < NR_LISTS; i++) {
		lists[i] = new_list();
		seen[i] = g_hash_table_new(NULL, NULL);
	}
	for (cpu = 0; cpu < batch->target->nr_cpus; cpu++) {
		for (i = 0; i < NR_LISTS; i++)
			add_siblings(lists[i], seen[i], take_text(batch));
		append_u32(core_ids, take_number(batch, UINT32_MAX));
		append_u32(core_ids, take_number(batch, UINT32_MAX));
		append_u32(die_ids, take_number(batch, UINT32_MAX));
	}

	append(lists[PACKAGES], lists[CORES]->data, lists[CORES]->len);
	append(lists[PACKAGES], core_ids->data, core_ids->len);
	append(lists[PACKAGES], lists[DIES]->data, lists[DIES]->len);
	append(lists[PACKAGES], die_ids->data, die_ids->len);
	for (i = 0; i < NR_LISTS; i++) {
		g_hash_table_unref(seen[i]);
		if (i != PACKAGES)
			g_byte_array_unref(lists[i]);
	}
	return unless_empty(lists[PACKAGES], 0);
}

static GByteArray *describe_caches(struct batch *batch, const GArray *cpus)
{
	static const char *const files[] = {
		"level", "coherency_line_size", "number_of_sets", "ways_of_associativity",
		"type", "size", "shared_cpu_list",
	};
	const guint nr_numbers = 4, count = MOST_CACHES * cpus->len;
	GByteArray *out = g_byte_array_new();
	guint i, n;

	for (n = 0; n < count; n++)
		batch_ask(batch, PERFNET_META, CPUS "/cpu%u/cache/index%u/shared_cpu_list",
			  g_array_index(cpus, u32, n % cpus->len), n / cpus->len);
	batch_send(batch);

	append_u32(out, 1);
	append_u32(out, 0);
	for (n = 0; n < count; n++) {
		u32 cpu = g_array_index(cpus, u32, n % cpus->len);

		/* A cache is described by the first CPU that shares it. */
		if (take_number(batch, UINT32_MAX) != cpu)
			continue;
		for (i = 0; i < G_N_ELEMENTS(files); i++)
			batch_ask(batch, PERFNET_META, CPUS "/cpu%u/cache/index%u/%s", cpu,
				  n / cpus->len, files[i]);
		count_entry(out, sizeof(u32));
	}
	batch_send(batch);

	for (n = 0; n < batch->calls->len; n++) {
		if (n % G_N_ELEMENTS(files) < nr_numbers)
			append_u32(out, take_number(batch, 0));
		else
			append_name(out, take_text(batch));
	}
	return unless_empty(out, sizeof(u32));
}

static u64 meminfo_kilobytes(const char *meminfo, const char *key)
{
	const char *field = strstr(meminfo, key);

	return field ? g_ascii_strtoull(field + strlen(key), NULL, 10) : 0;
}

/* A node's folder has an entry for each block of its memory. */
static void append_blocks(GByteArray *out, u32 node, char *entries)
{
	g_autoptr(GArray) words = g_array_new(false, true, sizeof(u64));
	u64 bits = 0;

	while (entries) {
		const char *name = strsep(&entries, "\n");
		guint64 block;

		if (!g_str_has_prefix(name, "memory") ||
		    !g_ascii_string_to_unsigned(name + strlen("memory"), 10, 0,
						MOST_MEMORY_BLOCKS - 1, &block, NULL))
			continue;
		bits = MAX(bits, block + 1);
		g_array_set_size(words, (bits + 63) / 64);
		g_array_index(words, u64, block / 64) |= 1ULL << block % 64;
	}
	append_u64(out, node);
	append_u64(out, bits);
	append_u64(out, bits);
	append(out, words->data, words->len * sizeof(u64));
}

static void describe_nodes(struct batch *batch, GByteArray **features)
{
	g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(u32));
	g_autoptr(GByteArray) memory = g_byte_array_new();
	GByteArray *numa;
	u64 block_size;
	guint n;

	batch_ask(batch, PERFNET_META, NODES "/online");
	batch_ask(batch, PERFNET_META, "sys/devices/system/memory/block_size_bytes");
	batch_send(batch);
	if (!value_cpus(take_raw(batch), nodes, NULL))
		g_array_set_size(nodes, 0);
	block_size = g_ascii_strtoull(take_raw(batch), NULL, 16);

	for (n = 0; n < nodes->len; n++) {
		batch_ask(batch, PERFNET_META, NODES "/node%u/meminfo",
			  g_array_index(nodes, u32, n));
		batch_ask(batch, PERFNET_META, NODES "/node%u/cpulist",
			  g_array_index(nodes, u32, n));
		batch_ask(batch, PERFNET_META_LIST, NODES "/node%u", g_array_index(nodes, u32, n));
	}
	batch_send(batch);

	numa = new_list();
	append_u64(memory, 1);
	append_u64(memory, block_size);
	append_u64(memory, nodes->len);
	for (n = 0; n < nodes->len; n++) {
		const char *meminfo = take_raw(batch);

		count_entry(numa, 0);
		append_u32(numa, g_array_index(nodes, u32, n));
		append_u64(numa, meminfo_kilobytes(meminfo, "MemTotal:"));
		append_u64(numa, meminfo_kilobytes(meminfo, "MemFree:"));
		append_name(numa, take_text(batch));
		append_blocks(memory, g_array_index(nodes, u32, n), take_raw(batch));
	}
	features[FEATURE_NUMA_TOPOLOGY] = unless_empty(numa, 0);
	if (block_size && nodes->len)
		features[FEATURE_MEM_TOPOLOGY] = g_steal_pointer(&memory);
}

static void append_caps(GByteArray *out, struct batch *batch, const GPtrArray *names)
{
	guint i;

	append_u32(out, names->len);
	for (i = 0; i < names->len; i++) {
		append_name(out, names->pdata[i]);
		append_name(out, take_text(batch));
	}
}

/* @caps names each PMU's capabilities. The PMU called "cpu" has a feature of its own. */
static void describe_caps(struct batch *batch, const GPtrArray *pmus, const GPtrArray *caps,
			  GByteArray **features)
{
	GByteArray *others = new_list();
	guint i, n;

	for (n = 0; n < pmus->len; n++) {
		const GPtrArray *names = caps->pdata[n];

		for (i = 0; i < names->len; i++)
			batch_ask(batch, PERFNET_META, PMUS "/%s/caps/%s", (char *)pmus->pdata[n],
				  (char *)names->pdata[i]);
	}
	batch_send(batch);

	for (n = 0; n < pmus->len; n++) {
		if (!((GPtrArray *)caps->pdata[n])->len)
			continue;
		if (!strcmp(pmus->pdata[n], "cpu") && !features[FEATURE_CPU_PMU_CAPS]) {
			features[FEATURE_CPU_PMU_CAPS] = g_byte_array_new();
			append_caps(features[FEATURE_CPU_PMU_CAPS], batch, caps->pdata[n]);
			continue;
		}
		count_entry(others, 0);
		append_caps(others, batch, caps->pdata[n]);
		append_name(others, pmus->pdata[n]);
	}
	features[FEATURE_PMU_CAPS] = unless_empty(others, 0);
}

static void describe_pmus(struct batch *batch, GByteArray **features)
{
	g_autoptr(GPtrArray) caps = g_ptr_array_new_full(0, (GDestroyNotify)g_ptr_array_unref);
	GByteArray *types = new_list(), *hybrid = new_list();
	g_autoptr(GPtrArray) pmus = NULL;
	guint n;

	batch_ask(batch, PERFNET_META_LIST, PMUS);
	batch_send(batch);
	pmus = take_names(batch);
	for (n = 0; n < pmus->len; n++) {
		batch_ask(batch, PERFNET_META, PMUS "/%s/type", (char *)pmus->pdata[n]);
		batch_ask(batch, PERFNET_META_LIST, PMUS "/%s/caps", (char *)pmus->pdata[n]);
		if (g_str_has_prefix(pmus->pdata[n], "cpu_"))
			batch_ask(batch, PERFNET_META, PMUS "/%s/cpus", (char *)pmus->pdata[n]);
	}
	batch_send(batch);

	for (n = 0; n < pmus->len; n++) {
		count_entry(types, 0);
		append_u32(types, take_number(batch, 0));
		append_name(types, pmus->pdata[n]);
		g_ptr_array_add(caps, take_names(batch));
		if (!g_str_has_prefix(pmus->pdata[n], "cpu_"))
			continue;
		count_entry(hybrid, 0);
		append_name(hybrid, pmus->pdata[n]);
		append_name(hybrid, take_text(batch));
	}
	features[FEATURE_PMU_MAPPINGS] = unless_empty(types, 0);
	features[FEATURE_HYBRID_TOPOLOGY] = unless_empty(hybrid, 0);
	describe_caps(batch, pmus, caps, features);
}

void machine_describe(struct target *target, GByteArray *features[NR_FEATURES])
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(LONGEST_TEXT);
	g_autoptr(GArray) online = target_cpus(target, "online", NULL);
	struct batch batch = { target, calls, 0, texts };

	features[FEATURE_CPU_TOPOLOGY] = describe_topology(&batch);
	describe_pmus(&batch, features);

	/* An older target would refuse each of these files, and log that. */
	if (online && target->caps & PERFNET_CAP_NAMES) {
		features[FEATURE_CACHE] = describe_caches(&batch, online);
		describe_nodes(&batch, features);
	}
}
