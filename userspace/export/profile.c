// SPDX-License-Identifier: GPL-2.0
#include "export/profile.h"
#include "symbols/symtab.h"

static guint label_hash(const void *key)
{
	const struct label *label = key;

	return hash_mix((uintptr_t)label->name, label->kind);
}

static gboolean label_equal(const void *a, const void *b)
{
	const struct label *left = a, *right = b;

	return left->name == right->name && left->kind == right->kind;
}

static void label_free(void *label)
{
	g_ref_string_release(((struct label *)label)->name);
	g_free(label);
}

static guint location_hash(const void *key)
{
	const struct location *location = key;

	return hash_mix(hash_mix(location->kind, (uintptr_t)location->code), location->offset);
}

static gboolean location_equal(const void *a, const void *b)
{
	const struct location *left = a, *right = b;

	return left->code == right->code && left->offset == right->offset &&
	       left->kind == right->kind;
}

static guint stack_hash(const void *key)
{
	const struct stack *stack = key;
	u64 hash = 0;

	for (u32 i = 0; i < stack->len; i++)
		hash = hash_mix(hash, stack->frames[i] + 1);
	return hash;
}

static gboolean stack_equal(const void *a, const void *b)
{
	const struct stack *left = a, *right = b;

	return left->len == right->len &&
	       !memcmp(left->frames, right->frames, left->len * sizeof(*left->frames));
}

void profile_init(struct profile *profile, bool by_location)
{
	*profile = (struct profile) {
		.by_location = by_location,
		.labels = g_ptr_array_new_with_free_func(label_free),
		.locations = g_ptr_array_new_with_free_func(g_free),
		.stacks = g_ptr_array_new_with_free_func(g_free),
		.label_set = g_hash_table_new(label_hash, label_equal),
		.location_set = g_hash_table_new(location_hash, location_equal),
		.stack_set = g_hash_table_new(stack_hash, stack_equal),
		.scratch = g_byte_array_new(),
	};
}

void profile_clear(struct profile *profile)
{
	g_hash_table_unref(profile->label_set);
	g_hash_table_unref(profile->location_set);
	g_hash_table_unref(profile->stack_set);
	g_ptr_array_unref(profile->labels);
	g_ptr_array_unref(profile->locations);
	g_ptr_array_unref(profile->stacks);
	g_byte_array_unref(profile->scratch);
	g_free(profile->event);
	g_free(profile->host);
}

static u32 label_of(struct profile *profile, GRefString *name, enum frame_kind kind)
{
	const struct label key = { name, kind, profile->labels->len };
	struct label *label = g_hash_table_lookup(profile->label_set, &key);

	if (!label) {
		label = g_memdup2(&key, sizeof(key));
		label->name = g_ref_string_acquire(name);
		g_hash_table_add(profile->label_set, label);
		g_ptr_array_add(profile->labels, label);
	}
	return label->index;
}

static GRefString *name_of(const struct stack_frame *frame)
{
	GRefString *function = frame_function(frame, 0);
	const char *file = frame->code ? frame->code->name : "unknown";
	g_autofree char *name = NULL;

	if (function)
		return g_ref_string_acquire(function);
	name = *file == '[' ? g_strdup(file) : g_strconcat("[", file, "]", NULL);
	return g_ref_string_new_intern(name);
}

static const struct location *location_of(struct profile *profile, const struct stack_frame *frame,
					  bool is_off_cpu)
{
	const struct location key = {
		.code = frame->code,
		.offset = frame->code ? frame->offset : 0,
		.kind = (is_off_cpu ? FRAME_USER_OFF_CPU : FRAME_USER) + frame->is_kernel,
		.index = profile->locations->len,
		.address = frame->code ? frame->address : 0,
	};
	struct location *location = g_hash_table_lookup(profile->location_set, &key);

	if (!location) {
		g_autoptr(GRefString) name = name_of(frame);

		location = g_memdup2(&key, sizeof(key));
		location->label = label_of(profile, name, key.kind);
		g_hash_table_add(profile->location_set, location);
		g_ptr_array_add(profile->locations, location);
	}
	return location;
}

void profile_add(struct profile *profile, const char *comm, const GArray *frames, bool is_off_cpu,
		 u64 weight)
{
	size_t size = offsetof(struct stack, frames) + (1 + frames->len) * sizeof(u32);
	GByteArray *room = g_byte_array_set_size(profile->scratch, size + sizeof(u32));
	struct stack *key = (void *)room->data;
	g_autoptr(GRefString) task = symtab_intern(comm);
	struct stack *stack;

	*key = (struct stack) { .len = 1 + frames->len };
	key->frames[0] = label_of(profile, task, FRAME_TASK);
	for (guint i = 0; i < frames->len; i++) {
		const struct location *location =
			location_of(profile, &g_array_index(frames, struct stack_frame, i),
				    is_off_cpu);

		key->frames[frames->len - i] = profile->by_location ? location->index :
								      location->label;
	}

	stack = g_hash_table_lookup(profile->stack_set, key);
	if (!stack) {
		stack = g_memdup2(key, size);
		g_hash_table_add(profile->stack_set, stack);
		g_ptr_array_add(profile->stacks, stack);
	}
	stack->samples++;
	stack->weight += weight;
	profile->samples++;
	profile->weight += weight;
}

/* Waits come after all the work of their task. */
static int compare_labels(const void *a, const void *b)
{
	const struct label *left = *(struct label *const *)a, *right = *(struct label *const *)b;

	return ((left->kind >= FRAME_USER_OFF_CPU) - (right->kind >= FRAME_USER_OFF_CPU)) ?:
	       strcmp(left->name, right->name) ?: (int)left->kind - (int)right->kind;
}

static int compare_stacks(const void *a, const void *b)
{
	const struct stack *left = *(struct stack *const *)a, *right = *(struct stack *const *)b;
	u32 i = 0, shared = MIN(left->len, right->len);

	while (i < shared && left->frames[i] == right->frames[i])
		i++;
	if (i < shared)
		return left->frames[i] < right->frames[i] ? -1 : 1;
	return (int)left->len - (int)right->len;
}

void profile_sort(struct profile *profile)
{
	u32 *ranks = g_new0(u32, profile->labels->len + 1);

	g_ptr_array_sort(profile->labels, compare_labels);
	for (guint i = 0; i < profile->labels->len; i++)
		ranks[profile_label(profile, i)->index] = i;

	for (guint i = 0; i < profile->stacks->len; i++) {
		struct stack *stack = profile->stacks->pdata[i];

		for (u32 n = 0; n < stack->len; n++)
			stack->frames[n] = ranks[stack->frames[n]];
	}
	g_free(ranks);
	g_ptr_array_sort(profile->stacks, compare_stacks);
}
