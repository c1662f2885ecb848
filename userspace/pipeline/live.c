// SPDX-License-Identifier: GPL-2.0
/*
 * The target visits its rings in passes, and the host groups passes into rounds.
 * As in perf, the end of a round releases every record that is older than the
 * newest one at the end of the round before. So a whole pass must lie between the
 * two ends, and the names for the released records must be delivered first. If
 * that takes requests, which the sink cannot make, the end is postponed to
 * live_poll().
 */
#include "measure/follow.h"
#include "pipeline/containers.h"
#include "pipeline/live.h"
#include "pipeline/loss.h"
#include "util/message.h"

/* A CPU can be held up between stamping a record and committing it. */
#define ROUND_GAP	(50 * NS_PER_MS)

#define LOSS_CHECK_TIME	NS_PER_S

void live_hold_rounds(struct live_source *live)
{
	live->round_holds++;
}

void live_release_rounds(struct live_source *live)
{
	live->round_holds--;
}

/* Only a live reader is worth the risk that hasty rounds put a record out of order. */
static bool rounds_are_hasty(const struct live_source *live)
{
	return live->options->no_delay && live->consumer->wants & WANT_LOW_LATENCY;
}

static bool files_are_due(const struct live_source *live)
{
	const struct files *files = live->files;

	return live->consumer->wants & WANT_FILES_EARLY && files->touched->len;
}

static u64 live_newest(const struct live_source *live)
{
	return MAX(live->decoder.newest, tracker_newest(live->tracker));
}

static void live_try_end_round(struct live_source *live)
{
	struct consumer *consumer = live->consumer;

	if (!live->rounds_owed || live->passes <= live->fence || live->round_holds ||
	    (!rounds_are_hasty(live) && live->pass_time - live->fence_time < ROUND_GAP))
		return;
	if (kernel_is_stale(live->kernel) || !tracker_advance(live->tracker, live->round_limit) ||
	    files_are_due(live)) {
		live->round_postponed = true;
		return;
	}

	/* While a stage holds back records that this end would release, two rounds become one. */
	if (consumer_advance_stages(consumer, live->round_limit) > live->told_limit) {
		live->told_limit = live_newest(live);
		if (consumer->ops->end_round)
			consumer->ops->end_round(consumer);
	}
	live->rounds_owed--;
	live->round_limit = live_newest(live);
	live->fence = live->passes + live->mid_pass;
	live->fence_time = live->pass_time;
}

static ssize_t live_take_data(struct sink *sink, u32 ring, const u8 *bytes, size_t len,
			      GError **error)
{
	struct live_source *live = (struct live_source *)sink;
	ssize_t taken = ring / PERFNET_MAX_CPUS & PERFNET_RING_COMPACT ?
			expander_take(live->expander, ring, bytes, len, error) :
			decoder_take(&live->decoder, ring, bytes, len, error);

	live->mid_pass = true;
	if (taken > 0) {
		live->bytes += taken;
		live->rounds_owed = 2;
	}
	return taken;
}

static void live_end_pass(struct sink *sink, u64 time)
{
	struct live_source *live = (struct live_source *)sink;

	decoder_end_pass(&live->decoder);
	live->mid_pass = false;
	live->pass_time = time;
	if (time) {
		/* A pass may have waited in the socket, so the least delay counts. */
		live->clock_gap = MIN(live->clock_gap, (gint64)(now_ns() - time));
		live->covered = time + live->clock_gap;
	}
	if (++live->passes == live->fence)
		live->fence_time = time;
	live_try_end_round(live);
}

static bool live_sync(struct sink *sink, GError **error)
{
	struct consumer *consumer = ((struct live_source *)sink)->consumer;

	return !consumer->ops->sync || consumer->ops->sync(consumer, error);
}

/* Asks for what can hold a round up: ids of files, the kernel's new code, a stage's file. */
static bool live_resolve_names(struct live_source *live, GError **error)
{
	bool ok = tracker_identify_files(live->tracker, error);
	struct consumer *consumer = live->consumer;

	live_hold_rounds(live);
	if (kernel_is_stale(live->kernel)) {
		g_autoptr(GByteArray) records = g_byte_array_new();

		ok &= kernel_update(live->kernel, records, live->sample_type, live->event_id,
				    ok ? error : NULL);
		tracker_take_kernel_records(live->tracker, records);
	}
	if (consumer->awaited)
		ok &= files_fetch_one(live->files, consumer->awaited, consumer->output,
				      ok ? error : NULL);
	live_release_rounds(live);
	return ok;
}

static bool live_fetch_early(struct live_source *live, GError **error)
{
	bool ok;

	live_hold_rounds(live);
	ok = files_fetch(live->files, live->consumer->output, error);
	files_add_debug_info(live->files);
	live_release_rounds(live);
	return ok;
}

static bool live_poll_rounds(struct live_source *live, GError **error)
{
	bool was_postponed = live->round_postponed;

	/* Within a pass more maps are on their way, so the questions wait for its end. */
	if (live->mid_pass && !was_postponed)
		return true;
	if (!live_resolve_names(live, error) ||
	    (files_are_due(live) && !live_fetch_early(live, error)))
		return false;

	live->round_postponed = false;
	live_try_end_round(live);

	/* The pass that would have ended the next round went by during those requests. */
	if (was_postponed && !live->round_postponed && rounds_are_hasty(live) && live->rounds_owed)
		return link_ask(live->target->link, PERFNET_FLUSH, NULL, 0, NULL, 0, error);
	return true;
}

static bool live_walk(struct live_source *live, u32 flags, u32 only, GError **error)
{
	bool ok;

	live_hold_rounds(live);
	ok = tracker_walk(live->tracker, live->target, live->walk_flags | flags, only, error);
	live_release_rounds(live);
	return ok;
}

/*
 * perf tells of a loss only before the ring's next record, and a ring without samples
 * may never get one. But a full ring has at least a quarter still to come after any
 * request, since no more than a half is ever left without an ack.
 */
static bool live_may_have_lost(const struct live_source *live)
{
	return live->decoder.saw_loss ||
	       live->decoder.task_bytes - live->task_bytes_checked >= live->sink.ring_sizes[0] / 4;
}

/* Lost task records mean missing or stale names until the tasks are walked again. */
static bool live_walk_after_loss(struct live_source *live, GError **error)
{
	struct counters *counters = live->counters;
	const struct counter *tracking = &counters->all[counters->len - 1];
	u64 start = now_ns(), lost = 0;
	bool ok;
	u32 n;

	if (!live_may_have_lost(live) || start < live->next_loss_check)
		return true;

	live->decoder.saw_loss = false;
	live->task_bytes_checked = live->decoder.task_bytes;
	live->next_loss_check = start + LOSS_CHECK_TIME;
	if (!counters_read(counters, counters->len - 1, counters->len, error))
		return false;
	for (n = 0; n < counter_nr_cpus(tracking); n++)
		lost += tracking->totals[n].lost;
	for (n = 0; live->decoder.lost_in_perfs && n < live->target->nr_cpus; n++)
		lost += live->decoder.lost_in_perfs[n];
	if (lost == live->tracking_lost)
		return true;

	/* All tasks are walked, since the lost records may be those that told of a child. */
	live->tracking_lost = lost;
	ok = live_walk(live, PERFNET_WALK_TIMED, 0, error);

	/* An overloaded target spends a twentieth of its time on this at the most. */
	live->next_loss_check = now_ns() + MAX(20 * (now_ns() - start), 2 * LOSS_CHECK_TIME);
	return ok;
}

static bool live_fetch_urgent(struct live_source *live, GError **error)
{
	bool ok;

	if (!(link_state(live->target->link)->flags & PERFNET_STATE_URGENT))
		return true;

	live_hold_rounds(live);
	ok = files_fetch_urgent(live->files, error);
	live_release_rounds(live);
	return ok;
}

static bool live_poll_stages(struct live_source *live, bool is_recording, GError **error)
{
	bool ok;

	live_hold_rounds(live);
	ok = consumer_poll_stages(live->consumer, is_recording, error);
	live_release_rounds(live);
	return ok;
}

bool live_poll(struct live_source *live, GError **error)
{
	return live_poll_stages(live, true, error) && live_poll_rounds(live, error) &&
	       live_fetch_urgent(live, error) && live_sync(&live->sink, error) &&
	       live_walk_after_loss(live, error);
}

static bool live_count_losses(struct live_source *live, bool last, GError **error)
{
	bool is_exact = true;

	if (!counters_read(live->counters, 0, live->counters->len, error) ||
	    (live->decoder.lost_in_perfs &&
	     !loss_add_rings(&live->decoder, live->counters, &is_exact, error)))
		return false;
	live->stats->may_have_lost_more = !is_exact;
	loss_write(&live->decoder, live->counters, MAX(live_newest(live), live->pass_time), last);
	return true;
}

static bool live_drain(struct live_source *live, GError **error)
{
	bool ok = true;

	do {
		ok &= live_resolve_names(live, ok ? error : NULL);
		if (live->consumer->awaits_poll)
			ok &= live_poll_stages(live, false, ok ? error : NULL);
	} while (!tracker_advance(live->tracker, UINT64_MAX));
	decoder_end_pass(&live->decoder);
	return ok;
}

bool live_snapshot(struct live_source *live, GError **error)
{
	const struct perfnet_value number = { htole64(++live->snapshots) };

	return !live->options->overwrite ||
	       link_ask(live->target->link, PERFNET_SNAPSHOT, &number, sizeof(number), NULL, 0,
			error);
}

bool live_restart_output(struct live_source *live, struct output_stats *old, GError **error)
{
	const struct plan *plan = live->counters->plan;
	const GArray *pids = live->options->pids;
	u32 only = plan->scope == SCOPE_THREADS && pids->len == 1 ? g_array_index(pids, u32, 0) : 0;

	if (!live_walk(live, PERFNET_WALK_TIMED, only, error) ||
	    !containers_describe(live, error) ||
	    !link_ask(live->target->link, PERFNET_FLUSH, NULL, 0, NULL, 0, error) ||
	    !live_count_losses(live, false, error) || !live_drain(live, error))
		return false;

	*old = *live->stats;
	old->ended = now_ns();
	old->is_exact = true;
	*live->stats = (struct output_stats) {
		.lost_in_rings = old->lost_in_rings,
		.began = old->ended,
		.triggered = old->triggered,
	};
	return true;
}

static bool live_first_walk(struct live_source *live, enum event_scope scope, GError **error)
{
	const struct options *options = live->options;
	const GArray *named = options_named_tasks(options);
	guint i;

	if (scope == SCOPE_COMMAND)
		return true;

	/* These two go by what the walk says of each task. */
	if (scope == SCOPE_SYSTEM && options->not_synthesized & SYNTH_TASK && !live->selection &&
	    !options->off_cpu)
		return true;
	if (scope == SCOPE_SYSTEM)
		return live_walk(live, 0, 0, error);

	/* A child born before tracking began would have samples, and no names. */
	if (!follow_tasks(live->target, options, 0, error))
		return false;
	for (i = 0; i < named->len; i++) {
		if (!live_walk(live, 0, g_array_index(named, u32, i), error))
			return false;
	}
	return true;
}

/* With tracking before the walk no task falls between, and with sampling last all have names. */
bool live_start(struct live_source *live, GError **error)
{
	struct counters *counters = live->counters;
	u64 start = now_ns();
	bool ok;

	live_hold_rounds(live);
	ok = counters_enable(counters, counters->len - 1, counters->len, error) &&
	     live_first_walk(live, counters->plan->scope, error) &&
	     selection_start(live->selection, live->target, error) &&
	     containers_describe(live, error);
	live_release_rounds(live);
	message_debug("the tasks were walked in %.1f ms", (double)(now_ns() - start) / NS_PER_MS);
	return ok;
}

void live_start_clock(struct live_source *live)
{
	live->started = now_ns();
	live->stats->began = live->started;
}

bool live_stop(struct live_source *live, GError **error)
{
	live->stats->ended = now_ns();
	if (!link_ask(live->target->link, PERFNET_STOP, NULL, 0, NULL, 0, error))
		return false;

	/* This hold is never released, since no round need follow the last records. */
	live_hold_rounds(live);
	live->stats->is_exact = live_snapshot(live, error) && live_count_losses(live, true, error);
	return live->stats->is_exact && live_sync(&live->sink, error);
}

bool live_finish(struct live_source *live, GError **error)
{
	struct output_stats *stats = live->stats;
	bool ok;

	if (!stats->is_exact)
		stats->ended = MAX(stats->began, live->covered);
	stats->lost += stats->lost_in_rings;
	stats->lost_to_rings += stats->lost_in_rings;
	ok = live_drain(live, error);
	return files_fetch(live->files, live->consumer->output, ok ? error : NULL) && ok;
}

/* The kernel's symbols are fetched before the events run, so that this disturbs nothing. */
bool live_open(struct live_source *live, struct counters *counters, GError **error)
{
	const struct counter *tracking = &counters->all[counters->len - 1];
	g_autoptr(GByteArray) unused = g_byte_array_new();
	struct consumer *consumer = live->consumer;
	u32 i;

	live->counters = counters;
	live->sample_type = tracking->event->attr.sample_type;
	live->event_id = tracking->cpu_ids[0];
	if (!(consumer->wants & WANT_MAPS) || live->options->not_synthesized & SYNTH_MMAP)
		live->walk_flags = PERFNET_WALK_NO_MAPS;
	else if (tracking->event->attr.mmap_data)
		live->walk_flags = PERFNET_WALK_DATA_MAPS;

	live->kernel = kernel_new(live->target, live->files->fetching, error);
	if (!live->kernel || !kernel_update(live->kernel, unused, 0, 0, error))
		return false;

	live->tracker = tracker_new(consumer, live->files, live->options, live->sample_type,
				    live->event_id, counters->plan->scope == SCOPE_FOLLOW);
	decoder_init(&live->decoder, consumer, live->tracker, live->kernel, live->sample_type,
		     live->target->nr_cpus);
	if (plan_has_selector(counters->plan, SELECTOR_HOST))
		live->selection = selection_new(live->options, &live->stats->samples);
	tracker_select(live->tracker, live->selection);
	if (live->target->source.lacks & PERFNET_LACKS_LOST_COUNT)
		live->decoder.lost_in_perfs = g_new0(u64, live->target->nr_cpus);
	live->decoder.sender = live->target->source.sender;
	/* This needs the attrs as the target has them, and a stage may change them. */
	live->expander = expander_new(counters, &live->decoder);
	for (i = 0; i < counters->len; i++)
		decoder_add_event(&live->decoder, counters->all[i].event, counters->all[i].ids);
	if (!consumer->ops->open(consumer, live, error))
		return false;

	link_set_sink(live->target->link, &live->sink);
	live_start_clock(live);
	return true;
}

void live_init(struct live_source *live, struct target *target, const struct options *options,
	       struct consumer *consumer)
{
	*live = (struct live_source) {
		.sink = { .data = live_take_data, .end_pass = live_end_pass, .sync = live_sync },
		.options = options,
		.target = target,
		.files = files_new(target, consumer->wants & WANT_MAPS && !options->no_buildid &&
					   !options->no_buildid_cache),
		.stats = &live->decoder.stats,
		.consumer = consumer,
		.clock_gap = G_MAXINT64,
	};
	live->files->for_view = consumer->wants & WANT_FILES_EARLY && consumer->wants & WANT_ORDER;
	live->files->for_pipe = consumer->wants & WANT_FILES_EARLY && !live->files->for_view;
}

/* The consumer and its stages may hold references to files, so they go before those. */
void live_clear(struct live_source *live)
{
	link_set_sink(live->target->link, NULL);
	expander_free(live->expander);
	decoder_clear(&live->decoder);
	consumer_free(live->consumer);
	tracker_free(live->tracker);
	kernel_free(live->kernel);
	files_free(live->files);
}
