// SPDX-License-Identifier: GPL-2.0
/* The symbols of modules. They are last in kallsyms, so one reading serves all modules. */
#include "mini/fetch/kallsyms.h"
#include "mini/record/recording.h"

#define TRIES	3

struct function {
	u64 offset;
	size_t name;		/* in @names */
};

/* The functions of one module, which kallsyms lists together but in no order. */
struct function_list {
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
static void store_symbols(struct function_list *list)
{
	struct function *all = (struct function *)list->functions.data;
	size_t count = list->functions.len / sizeof(*all);
	struct module *module = list->module;

	if (!module || !count)
		return;

	qsort(all, count, sizeof(*all), by_offset);
	perfnet_buffer_free(&module->symbols);
	module->symbols.error = list->functions.error ?: list->names.error;
	for (size_t i = 0, next = 0; i < count && !module->symbols.error; i = next) {
		u64 end = roundup(all[i].offset + 1, (u64)getpagesize());

		while (next < count && all[next].offset == all[i].offset)
			next++;
		perfnet_printf(&module->symbols, "%" PRIx64 " %" PRIx64 " %s\n", all[i].offset,
			       (next < count ? all[next].offset : end) - all[i].offset,
			       list->names.data + all[i].name);
	}
}

static void start_module(struct function_list *list, struct modules *modules, const char *name)
{
	struct module *module = modules->first;

	store_symbols(list);
	while (module &&
	       (module->unloaded || module->has_symbols || strcmp(module->name, name) != 0))
		module = module->next;

	list->module = module;
	snprintf(list->name, sizeof(list->name), "%s", name);
	list->functions.len = 0;
	list->names.len = 0;
}

static int read_kallsyms(struct modules *modules, struct perfnet_session *session)
{
	struct function_list list = {};
	struct kallsyms kallsyms = {};
	const struct ksym *symbol = &kallsyms.last;
	int err = kallsyms_open(&kallsyms);

	while (!err && kallsyms_next(&kallsyms, session)) {
		struct function function;

		if (strcmp(symbol->module, list.name) != 0)
			start_module(&list, modules, symbol->module);
		if (!list.module)
			continue;

		function = (struct function) { symbol->address - list.module->start,
					       list.names.len };
		if (function.offset < list.module->size) {
			perfnet_put(&list.functions, &function, sizeof(function));
			perfnet_put_text(&list.names, symbol->name);
		}
	}
	store_symbols(&list);

	err = err ?: kallsyms.error;
	kallsyms_close(&kallsyms);
	perfnet_buffer_free(&list.functions);
	perfnet_buffer_free(&list.names);
	return err;
}

/*
 * kallsyms goes by position, so it skips or repeats lines when a module comes
 * or goes. Only a reading during which none did is believed.
 */
static int read_all_symbols(struct modules *modules, struct perfnet_session *session)
{
	u64 epoch = modules->epoch;
	int err = read_kallsyms(modules, session);

	modules_scan(modules);
	for (struct module *module = modules->first; module; module = module->next) {
		if (!err && epoch == modules->epoch && !module->unloaded)
			module->has_symbols = true;
		else if (!module->has_symbols)
			perfnet_buffer_free(&module->symbols);
	}
	return err;
}

int perfnet_os_serve_module_symbols(struct perfnet_request *req)
{
	struct modules *modules = &req->rec->os->modules;
	const struct module *module = modules->first;
	u64 serial = perfnet_get_le64(&req->in);
	int err = 0;

	while (module && module->serial != serial)
		module = module->next;
	if (!module)
		return -ENOENT;

	for (int i = 0; !err && i < TRIES && !module->has_symbols && !module->unloaded; i++)
		err = read_all_symbols(modules, req->session);
	if (!err && !module->has_symbols)
		return perfnet_refuse(req, -ENOENT,
				      "modules came or went before the mini recorder could read them; load it before recording");

	perfnet_put(&req->out, module->symbols.data, module->symbols.len);
	return err ?: module->symbols.error;
}
