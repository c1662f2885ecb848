// SPDX-License-Identifier: GPL-2.0
#include "measure/walk.h"
#include "names/kernel_maps.h"
#include "symbols/ksymbols.h"

#define NEVER	UINT64_MAX

static struct kernel_map *map_at(const struct kernel_maps *maps, guint index)
{
	return &g_array_index(maps->others, struct kernel_map, index);
}

void kernel_maps_init(struct kernel_maps *maps)
{
	*maps = (struct kernel_maps) {
		.others = g_array_new(false, false, sizeof(struct kernel_map)),
	};
}

void kernel_maps_clear(struct kernel_maps *maps)
{
	g_array_unref(maps->others);
}

static void add_map(struct kernel_maps *maps, struct kernel_map map)
{
	map.until = NEVER;
	map.code->refs++;
	if (!maps->text.code && !strcmp(map.code->path, KERNEL_NAME))
		maps->text = map;
	else
		g_array_append_val(maps->others, map);
}

/* This record ends a module too. */
static void take_ksymbol(struct kernel_maps *maps, struct codes *codes, struct perfnet_reader in,
			 u64 time)
{
	struct ksymbol_record fields;
	const char *name;

	perfnet_get(&in, &fields, sizeof(fields));
	name = perfnet_get_text(&in);
	if (in.failed || !*name)
		return;

	if (!(fields.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)) {
		add_map(maps, (struct kernel_map) { fields.address, fields.len, fields.address,
						    time, .code = codes_of_ksymbol(codes, name) });
		return;
	}
	for (guint i = 0; i < maps->others->len; i++) {
		struct kernel_map *map = map_at(maps, i);

		if (map->start == fields.address && map->since <= time)
			map->until = MIN(map->until, time);
	}
}

void kernel_maps_take(struct kernel_maps *maps, struct codes *codes,
		      const struct perf_event_header *record, size_t len, u64 time)
{
	const struct perfnet_mmap2_record *map = (const void *)record;
	struct perfnet_build_id id;

	if (record->type == PERF_RECORD_KSYMBOL)
		take_ksymbol(maps, codes, (struct perfnet_reader){ (const u8 *)record, len, false },
			     time);
	if (!kernel_maps_takes(record) || record->type != PERF_RECORD_MMAP2 ||
	    !(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || !task_record_is_whole(record, len))
		return;

	id = id_from(map->id.bytes, map->id.size);
	add_map(maps, (struct kernel_map) {
		map->start, map->len, map->start - map->pgoff, time,
		.code = codes_of_kernel(codes, &id, (const char *)(map + 1)),
	});
}

const struct kernel_map *kernel_maps_find(const struct kernel_maps *maps, u64 address, u64 time)
{
	if (address - maps->text.start < maps->text.size)
		return &maps->text;

	for (guint i = maps->others->len; i--;) {
		const struct kernel_map *map = map_at(maps, i);

		if (address - map->start < map->size && time >= map->since && time < map->until)
			return map;
	}
	return NULL;
}

void kernel_maps_sweep(struct kernel_maps *maps, u64 time)
{
	guint kept = 0;

	for (guint i = 0; i < maps->others->len; i++) {
		if (map_at(maps, i)->until > time)
			*map_at(maps, kept++) = *map_at(maps, i);
		else
			map_at(maps, i)->code->refs--;
	}
	g_array_set_size(maps->others, kept);
}
