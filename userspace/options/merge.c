// SPDX-License-Identifier: GPL-2.0
/*
 * Adds a target's options to the host's own. Most options stand alone, and are merged by their
 * rows. Those that the table marks BY_RULE are taken or left in groups: the target's -F, for
 * one, must give way to the host's -c.
 */
#include "options/rules.h"
#include "options/table.h"
#include "util/message.h"

static void append_ids(GArray *ours, const GArray *theirs)
{
	g_array_append_vals(ours, theirs->data, theirs->len);
}

static void merge_selection(struct options *ours, struct options *theirs)
{
	/* Several cgroups go with the events by position, so are void without those events. */
	bool cgroups_fit = theirs->cgroups && (!ours->events->len || !strchr(theirs->cgroups, ','));

	if (!options_have_scope(ours) && !(ours->cgroups && options_have_tasks(theirs))) {
		ours->all_cpus = theirs->all_cpus;
		append_ids(ours->cpus, theirs->cpus);
		append_ids(ours->pids, theirs->pids);
		append_ids(ours->tids, theirs->tids);
		ours->comms = theirs->comms;
		ours->user = g_steal_pointer(&theirs->user);
	}
	if (!ours->cgroups && !options_have_tasks(ours) && cgroups_fit)
		ours->cgroups = g_steal_pointer(&theirs->cgroups);
	if (!ours->events->len)
		g_ptr_array_extend_and_steal(ours->events, g_ptr_array_ref(theirs->events));
}

static void merge_sampling(struct options *ours, const struct options *theirs)
{
	if (!options_have_rate(ours)) {
		ours->freq = theirs->freq;
		ours->freq_max = theirs->freq_max;
		ours->period = theirs->period;
	}
	if ((!ours->callgraph || ours->callgraph_is_implied) &&
	    !(ours->branch_type && theirs->callgraph == CALLGRAPH_LBR)) {
		ours->callgraph = theirs->callgraph;
		ours->stack_size = theirs->stack_size;
		ours->max_stack = theirs->max_stack;
	}
	if (!ours->branch_type && ours->callgraph != CALLGRAPH_LBR)
		ours->branch_type = theirs->branch_type;
	ours->sample_fields |= theirs->sample_fields;
	if (!ours->use_clockid) {
		ours->use_clockid = theirs->use_clockid;
		ours->clockid = theirs->clockid;
	}
	if (!ours->ring_pages && !ours->ring_bytes) {
		ours->ring_pages = theirs->ring_pages;
		ours->ring_bytes = theirs->ring_bytes;
	}
}

/* Takes the target's value for each option that the host has neither given nor implied. */
static void merge_rows(struct options *ours, struct options *theirs)
{
	struct options *defaults = options_new();

	for (const struct option_spec *spec = option_specs; spec->set; spec++) {
		void *to = option_field(ours, spec), *from = option_field(theirs, spec);
		void *initial = option_field(defaults, spec);

		if ((spec->where & (FOR_TARGET | BY_RULE)) != FOR_TARGET ||
		    g_hash_table_contains(ours->given, to))
			continue;
		if (spec->type == FIELD_OTHER && !memcmp(to, initial, spec->size)) {
			memcpy(to, from, spec->size);
		} else if (spec->type == FIELD_IDS && !(*(GArray **)to)->len) {
			append_ids(*(GArray **)to, *(GArray **)from);
		} else if (spec->type == FIELD_TEXT &&
			   !g_strcmp0(*(char **)to, *(char **)initial)) {
			g_free(*(char **)to);
			*(char **)to = g_strdup(*(char **)from);
		}
	}
	options_free(defaults);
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
		merge_rows(options, theirs);
		options_imply(options);
		options_check_events(options, &refusal);
	}
	options_free(theirs);
	if (!refusal)
		return true;

	reason = escape(refusal->message);
	return fail(error, ERROR_USAGE, "in the target's options: %s", reason);
}
