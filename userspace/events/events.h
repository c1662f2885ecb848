/* SPDX-License-Identifier: GPL-2.0 */
/* From perf's event syntax and options to the attrs that a target opens. */
#ifndef PERFNET_EVENTS_EVENTS_H
#define PERFNET_EVENTS_EVENTS_H

#include <stdio.h>

#include "compat/perf_abi.h"
#include "options/options.h"
#include "util/machine.h"

#define MARKER_NAME	"perfnet:marker"
#define OFF_CPU_NAME	"offcpu-time"

/* Every event of a recording has these. */
#define SAMPLE_COMMON_FIELDS	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
				 PERF_SAMPLE_IDENTIFIER)

#define SAMPLE_DUMP_FIELDS	(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct probe {
	bool user;
	bool on_return;
	char *name;		/* for the tracepoint: letters, digits and _ */
	char *path;		/* a uprobe's file, else NULL */
	char *place;		/* symbol[+offset], or a number */
	char *arguments;	/* in the kernel's syntax; may be "" */
};

/* One place of a USDT probe. */
struct sdt_site {
	char *provider, *name;
	char *path;
	uint64_t offset;	/* these two are in the file */
	uint64_t semaphore;	/* 0 for none */
	char *arguments;	/* as the assembler wrote them */
};

/*
 * The target as the parser sees it. Paths start with "sys/", "proc/" or
 * "tracing/". What is not there gives ENOENT; no other error may be ignored.
 */
struct event_source {
	char *(*read)(struct event_source *source, const char *path, GError **error);
	char **(*list)(struct event_source *source, const char *path, GError **error);

	/* Makes the probe, and returns its group under tracing/events/. */
	char *(*probe)(struct event_source *source, const struct probe *probe, GError **error);

	const char *machine;	/* as from uname -m */
	uint32_t sender;	/* the pid that --exclude-perf leaves out */
	uint32_t lacks;		/* PERFNET_LACKS_* */

	/*
	 * These two may be NULL. The first returns each struct sdt_site that matches the globs,
	 * in @path or, for NULL, in the files of what is measured.
	 */
	GPtrArray *(*find_sdt)(struct event_source *source, const char *provider, const char *name,
			       const char *path, GError **error);
	char **(*cgroups)(struct event_source *source, GError **error);
};

enum event_role {
	EVENT_USER,		/* asked for, or the default */
	EVENT_MARKER,		/* perfnet:marker, as the software event that carries it */
	EVENT_TRACKING,		/* the dummy that owns MMAP2, COMM, FORK and EXIT */
	EVENT_TOOL,		/* a time that stat measures itself; its config is an enum tool */
};

enum tool { TOOL_DURATION, TOOL_USER, TOOL_SYSTEM, NR_TOOLS };

/* What a trace of system calls adds. The last two are probes where the kernel copies a path. */
enum call_role {
	CALL_NONE,
	CALL_ENTER,
	CALL_EXIT,
	CALL_PATH_ADDRESS,
	CALL_PATH_TEXT,
};

/* Who drops the samples of tasks that --comm or -u does not select. */
enum selector {
	SELECTOR_NONE,
	SELECTOR_TARGET,
	SELECTOR_HOST,
};

/* What --off-cpu adds. The host makes the samples of offcpu-time in the place of the second's. */
enum wait_role {
	WAIT_NONE,
	WAIT_SWITCH,		/* sched:sched_switch */
	WAIT_WAKEUP,		/* sched:sched_wakeup */
};

/* The function tracer's filter has no pids. Only some targets can leave their sender out. */
enum sender_rule {
	SENDER_BY_FILTER,	/* as for any other tracepoint */
	SENDER_OUT_BY_DEFAULT,
	SENDER_OUT_AS_ASKED,
};

struct event {
	enum event_role role;
	enum wait_role wait_role;
	enum call_role call_role;
	enum selector selector;
	char *name;		/* as perf would show it */
	char *merged_name;	/* what was typed, if that made an event for each of several PMUs */
	struct perf_event_attr attr;
	struct event *leader;	/* of its group; NULL if it leads one, or is in none */
	char *group_name;
	char *filter;
	char *cgroup;
	GArray *cpus;		/* of uint32_t: where its PMU counts; NULL for everywhere */
	bool is_default;	/* nobody asked for it, so a fallback is fine */
	bool is_trigger;	/* from --switch-output-event */
	bool unwinds;		/* --call-graph unwind, to the depth of attr.sample_max_stack */
	bool is_compact;	/* the module writes its samples, or else ... */
	const char *not_compact;	/* ... this says why the kernel does */

	char *system;		/* these two: a tracepoint's system and its format file */
	char *format;

	char *unit;		/* of a named PMU event */
	double scale;		/* 1 unless the PMU says otherwise */
	bool percore;		/* stat -A shows its sum for each core */
	bool is_for_metrics;	/* -M has added it */
	uint32_t metrics;	/* a bit for each of named_metrics that is shown on its line */

	/* What event_fall_back() may give up, and event_explain() may blame. */
	bool most_precise;	/* the modifier P */
	bool is_weak;		/* the modifier W */
	bool is_broken;		/* it leads a weak group, which takes no more members */
	bool guest_chosen;	/* the modifier G or H */
	bool is_uncore;		/* its PMU counts no tasks */
	enum sender_rule sender_rule;
	char *own_filter;	/* under such a rule, the user's part of @filter */
	bool has_sender;	/* the rule was given up */
	bool lost_inherit;
	bool pmu_by_cpu;	/* config names no PMU any more, so only a CPU selects it */
	bool on_each_cpu;	/* even a count of tasks is opened on each of @cpus */
};

/*
 * Such an event is opened on each CPU, whichever tasks are measured. The kernel does not give a
 * wake-up to the event of a task that is asleep.
 */
static inline bool event_is_always_cpu_wide(const struct event *event)
{
	return event->role == EVENT_MARKER || event->wait_role == WAIT_WAKEUP;
}

/* How the events reach the tasks that they measure. */
enum event_scope {
	SCOPE_SYSTEM,		/* an event per CPU */
	SCOPE_FOLLOW,		/* the same, and the target drops other tasks' samples */
	SCOPE_THREADS,		/* an event per thread, as for -p or -t */
	SCOPE_COMMAND,		/* inherited from a command, enabled at its exec */
};

struct plan {
	GPtrArray *events;	/* of struct event: the user's, the marker, then tracking */
	enum event_scope scope;
	const char *machine;	/* the source's */
	struct syscalls *syscalls;	/* NULL unless some are traced */
};

struct plan_limits {
	bool has_command;	/* a command really runs, which a bare "sleep N" does not */
	bool can_follow;
	bool has_markers;
	bool can_select;	/* the target can test for --comm and -u */
};

struct plan *plan_record(const struct options *options, struct event_source *source,
			 const struct plan_limits *limits, GError **error);
struct plan *plan_stat(const struct options *options, struct event_source *source,
		       const struct plan_limits *limits, GError **error);

/*
 * Call this after the target refused @event with @code. Returns true if the event was changed to
 * something worth another try, such as cpu-clock for the default cycles.
 */
bool event_fall_back(struct event *event, int code);

/* Takes the PMU's type out of a generic event's config. False if it had none. */
bool event_select_pmu_by_cpu(struct event *event);

/* Call this once @event is open. It reports what was given up, and fails if that was needed. */
bool event_accept(const struct event *event, GError **error);

/* Whether @code says that the target, or these CPUs of it, cannot have such an event. */
bool event_is_absent(const struct event *event, int code);

/* Sets @error to the cause of @code, or else to @code and its likely causes. Returns false. */
bool event_explain(const struct event *event, int code, GError **error);

/* Where a field is in a tracepoint's raw data; beyond any if it has no such field. */
uint32_t event_field_offset(const struct event *event, const char *name);

/* Whether the threads' events on one CPU may all have one id. */
bool plan_shares_ids(const struct plan *plan);

/* Why the target cannot use a writer of its own, and why it cannot unwind. NULL if it can. */
struct writer_limits {
	const char *writing, *unwinding;
};

/* Sets each event's ->is_compact. One that unwinds and is not compact takes perf's dumps. */
bool plan_choose_writers(struct plan *plan, enum sample_writer wanted,
			 const struct writer_limits *limits, GError **error);
bool plan_unwinds(const struct plan *plan);
bool plan_has_selector(const struct plan *plan, enum selector selector);
void plan_tell_writers(const struct plan *plan);

void plan_free(struct plan *plan);

/* Prints the events that match any of @globs, or all if there are none, for "perfnet list". */
bool events_list(struct event_source *source, char **globs, FILE *out, GError **error);

#endif
