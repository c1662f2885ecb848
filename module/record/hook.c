// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "record/hook.h"

#ifdef CONFIG_TRACEPOINTS

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *point, void *data)
{
	struct search *search = data;

	if (!strcmp(point->name, search->name))
		search->found = point;
}

int perfnet_hook_attach(struct perfnet_hook *hook, const char *name, void *function, void *data)
{
	struct search search = { .name = name };
	int err;

	for_each_kernel_tracepoint(compare, &search);
	err = search.found ? tracepoint_probe_register(search.found, function, data) : -EOPNOTSUPP;
	if (!err)
		*hook = (struct perfnet_hook) { search.found, function, data };
	return err;
}

void perfnet_hook_detach(struct perfnet_hook *hook)
{
	if (!hook->point)
		return;

	tracepoint_probe_unregister(hook->point, hook->function, hook->data);
	tracepoint_synchronize_unregister();
	hook->point = NULL;
}

#else

int perfnet_hook_attach(struct perfnet_hook *hook, const char *name, void *function, void *data)
{
	return -EOPNOTSUPP;
}

void perfnet_hook_detach(struct perfnet_hook *hook)
{
}

#endif
