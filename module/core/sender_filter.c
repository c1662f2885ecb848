// SPDX-License-Identifier: GPL-2.0
#include "core/sender_filter.h"

/* The id of ftrace:function, which is TRACE_FN in kernel/trace/trace.h. */
#define FUNCTION_TRACER	1

/* Cuts the test off @filter, if it is the whole of it or what follows its last "&&". */
static bool perfnet_sender_filter_cut(char *filter, u32 sender)
{
	size_t len = strlen(filter), tail;
	char test[40];

	snprintf(test, sizeof(test), "common_pid != %u", sender);
	if (strcmp(filter, test) != 0)
		snprintf(test, sizeof(test), " && (common_pid != %u)", sender);

	tail = strlen(test);
	if (len < tail || strcmp(filter + len - tail, test) != 0)
		return false;
	filter[len - tail] = '\0';
	return true;
}

void perfnet_sender_filter_take(struct perfnet_event *event)
{
	struct perfnet_info info = {};

	if (!perfnet_os.hook_event || event->attr.type != PERF_TYPE_TRACEPOINT ||
	    event->attr.config != FUNCTION_TRACER)
		return;

	/* An event of one task needs no test, since the sender is not that task. */
	perfnet_os_info(&info);
	if (perfnet_sender_filter_cut(event->filter, le32_to_cpu(info.sender)) &&
	    event->tids[0] < 0 && event->cpus[0].cpu >= 0)
		event->flags |= PERFNET_OPEN_NOT_SENDER;
}
