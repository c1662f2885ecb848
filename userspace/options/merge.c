// SPDX-License-Identifier: GPL-2.0
/* Adds a target's options to the host's own. */
#include "options/parts.h"
#include "util/message.h"

static void take_array(GArray *ours, const GArray *theirs)
{
	g_array_append_vals(ours, theirs->data, theirs->len);
}

static void merge_selection(struct options *ours, struct options *theirs)
{
	/* A list of cgroups goes by position, so it is void without its events. */
	bool cgroups_fit = theirs->cgroups && (!ours->events->len || !strchr(theirs->cgroups, ','));

	if (!options_have_scope(ours) && !(ours->cgroups && options_have_tasks(theirs))) {
		ours->all_cpus = theirs->all_cpus;
		take_array(ours->cpus, theirs->cpus);
		take_array(ours->pids, theirs->pids);
		take_array(ours->tids, theirs->tids);
	}
	if (!ours->cgroups && !options_have_tasks(ours) && cgroups_fit)
		ours->cgroups = g_steal_pointer(&theirs->cgroups);
	if (!ours->events->len)
		g_ptr_array_extend_and_steal(ours->events, g_ptr_array_ref(theirs->events));
	ours->no_inherit |= theirs->no_inherit;
	ours->no_markers |= theirs->no_markers;
}

static void merge_sampling(struct options *ours, const struct options *theirs)
{
	if (!options_have_rate(ours)) {
		ours->freq = theirs->freq;
		ours->freq_max = theirs->freq_max;
		ours->period = theirs->period;
	}
	if (!ours->callgraph && !(ours->branch_type && theirs->callgraph == CALLGRAPH_LBR)) {
		ours->callgraph = theirs->callgraph;
		ours->stack_size = theirs->stack_size;
		ours->max_stack = theirs->max_stack;
	}
	if (!ours->branch_type && ours->callgraph != CALLGRAPH_LBR)
		ours->branch_type = theirs->branch_type;
	if (!ours->use_clockid) {
		ours->use_clockid = theirs->use_clockid;
		ours->clockid = theirs->clockid;
	}
	if (!ours->ring_pages && !ours->ring_bytes) {
		ours->ring_pages = theirs->ring_pages;
		ours->ring_bytes = theirs->ring_bytes;
	}
	ours->delay_ms = ours->delay_ms ?: theirs->delay_ms;
	ours->no_period |= theirs->no_period;
	ours->sample_address |= theirs->sample_address;
	ours->sample_cpu |= theirs->sample_cpu;
	ours->switch_events |= theirs->switch_events;
	ours->no_delay |= theirs->no_delay;
}

bool options_merge_target(struct options *options, const struct target_options *target,
			  GError **error)
{
	struct options *theirs = options_new();
	g_autoptr(GError) refusal = NULL;
	g_autofree char *reason = NULL;

	theirs->command = COMMAND_RECEIVE;
	if (options_scan_target(theirs, target, &refusal)) {
		merge_selection(options, theirs);
		merge_sampling(options, theirs);
		options_imply(options);
	}
	options_free(theirs);
	if (!refusal)
		return true;

	reason = escape(refusal->message);
	return fail(error, ERROR_USAGE, "in the target's options: %s", reason);
}
