// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "measure/children.h"
#include "measure/control.h"
#include "measure/gaps.h"
#include "measure/probe.h"
#include "measure/workload.h"
#include "pipeline/off_cpu.h"
#include "pipeline/unwinder.h"
#include "record/recorder.h"
#include "record/rings.h"
#include "util/message.h"
#include "util/signals.h"

/* With fewer, a recording of -p gets a hint about children. */
#define FEW_SAMPLES		100

struct recorder {
	const struct options *options;
	struct target *target;
	struct consumer *consumer;
	struct workload workload;
	struct rings rings;
	struct plan *plan;
	struct counters *counters;
	struct live_source live;
	struct stage *off_cpu;	/* the consumer's, or NULL */
	struct control control;
	struct gaps gaps;
};

static bool recorder_begin(struct recorder *recorder, GError **error)
{
	const struct options *options = recorder->options;
	struct target *target = recorder->target;
	struct live_source *live = &recorder->live;
	const struct rings *rings = &recorder->rings;
	u32 flags = (options->use_clockid ? PERFNET_BEGIN_CLOCKID : 0) |
		    (options->no_delay || options->switch_event ? PERFNET_BEGIN_NO_DELAY : 0) |
		    (live->files->fetching ? PERFNET_BEGIN_EXEC_FLUSH : 0) |
		    (target->source.lacks & PERFNET_LACKS_LOST_COUNT ? PERFNET_BEGIN_RING_LOSS : 0);
	struct perfnet_begin begin = {
		.flags = htole32(flags),
		.clockid = htole32(options->clockid),
		.ring_pages = htole32(rings->sizes[0] / target->page_size),
		.backward_pages = htole32(rings->sizes[PERFNET_RING_BACKWARD] / target->page_size),
		.resume_ms = htole32((u32)MIN(options->resume_timeout * 1000, UINT32_MAX)),
	};

	live->ring_size = rings->size;
	live->largest_ring = rings->largest;
	message_debug("%s runs Linux %s; the round trip is %.2f ms, and a ring has %" PRIu64 " KiB",
		      target->hostname, target->release,
		      (double)link_shortest_round_trip(target->link) / NS_PER_MS,
		      live->ring_size >> 10);
	return link_begin(target->link, &begin, error);
}

static bool recorder_plan(struct recorder *recorder, GError **error)
{
	struct target *target = recorder->target;
	const struct plan_limits limits = {
		.has_command = recorder->workload.argv,
		.can_follow = target->caps & PERFNET_CAP_FOLLOW,
		.has_markers = target->caps & PERFNET_CAP_MARKERS,
		.can_select = target->caps & PERFNET_CAP_FOLLOW && target->caps & PERFNET_CAP_TASKS,
	};

	probes_allow(target, recorder->options);
	recorder->plan = plan_record(recorder->options, &target->source, &limits, error);
	return recorder->plan &&
	       rings_add_compact(&recorder->rings, target, recorder->options, recorder->plan,
				 error);
}

static bool recorder_open_events(struct recorder *recorder, GError **error)
{
	struct target *target = recorder->target;

	if (!workload_spawn(&recorder->workload, error))
		return false;
	if (plan_has_selector(recorder->plan, SELECTOR_HOST))
		message_info("the target sends the samples of all tasks, and the host selects%s",
			     recorder->options->user ?
			     " the user's present ones and their children" : "");

	if (plan_unwinds(recorder->plan))
		consumer_add_stage(recorder->consumer, unwinder_new(&recorder->live));
	if (recorder->options->off_cpu) {
		recorder->off_cpu = off_cpu_new(&recorder->live);
		consumer_add_stage(recorder->consumer, recorder->off_cpu);
	}

	memcpy(recorder->live.sink.ring_sizes, recorder->rings.sizes, sizeof(recorder->rings.sizes));
	recorder->counters = counters_open(target, recorder->options, recorder->plan,
					   recorder->workload.pid, error);
	if (recorder->counters)
		plan_tell_writers(recorder->plan);
	return recorder->counters;
}

/* The tracking event, which is the last, runs already. */
static bool recorder_enable(struct recorder *recorder, GError **error)
{
	return counters_enable(recorder->counters, 0, recorder->counters->len - 1, error) &&
	       off_cpu_begin(recorder->off_cpu, error);
}

static bool recorder_switch(void *data, const char *event, bool on, GError **error)
{
	struct recorder *recorder = data;

	/* With --off-cpu, this is called only once. */
	return counters_switch(recorder->counters, event, on, error) &&
	       off_cpu_begin(recorder->off_cpu, error);
}

static bool recorder_run(struct recorder *recorder, GError **error)
{
	struct consumer *consumer = recorder->consumer;
	struct workload *workload = &recorder->workload;
	struct counters *counters = recorder->counters;
	struct link *link = recorder->target->link;
	struct control *control = &recorder->control;

	if (!live_start(&recorder->live, error) ||
	    (!recorder->options->delay.is_set && !recorder_enable(recorder, error)))
		return false;
	live_start_clock(&recorder->live);
	if (!workload_start(workload, error))
		return false;

	control_start(control, recorder->plan, workload->started);
	message_info("recording %s (%s)%s", recorder->target->hostname, link_channel(link)->peer,
		     workload->argv || workload->duration || recorder->options->serve ?
		     "" : "; Ctrl-C ends it");

	while (!workload_is_over(workload) && !consumer->ops->is_over(consumer) &&
	       !control->is_stopped) {
		int timeout = consumer_is_busy(consumer) ? 0 : workload_timeout_ms(workload);

		if (!link_pump(link, MIN(timeout, control_timeout_ms(control)), error) ||
		    !control_poll(control, error) || !live_poll(&recorder->live, error) ||
		    !workload_poll(workload, error) ||
		    (consumer->ops->poll && !consumer->ops->poll(consumer, error)))
			return false;
	}

	/* One more signal gives up what is left to do, but the first of all never does. */
	link_set_signal_limit(link, MAX(signals_count(), 1) + 1);
	return off_cpu_end(recorder->off_cpu, error) && live_stop(&recorder->live, error) &&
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
	bool ok;

	workload_init(&recorder.workload, target, options, consumer->wants & WANT_STDOUT);
	rings_init(&recorder.rings, target, options);
	live_init(&recorder.live, target, options, consumer);
	ok = control_open(&recorder.control, target, options, recorder_switch, &recorder, error) &&
	     recorder_begin(&recorder, error) && recorder_plan(&recorder, error);
	if (ok && options->dry_run) {
		status = EXIT_SUCCESS;
	} else if (ok && recorder_open_events(&recorder, error) &&
		   live_open(&recorder.live, recorder.counters, error)) {
		if (recorder_run(&recorder, &cut))
			workload_finish(&recorder.workload, &status, &cut);
		status = recorder_finish(&recorder, status, cut);
	}

	control_close(&recorder.control);
	live_clear(&recorder.live);
	counters_free(recorder.counters);
	plan_free(recorder.plan);
	return status;
}
