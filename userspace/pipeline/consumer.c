// SPDX-License-Identifier: GPL-2.0
#include "pipeline/consumer.h"

void consumer_add_stage(struct consumer *consumer, struct stage *stage)
{
	struct stage **last = &consumer->stages;

	while (*last)
		last = &(*last)->next;
	*last = stage;
	stage->consumer = consumer;
	stage->claimed = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	consumer->wants |= stage->ops->wants;
}

void consumer_free(struct consumer *consumer)
{
	struct stage *stage;

	while ((stage = consumer->stages)) {
		consumer->stages = stage->next;
		g_hash_table_unref(stage->claimed);
		stage->ops->free(stage);
	}
	consumer->ops->free(consumer);
}

bool consumer_claim(struct consumer *consumer, struct event *event)
{
	bool ordered = consumer->wants & WANT_ORDER;
	struct stage *stage;

	for (stage = consumer->stages; stage; stage = stage->next) {
		const struct perf_event_attr before = event->attr;

		if (!stage->ops->claim(stage, event))
			continue;
		g_hash_table_insert(stage->claimed, event, g_memdup2(&before, sizeof(before)));
		ordered = true;
	}
	return ordered;
}

static void consumer_route(struct consumer *consumer, struct stage *stage,
			   const struct event *event, const struct perf_event_header *header,
			   bool may_wait)
{
	struct ordered_record record = { event, NULL, header, {}, consumer->tasks, may_wait };
	const struct perf_event_attr *attr = NULL;

	while (stage && !(attr = g_hash_table_lookup(stage->claimed, event)))
		stage = stage->next;

	/* The decoder has checked the target's records, so only a stage's can be malformed. */
	record.attr = attr ?: &event->attr;
	if (!record_parse(record.attr, header, &record.sample))
		g_error("a stage has made a malformed sample of %s", event->name);

	if (stage)
		stage->ops->take(stage, &record);
	else if (consumer->wants & WANT_ORDER)
		consumer->ops->take(consumer, &record);
	else
		consumer->ops->write(consumer, header, header->size);
}

bool consumer_deliver(struct consumer *consumer, const struct event *event,
		      const struct perf_event_header *header, bool may_wait)
{
	consumer->awaited = NULL;
	consumer->awaits_poll = false;
	consumer_route(consumer, consumer->stages, event, header, may_wait);
	return !consumer->awaited && !consumer->awaits_poll;
}

u64 consumer_advance_stages(struct consumer *consumer, u64 time)
{
	u64 oldest = UINT64_MAX;

	for (struct stage *stage = consumer->stages; stage; stage = stage->next) {
		u64 held = stage->ops->advance ? stage->ops->advance(stage, time) : UINT64_MAX;

		oldest = MIN(oldest, held);
	}
	return oldest;
}

void consumer_drain_stages(struct consumer *consumer)
{
	struct stage *stage;

	for (stage = consumer->stages; stage; stage = stage->next) {
		if (stage->ops->drain)
			stage->ops->drain(stage);
	}
}

bool consumer_poll_stages(struct consumer *consumer, bool is_recording, GError **error)
{
	bool ok = true;

	for (struct stage *stage = consumer->stages; ok && stage; stage = stage->next)
		ok = !stage->ops->poll || stage->ops->poll(stage, is_recording, error);
	return ok;
}

bool consumer_is_busy(const struct consumer *consumer)
{
	const struct stage *stage = consumer->stages;

	while (stage && !stage->is_busy)
		stage = stage->next;
	return stage;
}

void stage_emit(struct stage *stage, const struct event *event,
		const struct perf_event_header *header)
{
	consumer_route(stage->consumer, stage->next, event, header, false);
}

bool stage_await_file(struct stage *stage, const struct ordered_record *record, struct file *file)
{
	struct files *files = record->tasks->files;

	files_touch(files, file, 0);
	if (record->may_wait && files->fetching && g_ptr_array_find(files->touched, file, NULL))
		stage->consumer->awaited = file;
	return stage->consumer->awaited;
}

void stage_await_poll(struct stage *stage)
{
	stage->is_busy = true;
	stage->consumer->awaits_poll = true;
}
