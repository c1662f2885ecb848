// SPDX-License-Identifier: GPL-2.0
/* What to do, or to say, when the target's kernel refuses an event. */
#include <errno.h>
#include <time.h>

#include "events/generic.h"
#include "util/message.h"

#define NEWER_FIELDS	(PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_CGROUP | \
			 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)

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

/* Any event but a software one may fire in an NMI, where only these two clocks can be read. */
static bool lacks_clock(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return attr->use_clockid && attr->type != PERF_TYPE_SOFTWARE &&
	       attr->clockid != CLOCK_MONOTONIC && attr->clockid != CLOCK_MONOTONIC_RAW;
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

/* The members that are open stay in the group. Those of :S have no period of their own. */
static bool leave_weak_group(struct event *event)
{
	struct event *leader = event->leader;

	if (!leader || !event->is_weak || event->attr.read_format & PERF_FORMAT_GROUP)
		return false;

	leader->is_broken = true;
	event->leader = NULL;
	event->attr.disabled = 1;
	event->attr.enable_on_exec = leader->attr.enable_on_exec;
	return true;
}

/* Each step gives something up for good, so the retries end. */
bool event_fall_back(struct event *event, int code)
{
	struct perf_event_attr *attr = &event->attr;

	if (code == ENOENT && event_select_pmu_by_cpu(event))
		return true;
	if (code == EINVAL && lacks_clock(event))
		return false;

	if (means_unsupported(code) && leave_weak_group(event))
		return true;

	if (means_unsupported(code) && event->most_precise && attr->precise_ip) {
		attr->precise_ip--;
	} else if (code == EINVAL && attr->inherit && (attr->sample_type & PERF_SAMPLE_READ)) {
		attr->inherit = 0;
		event->lost_inherit = true;
	} else if (code == EINVAL && is_hardware(event) && attr->exclude_guest &&
		   !event->guest_chosen) {
		/* Many PMUs refuse every exclude bit, and the user did not ask for this one. */
		attr->exclude_guest = 0;
	} else if (code == EDOM && event->sender_rule && !event->has_sender) {
		/* The next try shows which part of the filter the target rejected. */
		g_free(event->filter);
		event->filter = g_steal_pointer(&event->own_filter);
		event->has_sender = true;
	} else if (event->is_default && is_hardware(event) && !attr->branch_sample_type &&
		   (means_absent(code) || code == EOPNOTSUPP)) {
		use_cpu_clock(event);
	} else {
		return false;
	}
	return true;
}

/* Only now is it known that what was given up had been the cause. */
bool event_accept(const struct event *event, GError **error)
{
	if (event->has_sender && event->sender_rule == SENDER_OUT_AS_ASKED)
		return fail(error, EOPNOTSUPP,
			    "this target cannot leave perfnet's thread out of %s; %s", event->name,
			    "load a newer module, or use -p or a command in place of --exclude-perf");
	if (event->has_sender)
		message_warn("this target cannot leave perfnet's thread out of %s, so the %s",
			     event->name,
			     "recording may feed on itself; use -p, a command or a narrow --filter");
	else if (event->sender_rule == SENDER_OUT_BY_DEFAULT)
		message_info("%s leaves out perfnet's thread, which would feed on itself",
			     event->name);
	if (event->lost_inherit)
		message_info("the target's kernel cannot inherit %s; new tasks are left out",
			     event->name);
	return true;
}

/* For a software event, which every CPU has, ENOENT can only be about the cgroup. */
bool event_is_absent(const struct event *event, int code)
{
	return code == EOPNOTSUPP || (means_absent(code) && (!event->cgroup || is_hardware(event)));
}

/* Returns NULL unless the kernel has only one reason to give @code for @event. */
static const char *known_cause(const struct event *event, int code)
{
	if (code == EINVAL && lacks_clock(event))
		return "only software events can use the clock of -k; use -k mono or -k raw";
	if (code == ENOENT && is_hardware(event) && !event->cgroup)
		return "the target has no PMU that counts it; try -e cpu-clock";

	if (code == EINVAL && perfnet_attr_flags(&event->attr) & PERFNET_ATTR_INHERIT_THREAD)
		return "stat --comm needs Linux 5.13 on the target, or the kernel rejects the event; use -p, or add -i";

	switch (code) {
	case EBADF:
		return event->cgroup ? "-G names a folder that is no cgroup; see /proc/PID/cgroup" :
				       NULL;
	case ESRCH:
		return "the target has no such task; check -p or -t";
	case EOVERFLOW:
		return "its call chains are above the target's perf_event_max_stack; ask for less";
	case EMFILE:
	case ENFILE:
		return "the target is out of file descriptors; choose fewer events or threads";
	case ENOMEM:
		return "the target is short of memory; choose fewer events, CPUs or threads";
	default:
		return NULL;
	}
}

static void suspect(GString *guesses, bool fits, const char *cause, const char *remedy)
{
	if (fits)
		g_string_append_printf(guesses, "%s %s (%s)", guesses->len ? ", or" : "; perhaps",
				       cause, remedy);
}

static void guess_absent(GString *guesses, const struct event *event)
{
	suspect(guesses, event->cgroup, "its cgroup lacks perf_event",
		"enable any controller in cgroup.subtree_control, or use version 1's perf_event");
	suspect(guesses, event->attr.type == PERF_TYPE_BREAKPOINT,
		"the target has no hardware breakpoints", "try a kprobe or a uprobe");
	suspect(guesses, is_hardware(event), "no PMU counts it", "try -e cpu-clock");
	suspect(guesses, !guesses->len, "the kernel lacks it", "see 'perfnet list'");
}

/* The filter is never a suspect: the target sets it later, and says so itself if that fails. */
static void guess_unsupported(GString *guesses, const struct event *event, int code)
{
	const struct perf_event_attr *attr = &event->attr;

	suspect(guesses, attr->branch_sample_type, "it cannot sample such branches here",
		"remove -b, -j or --call-graph lbr");
	suspect(guesses, attr->sample_type & NEWER_FIELDS, "its kernel or PMU lacks a sample field",
		"remove -W, -I, --all-cgroups or the page sizes");
	suspect(guesses, attr->precise_ip, "the PMU is not that precise",
		"use the modifier P, or fewer p");
	suspect(guesses, attr->type == PERF_TYPE_BREAKPOINT, "the CPU cannot watch that",
		"align the address, and use :rw, :w or :x");
	suspect(guesses, event->is_uncore, "its PMU only counts, and only the whole system",
		"use stat -a");
	suspect(guesses, event->leader && code == EINVAL, "it does not fit in its group",
		"split the group, or add :W");
	suspect(guesses, attr->sample_period && is_hardware(event) && !event->is_uncore &&
		(code == EOPNOTSUPP || attr->type >= PERF_TYPE_MAX),
		"its PMU takes no samples", "use stat, or -e cpu-clock");
	suspect(guesses, !guesses->len, "it does not take these settings",
		"check its terms, modifiers and rate");
}

static void guess(GString *guesses, const struct event *event, int code)
{
	if (means_absent(code))
		guess_absent(guesses, event);
	if (means_unsupported(code))
		guess_unsupported(guesses, event, code);
	suspect(guesses, code == EACCES || code == EPERM, "a policy forbids it",
		"check the target's lockdown mode and security modules");
	suspect(guesses, code == EBUSY, "another user holds the PMU for itself",
		"stop that, or try -e cpu-clock");
	suspect(guesses, code == ENOSPC, "no counter or breakpoint is left", "choose fewer events");
	suspect(guesses, code == E2BIG, "its samples would be too large",
		"use a smaller group or stack size");
}

bool event_explain(const struct event *event, int code, GError **error)
{
	g_autoptr(GString) guesses = g_string_new(NULL);
	g_autofree char *name = escape(event->name);
	const char *cause = known_cause(event, code);

	if (cause)
		return fail(error, code, "cannot open %s: %s", name, cause);

	guess(guesses, event, code);
	return fail(error, code, "cannot open %s: the target's kernel says \"%s\"%s", name,
		    g_strerror(code), guesses->str);
}
