// SPDX-License-Identifier: GPL-2.0
#include "events/source.h"
#include "options/value.h"
#include "stat/place.h"
#include "util/message.h"

#define CPU_FOLDER	"sys/devices/system/cpu/cpu%d"
#define NODES		"sys/devices/system/node"
#define MOST_CACHES	8	/* of one CPU */
#define MOST_NODES	1024

const struct place_kind place_kinds[] = {
	[BY_NOTHING]	= { "", 0, false },
	[BY_CPU]	= { "cpu", 10, false },
	[BY_CORE]	= { "core", 15, true },
	[BY_CLUSTER]	= { "cluster", 20, true },
	[BY_CACHE]	= { "cache", 22, true },
	[BY_DIE]	= { "die", 12, true },
	[BY_SOCKET]	= { "socket", 6, true },
	[BY_NODE]	= { "node", 6, true },
	[BY_THREAD]	= { "thread", 25, false },
};

struct places {
	struct event_source *source;
	unsigned int cache_level;
	GHashTable *by_label;	/* owns them */
	GHashTable *by_where[BY_THREAD + 1];
	GHashTable *nodes;	/* by CPU; NULL until read */
};

struct places *places_new(struct event_source *source, unsigned int cache_level)
{
	struct places *places = g_new0(struct places, 1);

	places->source = source;
	places->cache_level = cache_level;
	places->by_label = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(places->by_where); i++)
		places->by_where[i] = g_hash_table_new(NULL, NULL);
	return places;
}

void places_free(struct places *places)
{
	for (size_t i = 0; i < G_N_ELEMENTS(places->by_where); i++)
		g_hash_table_unref(places->by_where[i]);
	g_clear_pointer(&places->nodes, g_hash_table_unref);
	g_hash_table_unref(places->by_label);
	g_free(places);
}

/* A link that fails here is noticed by the next request. */
static int read_number(struct places *places, int cpu, const char *file, int otherwise)
{
	g_autofree char *text = NULL;

	source_read(places->source, &text, NULL, CPU_FOLDER "/%s", cpu, file);
	return text && *text ? (int)g_ascii_strtoll(text, NULL, 10) : otherwise;
}

static GArray *read_list(struct places *places, const char *path)
{
	GArray *list = g_array_new(false, false, sizeof(uint32_t));
	g_autofree char *text = NULL;

	source_read(places->source, &text, NULL, "%s", path);
	if (text)
		value_cpus(g_strstrip(text), list, NULL);
	return list;
}

/* A kernel without NUMA has only node 0. */
static int node_of(struct places *places, int cpu)
{
	g_autoptr(GArray) online = places->nodes ? NULL : read_list(places, NODES "/online");

	if (online)
		places->nodes = g_hash_table_new(NULL, NULL);
	for (unsigned int i = 0; online && i < MIN(online->len, MOST_NODES); i++) {
		uint32_t node = g_array_index(online, uint32_t, i);
		g_autofree char *path = g_strdup_printf(NODES "/node%u/cpulist", node);
		g_autoptr(GArray) cpus = read_list(places, path);

		for (unsigned int n = 0; n < cpus->len; n++)
			g_hash_table_insert(places->nodes,
					    GUINT_TO_POINTER(g_array_index(cpus, uint32_t, n)),
					    GUINT_TO_POINTER(node));
	}
	return GPOINTER_TO_INT(g_hash_table_lookup(places->nodes, GINT_TO_POINTER(cpu)));
}

/* As in perf, a cache's id is the first CPU that shares it. */
static int cache_of(struct places *places, int cpu, int *level)
{
	int id = -1;

	*level = 0;
	for (int index = 0; index < MOST_CACHES; index++) {
		g_autofree char *level_file = g_strdup_printf("cache/index%d/level", index);
		g_autofree char *cpus_file =
			g_strdup_printf("cache/index%d/shared_cpu_list", index);
		int its = read_number(places, cpu, level_file, 0);

		if (!its)
			break;
		if (its > *level && (!places->cache_level || its == (int)places->cache_level)) {
			*level = its;
			id = read_number(places, cpu, cpus_file, -1);
		}
	}
	return id;
}

static void describe_cpu(struct places *places, struct place *place, int cpu)
{
	int socket = read_number(places, cpu, "topology/physical_package_id", -1), level;
	int die = place->kind == BY_SOCKET ? 0 : read_number(places, cpu, "topology/die_id", 0);
	g_autofree char *rest = NULL;
	int *id = &place->order[2];

	place->order[0] = socket;
	place->order[1] = MAX(die, 0);
	if (place->kind == BY_CORE) {
		*id = read_number(places, cpu, "topology/core_id", -1);
		rest = g_strdup_printf("-C%d", *id);
	} else if (place->kind == BY_CLUSTER) {
		*id = read_number(places, cpu, "topology/cluster_id", -1);
		rest = g_strdup_printf("-CLS%d", *id);
	} else if (place->kind == BY_CACHE) {
		*id = cache_of(places, cpu, &level);
		rest = g_strdup_printf("-L%d-ID%d", level, *id);
	}

	if (place->kind == BY_SOCKET)
		snprintf(place->label, sizeof(place->label), "S%d", socket);
	else
		snprintf(place->label, sizeof(place->label), "S%d-D%d%s", socket, place->order[1],
			 rest ?: "");
}

static const struct place *places_add(struct places *places, const struct place *new, int where)
{
	struct place *place = g_hash_table_lookup(places->by_label, new->label);

	if (!place) {
		place = g_memdup2(new, sizeof(*new));
		g_hash_table_insert(places->by_label, place->label, place);
	}
	g_hash_table_insert(places->by_where[new->kind], GINT_TO_POINTER(where), place);
	return place;
}

void places_name_thread(struct places *places, int tid, const char *comm)
{
	struct place place = { .kind = BY_THREAD, .order = { tid } };
	g_autofree char *safe = escape(comm);

	snprintf(place.label, sizeof(place.label), "%.64s-%d", safe, tid);
	if (!g_hash_table_contains(places->by_where[BY_THREAD], GINT_TO_POINTER(tid)))
		places_add(places, &place, tid);
}

const struct place *places_find(struct places *places, enum aggregation kind, int where)
{
	const struct place *known = g_hash_table_lookup(places->by_where[kind],
							GINT_TO_POINTER(where));
	struct place place = { .kind = kind, .order = { where } };

	if (known)
		return known;

	if (kind == BY_CPU) {
		snprintf(place.label, sizeof(place.label), "CPU%d", where);
	} else if (kind == BY_THREAD) {
		snprintf(place.label, sizeof(place.label), "?-%d", where);
	} else if (kind == BY_NODE) {
		place.order[0] = node_of(places, where);
		snprintf(place.label, sizeof(place.label), "N%d", place.order[0]);
	} else {
		describe_cpu(places, &place, where);
	}
	return places_add(places, &place, where);
}

int place_compare(const struct place *a, const struct place *b)
{
	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	for (size_t i = 0; i < G_N_ELEMENTS(a->order); i++)
		if (a->order[i] != b->order[i])
			return a->order[i] < b->order[i] ? -1 : 1;
	return 0;
}
