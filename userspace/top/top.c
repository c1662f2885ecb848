// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "data/output.h"
#include "pipeline/summary.h"
#include "top/screen.h"
#include "top/tally.h"
#include "top/top.h"
#include "util/message.h"

/* A sample is shown two passes after it was sent, and an idle target makes few by itself. */
#define PASS_TIME	(200 * NS_PER_MS)
#define FIRST_TABLE	NS_PER_S

#define PLAIN_ENTRIES	20

struct shown_event {
	const struct event *event;
	struct tally *tally;
	u64 samples;		/* since the last table */
};

struct top {
	struct consumer consumer;
	const struct options *options;
	struct live_source *live;
	struct backlog *backlog;
	struct screen *screen;	/* NULL for plain tables */
	GArray *events;
	u64 last_table, next_pass;
	int error;
};

static struct shown_event *event_at(const struct top *top, guint index)
{
	return &g_array_index(top->events, struct shown_event, index);
}

static struct shown_event *find_event(const struct top *top, const struct event *event)
{
	for (guint i = 0; i < top->events->len; i++) {
		if (event_at(top, i)->event == event)
			return event_at(top, i);
	}
	return NULL;
}

static void top_take(struct consumer *consumer, const struct ordered_record *record)
{
	struct top *top = (struct top *)consumer;

	if (record->header->type == PERF_RECORD_SAMPLE && find_event(top, record->event))
		backlog_add(top->backlog, record, true, NULL);
}

static void count_sample(void *top, const struct late_sample *sample)
{
	struct shown_event *shown = find_event(top, sample->event);

	shown->samples++;
	tally_add(shown->tally, sample);
}

static void top_sideband(struct consumer *consumer, const struct record_copy *copy)
{
	backlog_sideband(((struct top *)consumer)->backlog, copy);
}

static void top_end_round(struct consumer *consumer)
{
	backlog_end_round(((struct top *)consumer)->backlog);
}

static void print_table(struct top *top, const struct top_table *table)
{
	const struct table_view view = { top->options, top->options->children, "", 0 };
	g_autoptr(GArray) rows = table_select(table, &view);
	guint count = MIN(rows->len, top->options->entries ?: PLAIN_ENTRIES);
	g_autoptr(GPtrArray) lines = table_format(&view, (void *)rows->data, count);
	g_autoptr(GString) text = g_string_new(table->status);

	for (guint i = 0; i < lines->len; i++)
		g_string_append_printf(text, "\n%s", (char *)lines->pdata[i]);
	g_string_append(text, "\n\n");
	if (!top->error && !write_all(STDOUT_FILENO, text->str, text->len))
		top->error = errno;
}

static struct top_table *take_table(struct top *top, struct shown_event *shown, double seconds)
{
	const struct output_stats *stats = top->live->stats;
	struct top_table *table = tally_to_table(shown->tally);
	g_autofree char *name = escape(shown->event->name);

	table->status = g_strdup_printf("%s: %s, %.0f samples/s, %" PRIu64 " lost",
					top->live->target->hostname, name,
					(double)shown->samples / seconds,
					stats->lost + (stats->ended ? 0 : stats->lost_in_rings));
	shown->samples = 0;
	tally_fade(shown->tally, top->options->zero ? 0 : 0.5);
	return table;
}

static void show_tables(struct top *top)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
	u64 now = now_ns(), since = top->last_table ?: top->live->started;

	for (guint i = 0; i < top->events->len; i++)
		g_ptr_array_add(tables, take_table(top, event_at(top, i),
						   (double)MAX(now - since, 1) / NS_PER_S));
	top->last_table = now;

	for (guint i = 0; !top->screen && i < tables->len; i++)
		print_table(top, tables->pdata[i]);
	if (top->screen)
		screen_show(top->screen, g_steal_pointer(&tables));
}

static bool has_new_samples(const struct top *top)
{
	guint i = 0;

	while (i < top->events->len && !event_at(top, i)->samples)
		i++;
	return i < top->events->len;
}

/* While samples wait for their files, a table would only fade, and say that there are none. */
static bool table_is_due(const struct top *top)
{
	u64 refresh = (u64)(top->options->refresh * NS_PER_S);

	if (!has_new_samples(top) && consumer_is_busy(&top->consumer))
		return false;
	if (top->last_table)
		return now_ns() - top->last_table >= refresh;
	return now_ns() - top->live->started >=
	       (has_new_samples(top) ? MIN(refresh, FIRST_TABLE) : MAX(refresh, FIRST_TABLE));
}

static bool top_poll(struct consumer *consumer, GError **error)
{
	struct top *top = (struct top *)consumer;

	if (!backlog_poll(top->backlog, error))
		return false;
	if (table_is_due(top))
		show_tables(top);
	if (now_ns() < top->next_pass)
		return true;

	top->next_pass = now_ns() + PASS_TIME;
	return link_ask(top->live->target->link, PERFNET_FLUSH, NULL, 0, NULL, 0, error);
}

/* The marker event is open for the names of generated code, and is shown only if it is alone. */
static bool top_open(struct consumer *consumer, struct live_source *live,
		     GError **error G_GNUC_UNUSED)
{
	struct top *top = (struct top *)consumer;

	top->live = live;
	top->backlog = backlog_new(live, count_sample, top);
	for (u32 i = 0; i < live->counters->len; i++) {
		const struct counter *counter = &live->counters->all[i];
		struct shown_event shown = { counter->event, NULL, 0 };

		if (!counter->open || (i && counter->event->role != EVENT_USER))
			continue;
		shown.tally = tally_new(top->options);
		g_array_append_val(top->events, shown);
	}
	top->screen = top->options->stdio ? NULL : screen_open(top->options);
	return true;
}

static bool top_is_over(struct consumer *consumer)
{
	return ((struct top *)consumer)->error || reader_has_quit(STDOUT_FILENO);
}

static bool top_finish(struct consumer *consumer, GError **error)
{
	struct top *top = (struct top *)consumer;
	struct live_source *live = top->live;
	bool is_plain = !top->screen;

	screen_close(g_steal_pointer(&top->screen));
	backlog_finish(top->backlog);
	if (is_plain && (has_new_samples(top) || !top->last_table))
		show_tables(top);
	live_summarize(live, "watched", live->stats, live->bytes);
	backlog_summarize(top->backlog);
	return !top->error || top->error == EPIPE ||
	       fail(error, top->error, "cannot print the tables: %s", g_strerror(top->error));
}

static void top_free(struct consumer *consumer)
{
	struct top *top = (struct top *)consumer;

	screen_close(top->screen);
	for (guint i = 0; i < top->events->len; i++)
		tally_free(event_at(top, i)->tally);
	g_array_unref(top->events);
	backlog_free(top->backlog);
	g_free(top);
}

struct consumer *top_new(const struct options *options)
{
	static const struct consumer_ops ops = {
		.take = top_take,
		.sideband = top_sideband,
		.end_round = top_end_round,
		.open = top_open,
		.poll = top_poll,
		.is_over = top_is_over,
		.finish = top_finish,
		.free = top_free,
	};
	struct top *top = g_new0(struct top, 1);

	top->consumer = (struct consumer) { .ops = &ops, .wants = BACKLOG_WANTS };
	top->options = options;
	top->events = g_array_new(false, false, sizeof(struct shown_event));
	return &top->consumer;
}
