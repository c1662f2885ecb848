// SPDX-License-Identifier: GPL-2.0
#include "record/recorder.h"
#include "trace/printer.h"
#include "util/message.h"
#include "util/signals.h"

#define CHECK_TIME	NS_PER_S

/* Lost task records mean missing or stale names until the tasks are walked again. */
static bool mend_tracking(struct recorder *recorder, GError **error)
{
	const struct counter *tracking = stream_tracking(recorder->stream);
	struct counters *counters = recorder->counters;
	u64 start = now_ns(), lost = 0;
	bool ok;
	u32 n;

	if (!recorder->stream->saw_loss || start < recorder->next_check)
		return true;

	recorder->stream->saw_loss = false;
	recorder->next_check = start + CHECK_TIME;
	if (!counters_read(counters, counters->len - 1, counters->len, error))
		return false;
	for (n = 0; n < counter_places(tracking); n++)
		lost += tracking->totals[n].lost;
	if (lost == recorder->tracking_lost)
		return true;

	/* All tasks are walked, since the lost records may be those that told of a child. */
	recorder->tracking_lost = lost;
	recorder->stream->holds_rounds++;
	ok = tracker_walk(&recorder->stream->tracker, recorder->walk_flags | PERFNET_WALK_TIMED, 0,
			  error);
	recorder->stream->holds_rounds--;

	/* An overloaded target spends a twentieth of its time on this at the most. */
	recorder->next_check = now_ns() + MAX(20 * (now_ns() - start), 2 * CHECK_TIME);
	return ok;
}

static bool is_over(struct recorder *recorder)
{
	struct output *output = recorder->stream->tracker.output;
	u64 limit = recorder->options->max_size;

	if (workload_is_over(&recorder->workload))
		return true;
	if (!output)
		return printer_is_over(recorder->printer);
	if (limit && recorder->earlier_bytes + output->size >= limit) {
		message_info("--max-size is reached");
		return true;
	}
	return output->reader_quit || (output->is_pipe && reader_has_quit(output->fd));
}

static bool tend(struct recorder *recorder, GError **error)
{
	struct stream *stream = recorder->stream;

	show_progress(recorder);
	return rounds_tend(stream, error) && stream->sink.sync(&stream->sink, error) &&
	       workload_tend(&recorder->workload, error) && mend_tracking(recorder, error) &&
	       (!outputs_switch_due(recorder) || outputs_switch(recorder, error));
}

static bool run(struct recorder *recorder, GError **error)
{
	u64 delay = recorder->options->delay_ms * NS_PER_MS;
	u64 enable_at = delay ? recorder->workload.started + delay : 0;
	struct counters *counters = recorder->counters;

	message_info("recording %s (%s)%s", recorder->target->hostname,
		     link_channel(recorder->target->link)->peer,
		     recorder->workload.argv || recorder->workload.duration ||
		     recorder->options->serve ? "" : "; Ctrl-C ends it");

	while (!is_over(recorder)) {
		int patience = workload_patience_ms(&recorder->workload);

		if (enable_at && !ms_until(enable_at)) {
			enable_at = 0;
			if (!counters_enable(counters, 0, counters->len - 1, error))
				return false;
		}
		if (enable_at)
			patience = MIN(patience, ms_until(enable_at));
		if (!link_pump(recorder->target->link, patience, error) || !tend(recorder, error))
			return false;
	}
	return true;
}

static bool stop(struct recorder *recorder, int *status, GError **error)
{
	struct link *link = recorder->target->link;
	struct stream *stream = recorder->stream;

	/* One more signal gives up what is left to do, but never the first of all. */
	link_set_signal_limit(link, MAX(signals_count(), 1) + 1);
	stream->tally.ended = now_ns();
	if (!link_ask(link, PERFNET_STOP, NULL, 0, NULL, 0, error))
		return false;

	/* For good: no round need follow the last records. */
	stream->holds_rounds++;
	return (!recorder->options->overwrite || outputs_snapshot(recorder, error)) &&
	       stream_account(stream, true, error) && stream->sink.sync(&stream->sink, error) &&
	       workload_finish(&recorder->workload, status, error);
}

/* Whatever went wrong, what has been received is made into a whole file. */
static int finish(struct recorder *recorder, int status, GError *cut)
{
	struct stream *stream = recorder->stream;
	struct output *output = stream->tracker.output;
	g_autoptr(GError) unfetched = NULL;
	g_autoptr(GError) unfinished = NULL;
	g_autofree char *name = NULL;

	/* Samples that still flow would never let this end. */
	if (cut)
		link_fail(recorder->target->link, cut);
	stream->tally.ended = stream->tally.ended ?: now_ns();
	stream->tally.lost += stream->lost_unsettled;
	rounds_drain(stream, &unfetched);
	if (output)
		files_fetch(recorder->files, output->number, unfetched ? NULL : &unfetched);
	link_end(recorder->target->link, NULL);

	if (output) {
		name = outputs_final_name(recorder, true);
		stream->tracker.output = NULL;
		outputs_finish(recorder, output, &stream->tally, name, &unfinished);
	} else {
		printer_finish(recorder->printer, &unfinished);
		show_tally(recorder, "traced", &stream->tally, stream->bytes);
	}

	if (cut)
		message_warn("the recording is cut short: %s", cut->message);
	else if (unfetched)
		message_warn("the recording is whole, but symbols are missing: %s",
			     unfetched->message);
	if (unfinished)
		message_warn("%s", unfinished->message);
	return cut || unfetched || unfinished ? EXIT_FAILURE : status;
}

static void clear(struct recorder *recorder)
{
	link_set_sink(recorder->target->link, NULL);
	stream_free(recorder->stream);
	printer_free(recorder->printer);
	kernel_free(recorder->kernel);
	files_free(recorder->files);
	counters_free(recorder->counters);
	plan_free(recorder->plan);
	g_queue_clear_full(&recorder->finished, g_free);
	g_free(recorder->path);
}

int record(struct target *target, const struct options *options, GError **error)
{
	struct recorder recorder = { .options = options, .target = target };
	g_autoptr(GError) cut = NULL;
	int status = -1;

	if (recorder_open(&recorder, error)) {
		if (recorder_start(&recorder, &cut) && run(&recorder, &cut))
			stop(&recorder, &status, &cut);
		status = finish(&recorder, status, cut);
	}
	clear(&recorder);
	return status;
}
