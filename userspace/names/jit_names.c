// SPDX-License-Identifier: GPL-2.0
#include "names/jit_names.h"
#include "symbols/jit.h"
#include "symbols/jitdump.h"
#include "symbols/symtab.h"

struct jit_names {
	struct jitdump dump;
	u64 dump_size;
	guint next_load;
	GTree *loaded;		/* of struct jit_load: what the loads before that one have left */
	GRefString *last;
};

/* Ranges that overlap compare as equal. */
static int compare_loads(const void *a, const void *b)
{
	const struct jit_load *left = a, *right = b;

	if (left->address < right->address)
		return right->address - left->address < left->size ? 0 : -1;
	return left->address - right->address < right->size ? 0 : 1;
}

struct jit_names *jit_names_new(void)
{
	struct jit_names *names = g_new0(struct jit_names, 1);

	names->loaded = g_tree_new(compare_loads);
	return names;
}

void jit_names_free(struct jit_names *names)
{
	if (!names)
		return;

	g_tree_unref(names->loaded);
	jitdump_clear(&names->dump);
	g_clear_pointer(&names->last, g_ref_string_release);
	g_free(names);
}

void jit_names_update(struct jit_names *names, const struct file *runtime,
		      const struct clocks *clocks)
{
	struct file *dump = runtime->jit.dump;
	g_autoptr(GError) error = NULL;

	if (!dump || !dump->copy.path || dump->held.size == names->dump_size)
		return;

	g_tree_remove_all(names->loaded);
	jitdump_clear(&names->dump);
	names->next_load = 0;
	names->dump_size = dump->held.size;
	if (!jitdump_read(&names->dump, dump, clocks, &error)) {
		file_set_trouble(dump, error->message, "have the runtime write /tmp/perf-PID.map");
		jitdump_clear(&names->dump);
	}
}

static const char *name_in_dump(struct jit_names *names, u64 address, u64 time)
{
	GArray *loads = names->dump.loads;
	const struct jit_load *found;

	for (; loads && names->next_load < loads->len; names->next_load++) {
		struct jit_load *load = &g_array_index(loads, struct jit_load, names->next_load);

		if (load->time > time)
			break;
		while (g_tree_remove(names->loaded, load))
			;
		g_tree_insert(names->loaded, load, load);
	}
	found = g_tree_lookup(names->loaded, &(struct jit_load){ .address = address, .size = 1 });
	return found ? found->name : NULL;
}

GRefString *jit_names_function(struct jit_names *names, const struct file *runtime, u64 address,
			       u64 time)
{
	const char *name = name_in_dump(names, address, time);
	const struct symbol *symbol = !name && runtime->jit.symbols ?
				      jit_find(runtime->jit.symbols, address, 1) : NULL;
	GRefString *previous = names->last;

	name = symbol ? symbol->name : name;
	names->last = name ? symtab_intern(name) : NULL;
	g_clear_pointer(&previous, g_ref_string_release);
	return names->last;
}
