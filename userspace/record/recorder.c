// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "measure/children.h"
#include "measure/gaps.h"
#include "measure/probe.h"
#include "measure/workload.h"
#include "pipeline/live.h"
#include "record/recorder.h"
#include "util/message.h"
#include "util/signals.h"

#define SMALLEST_DEFAULT	(1ULL << 20)
#define LARGEST_DEFAULT		(32ULL << 20)
#define BYTES_PER_MS		(128 << 10)	/* of round trip, that a default ring rides out */

/* A flight recorder has these rings too, for task records and triggers. */
#define SIDE_RING		(512ULL << 10)

/* With fewer, a recording of -p gets a hint about children. */
#define FEW_SAMPLES		100

struct recorder {
	const struct options *options;
	struct target *target;
	struct consumer *consumer;
	struct workload workload;
	struct plan *plan;
	struct counters *counters;
	struct live_source live;
	struct gaps gaps;
};

/* A virtual machine may have hundreds of possible CPUs, but only a present one gets a ring. */
static struct target_memory memory_per_cpu(struct target *target)
{
	g_autoptr(GArray) present = target_cpus(target, "present", NULL);
	struct target_memory memory = target_memory(target);
	u32 cpus = present && present->len ? present->len : target->nr_cpus;

	return (struct target_memory) {
		.total = (memory.total ?: UINT64_MAX) / cpus,
		.available = memory.available / cpus,
	};
}

/* Space is freed by the host's ack, so a ring must hold the rate times the round trip. */
static u64 default_ring_size(struct target *target, const struct options *options,
			     struct target_memory memory)
{
	u64 wanted = link_shortest_round_trip(target->link) / NS_PER_MS * BYTES_PER_MS;
	u64 affordable = MIN(memory.total / 32, memory.available / 4);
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

static bool recorder_begin(struct recorder *recorder, GError **error)
{
	const struct options *options = recorder->options;
	struct target *target = recorder->target;
	struct live_source *live = &recorder->live;
	struct target_memory memory = memory_per_cpu(target);
	u64 bytes = options->ring_bytes ?: default_ring_size(target, options, memory);
	u32 pages = options->ring_pages ?: pages_for(target, bytes);
	u32 forward_pages = options->overwrite ? pages_for(target, SIDE_RING) : pages;
	u32 flags = (options->use_clockid ? PERFNET_BEGIN_CLOCKID : 0) |
		    (options->no_delay || options->switch_event ? PERFNET_BEGIN_NO_DELAY : 0) |
		    (live->files->fetching ? PERFNET_BEGIN_EXEC_FLUSH : 0);
	struct perfnet_begin begin = {
		.flags = htole32(flags),
		.clockid = htole32(options->clockid),
		.ring_pages = htole32(forward_pages),
		.backward_pages = htole32(options->overwrite ? pages : 0),
		.resume_ms = htole32((u32)MIN(options->resume_timeout * 1000, UINT32_MAX)),
	};

	live->ring_size = (u64)pages * target->page_size;
	live->largest_ring = MIN(memory.total / 4, memory.available / 2);
	live->sink.ring_size = (u64)forward_pages * target->page_size;
	message_debug("%s runs Linux %s; the round trip is %.2f ms, and a ring has %" PRIu64 " KiB",
		      target->hostname, target->release,
		      (double)link_shortest_round_trip(target->link) / NS_PER_MS,
		      live->ring_size >> 10);
	return link_begin(target->link, &begin, error);
}

static bool recorder_open_events(struct recorder *recorder, GError **error)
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

static bool recorder_run(struct recorder *recorder, GError **error)
{
	struct consumer *consumer = recorder->consumer;
	struct workload *workload = &recorder->workload;
	struct counters *counters = recorder->counters;
	struct link *link = recorder->target->link;
	u64 delay = recorder->options->delay_ms * NS_PER_MS, enable_at;

	if (!live_start(&recorder->live, error) ||
	    (!delay && !counters_enable(counters, 0, counters->len - 1, error)))
		return false;
	live_start_clock(&recorder->live);
	if (!workload_start(workload, error))
		return false;

	enable_at = delay ? workload->started + delay : 0;
	message_info("recording %s (%s)%s", recorder->target->hostname, link_channel(link)->peer,
		     workload->argv || workload->duration || recorder->options->serve ?
		     "" : "; Ctrl-C ends it");

	while (!workload_is_over(workload) && !consumer->ops->is_over(consumer)) {
		int timeout = workload_timeout_ms(workload);

		if (enable_at && !ms_until(enable_at)) {
			enable_at = 0;
			if (!counters_enable(counters, 0, counters->len - 1, error))
				return false;
		}
		if (enable_at)
			timeout = MIN(timeout, ms_until(enable_at));
		if (!link_pump(link, timeout, error) || !live_poll(&recorder->live, error) ||
		    !workload_poll(workload, error) ||
		    (consumer->ops->poll && !consumer->ops->poll(consumer, error)))
			return false;
	}

	/* One more signal gives up what is left to do, but the first of all never does. */
	link_set_signal_limit(link, MAX(signals_count(), 1) + 1);
	return live_stop(&recorder->live, error) &&
	       gaps_find(&recorder->gaps, counters, recorder->options, error);
}

/* @cut is what ended the recording early, or NULL. What has come is made a whole file even so. */
static int recorder_finish(struct recorder *recorder, int status, GError *cut)
{
	struct consumer *consumer = recorder->consumer;
	g_autoptr(GError) unfetched = NULL;
	g_autoptr(GError) unfinished = NULL;
	g_autofree char *hint = NULL;
	bool has_gaps;

	/* The events may still be running, and their samples would never let this end. */
	if (cut)
		link_fail(recorder->target->link, cut);
	live_finish(&recorder->live, &unfetched);
	if (recorder->live.stats->samples < FEW_SAMPLES)
		hint = children_hint(recorder->target, recorder->options);
	link_end(recorder->target->link, NULL);
	consumer->ops->finish(consumer, &unfinished);

	has_gaps = gaps_report(&recorder->gaps);
	if (hint)
		message_info("%s", hint);
	if (cut)
		message_warn("the recording is cut short: %s", cut->message);
	else if (unfetched)
		message_warn("the recording is whole, but symbols are missing: %s",
			     unfetched->message);
	if (unfinished)
		message_warn("%s", unfinished->message);
	return cut || has_gaps || unfetched || unfinished ? EXIT_FAILURE : status;
}

int record(struct target *target, const struct options *options, struct consumer *consumer,
	   GError **error)
{
	struct recorder recorder = { .options = options, .target = target, .consumer = consumer };
	g_autoptr(GError) cut = NULL;
	int status = -1;

	workload_init(&recorder.workload, target, options, consumer->wants & WANT_STDOUT);
	live_init(&recorder.live, target, options, consumer);
	if (recorder_begin(&recorder, error) && recorder_open_events(&recorder, error) &&
	    live_open(&recorder.live, recorder.counters, error)) {
		if (recorder_run(&recorder, &cut))
			workload_finish(&recorder.workload, &status, &cut);
		status = recorder_finish(&recorder, status, cut);
	}

	live_clear(&recorder.live);
	counters_free(recorder.counters);
	plan_free(recorder.plan);
	return status;
}
