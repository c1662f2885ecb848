// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "events/registers.h"
#include "events/sampling.h"
#include "events/source.h"
#include "util/message.h"

#define DEFAULT_FREQ	4000
#define UNKNOWN_FREQ	UINT64_MAX
#define MAX_RATE_FILE	"proc/sys/kernel/perf_event_max_sample_rate"

#define DATA_FIELDS	(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
#define LBR_CALL_STACK	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | \
			 PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS | \
			 PERF_SAMPLE_BRANCH_HW_INDEX)

struct sampler {
	const struct options *options;
	struct event_source *source;
	GError **error;
	const struct registers *registers;	/* or NULL */
	uint64_t intr_regs, user_regs;
	uint64_t freq;			/* these two: 0 until an event needs it */
	uint64_t max_freq;
};

bool sampling_wants_data(const struct options *options)
{
	return options->sample_address || options->callgraph == CALLGRAPH_DWARF;
}

static bool read_max_freq(struct sampler *sampler)
{
	g_autofree char *text = NULL;

	if (sampler->max_freq)
		return true;
	if (!source_read(sampler->source, &text, sampler->error, MAX_RATE_FILE))
		return false;
	if (!text || !value_range(g_strstrip(text), 1, INT32_MAX, &sampler->max_freq, NULL))
		sampler->max_freq = UNKNOWN_FREQ;
	return true;
}

/* The kernel would refuse a higher rate with a bare EINVAL. */
static uint64_t limit_freq(const struct sampler *sampler, uint64_t freq)
{
	if (freq > sampler->max_freq)
		message_info("lowering %" PRIu64 " Hz to %" PRIu64 ", the target's /%s", freq,
			     sampler->max_freq, MAX_RATE_FILE);
	return MIN(freq, sampler->max_freq);
}

static bool choose_freq(struct sampler *sampler)
{
	const struct options *options = sampler->options;

	if (sampler->freq)
		return true;
	if (!read_max_freq(sampler))
		return false;
	if (options->strict_freq && !options->freq_max &&
	    (options->freq ?: DEFAULT_FREQ) > sampler->max_freq)
		return fail(sampler->error, ERROR_USAGE,
			    "the rate is above %" PRIu64 " Hz, the target's /%s; lower -F, or remove --strict-freq",
			    sampler->max_freq, MAX_RATE_FILE);

	sampler->freq = options->freq_max ? sampler->max_freq :
					    limit_freq(sampler, options->freq ?: DEFAULT_FREQ);
	return sampler->freq != UNKNOWN_FREQ ||
	       fail(sampler->error, ERROR_USAGE,
		    "the target does not tell its highest rate; give -F a number");
}

static void set_freq(struct perf_event_attr *attr, uint64_t freq)
{
	attr->freq = 1;
	attr->sample_freq = freq;
	attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static bool set_rate(struct sampler *sampler, struct parsed_event *parsed)
{
	const struct options *options = sampler->options;
	bool rate_given = options_have_rate(options);
	struct perf_event_attr *attr = &parsed->event.attr;

	if (parsed->freq) {
		if (!read_max_freq(sampler))
			return false;
		set_freq(attr, limit_freq(sampler, parsed->freq));
	} else if (parsed->period && !(parsed->rate_is_weak && rate_given)) {
		attr->sample_period = parsed->period;
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	} else if (parsed->event.is_trigger) {
		attr->sample_period = 1;
	} else if (options->period) {
		attr->sample_period = options->period;
	} else if (rate_given || !attr->sample_period) {
		if (!choose_freq(sampler))
			return false;
		set_freq(attr, sampler->freq);
	}
	return true;
}

static struct callgraph_choice choose_callgraph(const struct options *options,
						const struct parsed_event *parsed)
{
	struct callgraph_choice choice = {
		.mode = options->callgraph,
		.stack_size = options->stack_size,
		.max_stack = options->max_stack,
	};

	/* A wait's stack must be a chain by the time that the wait ends. */
	if (parsed->event.wait_role == WAIT_SWITCH && choice.mode != CALLGRAPH_FP &&
	    choice.mode != CALLGRAPH_UNWIND)
		return (struct callgraph_choice) { .mode = CALLGRAPH_UNWIND,
						   .stack_size = UNWIND_STACK_SIZE,
						   .max_stack = DEFAULT_UNWIND_DEPTH };
	if (parsed->has_callgraph)
		choice = parsed->callgraph;
	else if (parsed->max_stack && !choice.mode)
		choice.mode = CALLGRAPH_FP;
	choice.stack_size = parsed->stack_size ?: choice.stack_size;
	choice.max_stack = parsed->max_stack ?: choice.max_stack;

	/* A system call's line is printed at its exit. */
	if (parsed->event.call_role && parsed->event.call_role != CALL_EXIT)
		choice.mode = CALLGRAPH_NONE;

	/* A software event has no branch stack. */
	if (parsed->event.role == EVENT_MARKER && choice.mode == CALLGRAPH_LBR)
		choice.mode = CALLGRAPH_FP;
	return choice;
}

static void set_registers(struct perf_event_attr *attr, uint64_t mask)
{
	attr->sample_regs_user |= mask;
	if (mask)
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
}

static void set_branches(struct perf_event_attr *attr, uint64_t type)
{
	attr->branch_sample_type = type;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	if (type)
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
}

static bool set_dwarf(struct sampler *sampler, struct perf_event_attr *attr, uint32_t stack_size)
{
	if (!sampler->registers)
		return fail(sampler->error, ERROR_USAGE,
			    "perfnet does not know the registers of %s; use --call-graph fp",
			    sampler->source->machine);

	set_registers(attr, sampler->user_regs ? sampler->registers->ip_and_sp :
						 sampler->registers->all);
	attr->sample_type |= PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = stack_size;
	attr->exclude_callchain_user = 1;
	return true;
}

/* The event starts with perf's dumps, and loses them if the module's writer takes it. */
static bool set_unwind(struct sampler *sampler, struct event *event,
		       const struct callgraph_choice *choice)
{
	const struct options *options = sampler->options;

	if (choice->max_stack > PERFNET_UNWIND_MAX_DEPTH)
		return fail(sampler->error, ERROR_USAGE,
			    "the limit of unwind is %d frames; use a smaller max-stack",
			    PERFNET_UNWIND_MAX_DEPTH);
	if (options->no_buildid || options->no_buildid_cache)
		return fail(sampler->error, ERROR_USAGE,
			    "unwind needs the target's files in the cache; remove -B and -N");
	if (sampler->user_regs)
		return fail(sampler->error, ERROR_USAGE,
			    "unwind keeps no registers; remove --user-regs, or use --call-graph dwarf");

	event->unwinds = true;
	return set_dwarf(sampler, &event->attr, choice->stack_size);
}

static bool set_callgraph(struct sampler *sampler, struct parsed_event *parsed)
{
	struct callgraph_choice choice = choose_callgraph(sampler->options, parsed);
	struct perf_event_attr *attr = &parsed->event.attr;

	/* The kernel refuses user stacks for ftrace:function, since reading them may fault. */
	if (tracepoint_is(&parsed->event, "ftrace", "function"))
		attr->exclude_callchain_user = 1;
	if (!choice.mode)
		return true;

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = choice.max_stack;
	attr->exclude_callchain_user |= sampler->options->kernel_callchains;
	attr->exclude_callchain_kernel = sampler->options->user_callchains;
	if (attr->exclude_callchain_user && choice.mode == CALLGRAPH_UNWIND)
		attr->sample_max_stack = 0;
	if (attr->exclude_callchain_user)
		return true;

	if (choice.mode == CALLGRAPH_UNWIND)
		return set_unwind(sampler, &parsed->event, &choice);
	if (choice.mode == CALLGRAPH_DWARF) {
		if (parsed->has_callgraph)
			attr->sample_type |= DATA_FIELDS;
		return set_dwarf(sampler, attr, choice.stack_size);
	}
	if (choice.mode == CALLGRAPH_LBR && !attr->exclude_user && !attr->branch_sample_type)
		set_branches(attr, LBR_CALL_STACK);
	if (choice.mode == CALLGRAPH_FP && sampler->registers)
		set_registers(attr, sampler->registers->for_frame_pointers);
	return true;
}

static void set_fields(const struct sampler *sampler, struct perf_event_attr *attr)
{
	uint64_t fields = sampler->options->sample_fields;

	if (fields & PERF_SAMPLE_RAW)
		fields |= PERF_SAMPLE_CPU;
	/* On x86 the word has the instruction's latency too. */
	if (fields & PERF_SAMPLE_WEIGHT && !g_strcmp0(sampler->source->machine, "x86_64"))
		fields ^= PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
	if (sampler->intr_regs)
		fields |= PERF_SAMPLE_REGS_INTR;

	attr->sample_type |= fields;
	attr->sample_regs_intr = sampler->intr_regs;
	set_registers(attr, sampler->user_regs);
}

static void set_counts(const struct sampler *sampler, struct parsed_event *parsed)
{
	bool counts_lost = !(sampler->source->lacks & PERFNET_LACKS_LOST_COUNT);
	const struct options *options = sampler->options;
	struct perf_event_attr *attr = &parsed->event.attr;

	attr->inherit_stat = options->inherit_stat;
	if (parsed->sample_read)
		attr->sample_type |= PERF_SAMPLE_READ;
	/* The mini recorder learns of losses through this format too. */
	if (parsed->sample_read || options->inherit_stat)
		attr->read_format |= PERF_FORMAT_ID | (counts_lost ? PERF_FORMAT_LOST : 0);
	if (options->running_time || options->inherit_stat)
		attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED |
				     PERF_FORMAT_TOTAL_TIME_RUNNING;
}

static bool configure_event(struct sampler *sampler, struct parsed_event *parsed)
{
	const struct options *options = sampler->options;
	struct event *event = &parsed->event;
	struct perf_event_attr *attr = &event->attr;
	bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;

	attr->write_backward = options->overwrite && !event->is_trigger;
	if (event->role == EVENT_MARKER || event->wait_role) {
		/* perf script refuses to print a field that one event lacks. */
		if (options->sample_address)
			attr->sample_type |= DATA_FIELDS;
		if (event->role == EVENT_MARKER)
			set_fields(sampler, attr);
		return event->wait_role == WAIT_WAKEUP || set_callgraph(sampler, parsed);
	}

	if (event->call_role)
		return set_callgraph(sampler, parsed);

	set_counts(sampler, parsed);
	if (!set_rate(sampler, parsed))
		return false;
	if (event->is_trigger)
		return true;

	if (options->no_samples)
		attr->sample_period = 0;
	set_fields(sampler, attr);
	if (sampling_wants_data(options))
		attr->sample_type |= DATA_FIELDS;
	if (!is_dummy)
		set_branches(attr, parsed->has_branches ? parsed->branches : options->branch_type);
	return set_callgraph(sampler, parsed);
}

/* With the modifier S only the leader samples, and its samples carry the whole group's counts. */
static void configure_member(struct parsed_event *parsed)
{
	struct parsed_event *leader = (struct parsed_event *)parsed->event.leader;
	struct perf_event_attr *attr = &parsed->event.attr;

	if (parsed->sample_read)
		attr->read_format |= PERF_FORMAT_GROUP;
	if (!leader->sample_read)
		return;

	leader->event.attr.read_format |= PERF_FORMAT_GROUP;
	attr->read_format = leader->event.attr.read_format;
	attr->sample_type = leader->event.attr.sample_type;
	attr->write_backward = 0;
	parsed->event.unwinds = leader->event.unwinds;
	if (leader->event.unwinds) {
		attr->sample_max_stack = leader->event.attr.sample_max_stack;
		attr->sample_regs_user = leader->event.attr.sample_regs_user;
		attr->sample_stack_user = leader->event.attr.sample_stack_user;
	}
	if (!parsed->freq && (!parsed->period || parsed->rate_is_weak)) {
		attr->freq = 0;
		attr->sample_period = 0;
	}
}

bool sampling_configure(GPtrArray *events, const struct options *options,
			struct event_source *source, GError **error)
{
	const struct registers *registers = registers_of(source->machine);
	struct sampler sampler = {
		.options = options, .source = source, .error = error, .registers = registers,
	};

	if (options->intr_regs &&
	    !registers_parse(registers, "-I", options->intr_regs, &sampler.intr_regs, error))
		return false;
	if (options->user_regs &&
	    !registers_parse(registers, "--user-regs", options->user_regs, &sampler.user_regs,
			     error))
		return false;

	for (unsigned int i = 0; i < events->len; i++) {
		struct parsed_event *parsed = events->pdata[i];

		if (!configure_event(&sampler, parsed))
			return false;
		if (options->no_period)
			parsed->event.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
		if (parsed->event.leader)
			configure_member(parsed);
	}
	return true;
}
