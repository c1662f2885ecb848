// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "data/preamble.h"
#include "measure/probe.h"
#include "record/recorder.h"
#include "trace/printer.h"
#include "util/message.h"

#define SMALLEST_DEFAULT	(1ULL << 20)
#define LARGEST_DEFAULT		(32ULL << 20)
#define BYTES_PER_MS		(128 << 10)	/* of round trip, that a default ring rides out */

/* Task records and triggers, beside a flight recorder's rings. */
#define SIDE_RING		(512ULL << 10)

/* Space is freed by the host's ack, so a ring must hold the rate times the round trip. */
static u64 default_ring_size(struct target *target, const struct options *options)
{
	u64 wanted = link_shortest_round_trip(target->link) / NS_PER_MS * BYTES_PER_MS;
	u64 affordable = (target_memory(target) ?: UINT64_MAX) / 32 / target->nr_cpus;
	u64 size = SMALLEST_DEFAULT * (options->callgraph == CALLGRAPH_DWARF ? 4 : 1);

	while (size < wanted && size < LARGEST_DEFAULT)
		size *= 2;
	while (size > affordable && size > SMALLEST_DEFAULT / 8)
		size /= 2;
	return size;
}

static u32 pages_for(const struct target *target, u64 bytes)
{
	u32 pages = 1;

	while ((u64)pages * target->page_size < bytes)
		pages *= 2;
	return pages;
}

static bool begin(struct recorder *recorder, GError **error)
{
	const struct options *options = recorder->options;
	struct target *target = recorder->target;
	u32 pages = options->ring_pages ?:
		    pages_for(target, options->ring_bytes ?: default_ring_size(target, options));
	u32 flags = (options->use_clockid ? PERFNET_BEGIN_CLOCKID : 0) |
		    (options->no_delay || options->switch_event ? PERFNET_BEGIN_NO_DELAY : 0) |
		    (recorder->files->fetching ? PERFNET_BEGIN_EXEC_FLUSH : 0);
	struct perfnet_begin begin = {
		.flags = htole32(flags),
		.clockid = htole32(options->clockid),
		.ring_pages = htole32(options->overwrite ? pages_for(target, SIDE_RING) : pages),
		.backward_pages = htole32(options->overwrite ? pages : 0),
		.resume_ms = htole32((u32)MIN(options->resume_timeout * 1000, UINT32_MAX)),
	};

	recorder->ring_size = (u64)pages * target->page_size;
	recorder->ack_size = (u64)le32toh(begin.ring_pages) * target->page_size;
	message_debug("%s runs Linux %s; the round trip is %.2f ms, and a ring has %" PRIu64 " KiB",
		      target->hostname, target->release,
		      (double)link_shortest_round_trip(target->link) / NS_PER_MS,
		      recorder->ring_size >> 10);
	return link_begin(target->link, &begin, error);
}

static bool open_events(struct recorder *recorder, GError **error)
{
	struct target *target = recorder->target;
	const struct plan_limits limits = {
		.has_command = recorder->workload.argv,
		.can_follow = target->caps & PERFNET_CAP_FOLLOW,
		.has_markers = target->caps & PERFNET_CAP_MARKERS,
	};

	target->source.probe = probe_create;
	recorder->plan = plan_record(recorder->options, &target->source, &limits, error);
	if (!recorder->plan || !workload_spawn(&recorder->workload, error))
		return false;

	recorder->counters = counters_open(target, recorder->options, recorder->plan,
					   recorder->workload.pid, error);
	return recorder->counters;
}

static bool open_stream(struct recorder *recorder, GError **error)
{
	const struct options *options = recorder->options;
	struct tracker *tracker;

	recorder->stream = stream_new(recorder->counters, recorder->files, recorder->kernel);
	/* Only a live reader is worth the risk that hasty rounds put a record out of order. */
	recorder->stream->no_delay = options->no_delay &&
				     (options->trace || output_path_is_pipe(outputs_path(options)));
	tracker = &recorder->stream->tracker;
	tracker->keeps_ids = !options->no_buildid;
	tracker->samples_come_late = options->overwrite;
	if (recorder->plan->scope == SCOPE_FOLLOW)
		tracker->members = members_new(!options->no_inherit);

	if (options->trace) {
		recorder->walk_flags = PERFNET_WALK_NO_MAPS;
		recorder->printer = printer_new(recorder->counters, options, recorder->kernel,
						error);
		tracker->printer = recorder->printer;
		return tracker->printer;
	}

	if (stream_tracking(recorder->stream)->event->attr.mmap_data)
		recorder->walk_flags = PERFNET_WALK_DATA_MAPS;
	if (recorder->files->for_pipe)
		tracker->marker_event = preamble_build_late(recorder->counters);
	tracker->output = outputs_open(recorder, error);
	return tracker->output;
}

/* The kernel's symbols come now, so that fetching them disturbs nothing. */
static bool learn_kernel(struct recorder *recorder, GError **error)
{
	const struct options *options = recorder->options;
	g_autoptr(GByteArray) unused = g_byte_array_new();
	bool fetching = options->trace ? printer_needs_kallsyms(recorder->plan) :
					 recorder->files->fetching;

	recorder->kernel = kernel_new(recorder->target, fetching, error);
	if (!recorder->kernel)
		return false;

	recorder->kernel->fetching &= !options->trace;
	return kernel_update(recorder->kernel, unused, 0, 0, error) &&
	       (options->trace || (kernel_guard_names(recorder->kernel, error) &&
				   files_hold_vdso(recorder->files, error)));
}

/* A command's output may mix with a log for people, but with nothing that a program reads. */
static bool takes_stdout(const struct options *options)
{
	if (options->trace)
		return options->json && !strcmp(options->output ?: "-", "-");
	return !strcmp(outputs_path(options), "-");
}

bool recorder_open(struct recorder *recorder, GError **error)
{
	const struct options *options = recorder->options;

	workload_init(&recorder->workload, recorder->target, options, takes_stdout(options));
	recorder->files = files_new(recorder->target, !options->no_buildid &&
				    !options->no_buildid_cache && !options->trace);
	recorder->files->for_pipe = !options->serve && output_path_is_pipe(outputs_path(options));
	if (!begin(recorder, error) || !open_events(recorder, error) ||
	    !learn_kernel(recorder, error) || !open_stream(recorder, error))
		return false;

	recorder->stream->sink.ring_size = recorder->ack_size;
	link_set_sink(recorder->target->link, &recorder->stream->sink);
	recorder->opened_at = now_ns();
	return true;
}

static bool walk(struct recorder *recorder, GError **error)
{
	const struct options *options = recorder->options;
	const GArray *named = options->tids->len ? options->tids : options->pids;
	struct tracker *tracker = &recorder->stream->tracker;
	guint i;

	if (recorder->plan->scope == SCOPE_COMMAND)
		return true;
	if (recorder->plan->scope == SCOPE_SYSTEM)
		return tracker_walk(tracker, recorder->walk_flags, 0, error);

	/* A child born before tracking began would have samples, and no names. */
	if (!follow_tasks(recorder->target, options, 0, error))
		return false;
	for (i = 0; i < named->len; i++) {
		if (!tracker_walk(tracker, recorder->walk_flags, g_array_index(named, u32, i),
				  error))
			return false;
	}
	return true;
}

/* Tracking, the walk, then sampling: no task falls between, and no sample precedes its names. */
bool recorder_start(struct recorder *recorder, GError **error)
{
	u32 tracking = recorder->counters->len - 1;
	u64 start = now_ns();
	bool ok;

	recorder->stream->holds_rounds++;
	ok = counters_enable(recorder->counters, tracking, tracking + 1, error) &&
	     walk(recorder, error);
	recorder->stream->holds_rounds--;
	message_debug("the tasks were walked in %.1f ms", (double)(now_ns() - start) / NS_PER_MS);

	if (!ok || (!recorder->options->delay_ms &&
		    !counters_enable(recorder->counters, 0, tracking, error)))
		return false;

	recorder->opened_at = now_ns();
	recorder->status_at = recorder->opened_at;
	return workload_start(&recorder->workload, error);
}
