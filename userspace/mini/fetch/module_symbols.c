// SPDX-License-Identifier: GPL-2.0
/* The symbols of modules. They are last in kallsyms, so one reading serves all modules. */
#include "mini/fetch/kallsyms.h"
#include "mini/fetch/modules.h"

#define TRIES	3

struct function {
	u64 offset;
	size_t name;		/* in @names */
};

/* The functions of one module, which kallsyms lists together but in no order. */
struct gathering {
	struct module *module;	/* NULL if they are not wanted */
	char name[sizeof(((struct module *)0)->name)];
	struct perfnet_buffer functions, names;
};

static int by_offset(const void *a, const void *b)
{
	const struct function *first = a, *second = b;

	if (first->offset != second->offset)
		return first->offset < second->offset ? -1 : 1;
	return first->name < second->name ? -1 : 1;
}

/* A function ends where the next starts, and the last with its page. */
static void finish(struct gathering *gathering)
{
	struct function *all = (struct function *)gathering->functions.data;
	size_t count = gathering->functions.len / sizeof(*all);
	struct module *module = gathering->module;

	if (!module || !count)
		return;

	qsort(all, count, sizeof(*all), by_offset);
	perfnet_buffer_free(&module->symbols);
	module->symbols.error = gathering->functions.error ?: gathering->names.error;
	for (size_t i = 0, next = 0; i < count && !module->symbols.error; i = next) {
		u64 end = roundup(all[i].offset + 1, (u64)getpagesize());

		while (next < count && all[next].offset == all[i].offset)
			next++;
		perfnet_printf(&module->symbols, "%" PRIx64 " %" PRIx64 " %s\n", all[i].offset,
			       (next < count ? all[next].offset : end) - all[i].offset,
			       gathering->names.data + all[i].name);
	}
}

static void turn_to(struct gathering *gathering, struct modules *modules, const char *name)
{
	struct module *module = modules->first;

	finish(gathering);
	while (module &&
	       (module->unloaded || module->has_symbols || strcmp(module->name, name) != 0))
		module = module->next;

	gathering->module = module;
	snprintf(gathering->name, sizeof(gathering->name), "%s", name);
	gathering->functions.len = 0;
	gathering->names.len = 0;
}

static int gather(struct modules *modules, const struct keep_up *keep_up)
{
	struct gathering gathering = {};
	struct kallsyms kallsyms = {};
	const struct ksym *symbol = &kallsyms.last;
	int err = kallsyms_open(&kallsyms);

	while (!err && kallsyms_next(&kallsyms, keep_up)) {
		struct function function;

		if (strcmp(symbol->module, gathering.name) != 0)
			turn_to(&gathering, modules, symbol->module);
		if (!gathering.module)
			continue;

		function = (struct function) { symbol->address - gathering.module->start,
					       gathering.names.len };
		if (function.offset < gathering.module->size) {
			perfnet_put(&gathering.functions, &function, sizeof(function));
			perfnet_put_text(&gathering.names, symbol->name);
		}
	}
	finish(&gathering);

	err = err ?: kallsyms.error;
	kallsyms_close(&kallsyms);
	perfnet_buffer_free(&gathering.functions);
	perfnet_buffer_free(&gathering.names);
	return err;
}

/*
 * kallsyms goes by position, so it skips or repeats lines when a module comes
 * or goes. Only a reading during which none did is believed.
 */
static int read_all(struct modules *modules, const struct keep_up *keep_up)
{
	u64 epoch = modules->epoch;
	int err = gather(modules, keep_up);

	modules_scan(modules);
	for (struct module *module = modules->first; module; module = module->next) {
		if (!err && epoch == modules->epoch && !module->unloaded)
			module->has_symbols = true;
		else if (!module->has_symbols)
			perfnet_buffer_free(&module->symbols);
	}
	return err;
}

int modules_symbols(struct modules *modules, const struct keep_up *keep_up,
		    struct perfnet_request *req)
{
	u64 serial = perfnet_get_le64(&req->in);
	const struct module *module = modules->first;
	int err = perfnet_request_parsed(req);

	while (module && module->serial != serial)
		module = module->next;
	if (err || !module)
		return err ?: -ENOENT;

	for (int i = 0; !err && i < TRIES && !module->has_symbols && !module->unloaded; i++)
		err = read_all(modules, keep_up);
	if (!err && !module->has_symbols)
		return perfnet_refuse(req, -ENOENT,
				      "modules came or went before the mini recorder could read them; load it before recording");

	perfnet_put(&req->out, module->symbols.data, module->symbols.len);
	return err ?: module->symbols.error;
}
