// SPDX-License-Identifier: GPL-2.0
/* The tracepoints that perf sched, lock, kmem and timechart read, of those that a target has. */
#include <errno.h>

#include "events/planner.h"

/* perf lock looks this far for the caller of the locking functions. */
#define CONTENTION_DEPTH	8

#define IO_CALLS	"read pread64 readv preadv write pwrite64 writev pwritev sync " \
			"sync_file_range fsync msync recvfrom recvmmsg recvmsg sendto sendmsg " \
			"sendmmsg epoll_pwait epoll_wait poll ppoll pselect6 select"

/* @names has blanks between them. Each gets @prefix. */
static bool add_all(struct planner *planner, const char *system, const char *prefix,
		    const char *names)
{
	g_auto(GStrv) each = g_strsplit(names, " ", -1);

	for (char **name = each; *name; name++) {
		g_autofree char *full = g_strconcat(prefix, *name, NULL);

		if (!tracepoint_add_if_there(&planner->parser, planner->events, system, full))
			return false;
	}
	return true;
}

static bool add_sched(struct planner *planner)
{
	unsigned int before;

	if (!add_all(planner, "sched", "sched_",
		     "switch stat_runtime process_fork wakeup_new migrate_task"))
		return false;

	before = planner->events->len;
	return add_all(planner, "sched", "sched_", "waking") &&
	       (planner->events->len > before || add_all(planner, "sched", "sched_", "wakeup")) &&
	       add_all(planner, "sched", "sched_stat_", "wait sleep iowait");
}

/* Lockdep's events are of use only as a whole, which takes CONFIG_LOCK_STAT. */
static bool add_lock(struct planner *planner)
{
	if (!add_all(planner, "lock", "lock_", "acquire acquired contended release"))
		return false;
	if (planner->events->len == 4)
		return true;

	planner->parser.nr_events = 0;
	g_ptr_array_set_size(planner->events, 0);
	if (!add_all(planner, "lock", "contention_", "begin end"))
		return false;
	for (unsigned int i = 0; i < planner->events->len && !planner->options->callgraph; i++)
		((struct parsed_event *)planner->events->pdata[i])->max_stack = CONTENTION_DEPTH;
	return true;
}

static bool add_kmem(struct planner *planner)
{
	const struct options *options = planner->options;

	if ((options->kmem_slab || !options->kmem_page) &&
	    !add_all(planner, "kmem", "",
		     "kmalloc kfree kmem_cache_alloc kmem_cache_free kmalloc_node kmem_cache_alloc_node"))
		return false;
	return !options->kmem_page || add_all(planner, "kmem", "mm_page_", "alloc free");
}

/* The mini recorder's own calls would feed on themselves. */
static bool add_io(struct planner *planner)
{
	if (!add_all(planner, "syscalls", "sys_enter_", IO_CALLS) ||
	    !add_all(planner, "syscalls", "sys_exit_", IO_CALLS))
		return false;
	for (unsigned int i = 0; i < planner->events->len; i++)
		planner_exclude_sender(planner, event_at(planner, i));
	return true;
}

static bool add_timechart(struct planner *planner)
{
	const struct options *options = planner->options;

	if (options->io_only)
		return add_io(planner);
	return (options->power_only || add_all(planner, "sched", "sched_", "wakeup switch")) &&
	       (options->tasks_only || add_all(planner, "power", "cpu_", "frequency idle"));
}

bool planner_add_preset(struct planner *planner)
{
	static const struct {
		bool (*add)(struct planner *planner);
		const char *needs;
	} presets[NR_COMMANDS] = {
		[COMMAND_SCHED] = { add_sched, "" },
		[COMMAND_LOCK] = { add_lock, ", and Linux 5.19 or CONFIG_LOCK_STAT" },
		[COMMAND_KMEM] = { add_kmem, "" },
		[COMMAND_TIMECHART] = { add_timechart, ", and for -I CONFIG_FTRACE_SYSCALLS" },
	};
	enum command preset = planner->options->preset;

	if (!presets[preset].add)
		return true;
	return presets[preset].add(planner) &&
	       (planner->events->len ||
		fail(planner->error, ENOENT,
		     "the target has none of the tracepoints for this; it needs CONFIG_EVENT_TRACING%s",
		     presets[preset].needs));
}
