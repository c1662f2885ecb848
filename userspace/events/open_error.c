// SPDX-License-Identifier: GPL-2.0
/* What to do, or to say, when the target's kernel refuses an event. */
#include <errno.h>

#include "events/generic.h"
#include "util/message.h"

static bool is_hardware(const struct event *event)
{
	return generic_needs_pmu(event->attr.type) || event->attr.type >= PERF_TYPE_MAX;
}

static bool means_absent(int code)
{
	return code == ENOENT || code == ENXIO || code == ENODEV;
}

static bool means_unsupported(int code)
{
	return code == EINVAL || code == EOPNOTSUPP;
}

/* arm64's PMUs take no type in config before Linux 6.6. On any CPU, the first would count it. */
bool event_select_pmu_by_cpu(struct event *event)
{
	if (!event->cpus || !generic_names_pmu(&event->attr))
		return false;

	event->attr.config &= PERF_HW_EVENT_MASK;
	event->pmu_by_cpu = true;
	event->on_each_cpu = true;
	return true;
}

static void use_cpu_clock(struct event *event)
{
	message_info("the target cannot sample %s; using cpu-clock", event->name);
	g_free(event->name);
	event->name = g_strdup("cpu-clock");
	event->attr.type = PERF_TYPE_SOFTWARE;
	event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	event->attr.precise_ip = 0;
}

/* Each step gives something up for good, so the retries end. */
bool event_fall_back(struct event *event, int code)
{
	struct perf_event_attr *attr = &event->attr;

	if (code == ENOENT && event_select_pmu_by_cpu(event))
		return true;

	if (means_unsupported(code) && event->most_precise && attr->precise_ip) {
		attr->precise_ip--;
	} else if (code == EINVAL && attr->inherit && (attr->sample_type & PERF_SAMPLE_READ)) {
		message_info("the target's kernel cannot inherit %s; new tasks are left out",
			     event->name);
		attr->inherit = 0;
	} else if (code == EINVAL && is_hardware(event) && attr->exclude_guest &&
		   !event->guest_chosen) {
		/* Many PMUs refuse every exclude bit, and the user did not ask for this one. */
		attr->exclude_guest = 0;
	} else if (event->is_default && is_hardware(event) && !attr->branch_sample_type &&
		   (means_absent(code) || code == EOPNOTSUPP)) {
		use_cpu_clock(event);
	} else {
		return false;
	}
	return true;
}

static const char *explain_absent(const struct event *event)
{
	if (event->cgroup && !is_hardware(event))
		return "its cgroup lacks perf_event; enable any controller in cgroup.subtree_control";
	if (event->attr.type == PERF_TYPE_BREAKPOINT)
		return "the target has no hardware breakpoints; try a kprobe or a uprobe";
	if (is_hardware(event))
		return "the target has no PMU that counts it; try -e cpu-clock";
	return "the target's kernel lacks it; 'perfnet list' shows what there is";
}

static const char *explain_unsupported(const struct event *event, int code)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->branch_sample_type)
		return "it cannot sample such branches here; remove -b, -j or --call-graph lbr";
	if (attr->precise_ip)
		return "the target's PMU is not that precise; use the modifier P, or fewer p";
	if (event->filter)
		return "the target refused its filter; check the syntax and the fields' names";
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return "the target cannot watch that; align the address, and use :rw, :w or :x";
	if (event->is_uncore)
		return "its PMU only counts, and only the whole system; use stat -a";
	if (event->leader)
		return "it does not fit in its group; split the group";
	if (attr->use_clockid && is_hardware(event))
		return "that clock is not safe in an NMI; use -k mono or -k raw";
	if (attr->sample_period && code == EOPNOTSUPP)
		return "the target's PMU cannot sample it; use stat, or -e cpu-clock";
	return "the target's kernel refused its settings; check its terms, modifiers and rate";
}

static const char *explain_errno(const struct event *event, int code)
{
	if (means_absent(code))
		return explain_absent(event);
	if (means_unsupported(code))
		return explain_unsupported(event, code);

	switch (code) {
	case EACCES:
	case EPERM:
		return "the target forbids it; check its lockdown mode and security policy";
	case ESRCH:
		return "the target has no such task; check -p or -t";
	case EBUSY:
		return "another user holds the PMU for itself; stop that, or try -e cpu-clock";
	case ENOSPC:
		return "the target has no counter or breakpoint left; choose fewer events";
	case EOVERFLOW:
		return "its call chains are above the target's perf_event_max_stack; ask for less";
	case EMFILE:
	case ENFILE:
	case ENOMEM:
		return "the target is short of memory; choose fewer events, CPUs or threads";
	case E2BIG:
		return "its samples would be too large; use a smaller group or stack size";
	default:
		return g_strerror(code);
	}
}

bool event_explain(const struct event *event, int code, GError **error)
{
	g_autofree char *name = escape(event->name);

	return fail(error, code, "cannot open %s: %s", name, explain_errno(event, code));
}
