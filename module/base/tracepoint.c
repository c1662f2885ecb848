// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "base/tracepoint.h"

#ifdef CONFIG_TRACEPOINTS

struct perfnet_tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static void perfnet_tracepoint_match(struct tracepoint *point, void *data)
{
	struct perfnet_tracepoint_search *search = data;

	if (!strcmp(point->name, search->name))
		search->found = point;
}

int perfnet_tracepoint_attach(struct perfnet_tracepoint_probe *probe, const char *name,
			      void *function, void *data)
{
	struct perfnet_tracepoint_search search = { .name = name };
	int err;

	for_each_kernel_tracepoint(perfnet_tracepoint_match, &search);
	err = search.found ? tracepoint_probe_register(search.found, function, data) : -EOPNOTSUPP;
	if (!err)
		*probe = (struct perfnet_tracepoint_probe) { search.found, function, data };
	return err;
}

void perfnet_tracepoint_detach(struct perfnet_tracepoint_probe *probe)
{
	if (!probe->point)
		return;

	tracepoint_probe_unregister(probe->point, probe->function, probe->data);
	tracepoint_synchronize_unregister();
	probe->point = NULL;
}

#else

int perfnet_tracepoint_attach(struct perfnet_tracepoint_probe *probe, const char *name,
			      void *function, void *data)
{
	return -EOPNOTSUPP;
}

void perfnet_tracepoint_detach(struct perfnet_tracepoint_probe *probe)
{
}

#endif
