/* SPDX-License-Identifier: GPL-2.0 */
/* A growing array of pointers. All zeros is an empty one. */
#ifndef PERFNET_CORE_ARRAY_H
#define PERFNET_CORE_ARRAY_H

#include "core/env.h"

struct perfnet_array {
	void **items;
	u32 len;
	u32 size;
};

/* The array may grow within the loop. */
#define perfnet_array_for_each(array, i, item) \
	for ((i) = 0; (i) < (array)->len && ((item) = (array)->items[i], true); (i)++)

static inline void *perfnet_array_get(const struct perfnet_array *array, u64 index)
{
	return index < array->len ? array->items[index] : NULL;
}

static inline int perfnet_array_add(struct perfnet_array *array, void *item)
{
	if (array->len == array->size) {
		u32 size = 2 * array->size ?: 8;
		void **items = perfnet_alloc(size * sizeof(*items));

		if (!items)
			return -ENOMEM;
		if (array->len)
			memcpy(items, array->items, array->len * sizeof(*items));
		perfnet_free(array->items);
		array->items = items;
		array->size = size;
	}
	array->items[array->len++] = item;
	return 0;
}

static inline void perfnet_array_free(struct perfnet_array *array)
{
	perfnet_free(array->items);
	memset(array, 0, sizeof(*array));
}

#endif
