// SPDX-License-Identifier: GPL-2.0
/*
 * A wait has three moments:
 *
 *	sched_switch			sched_wakeup			a switch record
 *	with the stack	 -- asleep -->			-- for a CPU -->
 *
 * A thread that is preempted has only the second part. Each part becomes one sample when the wait
 * is over, with a made-up function at the top of its stack that says which part it is.
 *
 * Hotspot and samply pair the switches themselves, so those stay in the file. Under a threshold
 * they are held back until their wait has lasted that long.
 */
#include "events/generic.h"
#include "pipeline/blocked.h"
#include "pipeline/off_cpu.h"

/* No machine has code in the last megabyte. */
#define KIND_ADDRESS(kind)	(0xfffffffffff00000ULL + (u64)(kind) * KIND_SIZE)
#define KIND_SIZE		16

/* In prev_state. None of the known bits is set for a thread that can run. */
#define STATE_DISK		0x02
#define STATE_STOPPED		0x0c
#define STATE_DEAD		0x30
#define STATE_ANY		0xff

#define COMMON_PID_AT		4

#define LONGEST_CHAIN		(UINT16_MAX / sizeof(u64) - 16)

static const char *const kind_names[NR_WAIT_KINDS] = {
	"[sleeping]", "[disk-sleep]", "[stopped]", "[waiting-for-cpu]",
};

struct waiter {
	u32 tid, pid, cpu;
	u64 started;		/* tells it from an earlier thread with this id */
	bool is_off;
	bool is_ours;		/* the events follow it, so its return will be seen */
	bool is_guess;		/* no record has told of its leaving */
	bool is_known_asleep;
	bool is_long;		/* it has passed the threshold */
	bool needs_files;	/* nothing else in this output has its stack */
	enum wait_kind kind;
	u64 left, woken;	/* the second is 0 while it sleeps */
	u64 counted;		/* an earlier output has the wait up to this time */
	GByteArray *chain;
	GByteArray *held;	/* a pointer to its event before each record */
	GList link;		/* among the holders, if it holds any */
};

struct off_cpu {
	struct stage stage;
	struct live_source *live;
	const struct event *output;
	struct event blocked;
	u64 id;			/* of the output */
	u32 state_at, pid_at;	/* offsets in the raw data of the two tracepoints */
	bool sees_all;		/* every switch away has a sample, unless that is lost */
	bool lacks_children;	/* they are known, and have no events */
	u64 threshold;
	u64 began, ended;
	GHashTable *waiters;
	guint sweep_at;
	GHashTable *inner_ids;	/* by outer id; empty outside a pid namespace */
	GQueue holders;		/* in the order that they left */
	GByteArray *out;
};

static void waiter_free(void *data)
{
	struct waiter *waiter = data;

	g_byte_array_unref(waiter->chain);
	g_byte_array_unref(waiter->held);
	g_free(waiter);
}

static void release_held(struct off_cpu *off, struct waiter *waiter, bool emits)
{
	const struct perf_event_header *header;

	if (waiter->held->len)
		g_queue_unlink(&off->holders, &waiter->link);
	for (guint at = 0; at < waiter->held->len; at += sizeof(u64) + header->size) {
		header = (const void *)(waiter->held->data + at + sizeof(u64));
		if (emits)
			stage_emit(&off->stage, GSIZE_TO_POINTER(load_u64(waiter->held->data + at)),
				   header);
		else
			off->live->stats->samples -= header->type == PERF_RECORD_SAMPLE;
	}
	g_byte_array_set_size(waiter->held, 0);
}

static u64 off_cpu_advance(struct stage *stage, u64 time)
{
	struct off_cpu *off = (struct off_cpu *)stage;
	struct waiter *waiter;

	while ((waiter = g_queue_peek_head(&off->holders)) &&
	       waiter->left + off->threshold <= time) {
		waiter->is_long = true;
		release_held(off, waiter, true);
	}
	return waiter ? waiter->left : UINT64_MAX;
}

static void pass_or_hold(struct off_cpu *off, struct waiter *waiter,
			 const struct ordered_record *record)
{
	if (waiter->is_long) {
		stage_emit(&off->stage, record->event, record->header);
		return;
	}
	if (!waiter->held->len)
		g_queue_push_tail_link(&off->holders, &waiter->link);
	append_u64(waiter->held, GPOINTER_TO_SIZE(record->event));
	append(waiter->held, record->header, record->header->size);
}

static const struct thread_start *start_of(const struct off_cpu *off, u32 tid)
{
	return tid ? tasks_thread_start(off->stage.consumer->tasks, tid) : NULL;
}

static bool is_alive(const struct off_cpu *off, const struct waiter *waiter)
{
	const struct thread_start *start = start_of(off, waiter->tid);

	return start && start->time == waiter->started;
}

static gboolean has_ended(void *waiter, void *value G_GNUC_UNUSED, void *off)
{
	if (is_alive(off, waiter))
		return false;
	release_held(off, waiter, false);
	return true;
}

/* NULL for the idle task and for a thread past its EXIT. A new one has waited since its birth. */
static struct waiter *waiter_of(struct off_cpu *off, u32 tid)
{
	struct waiter *waiter = g_hash_table_lookup(off->waiters, &tid);
	const struct thread_start *start = start_of(off, tid);

	if (!start)
		return NULL;
	if (waiter && waiter->started == start->time)
		return waiter;

	if (waiter || g_hash_table_size(off->waiters) >= off->sweep_at) {
		g_hash_table_foreach_remove(off->waiters, has_ended, off);
		off->sweep_at = 2 * g_hash_table_size(off->waiters) + 1024;
	}
	waiter = g_new(struct waiter, 1);
	*waiter = (struct waiter) {
		.tid = tid, .started = start->time, .is_off = off->sees_all, .is_guess = true,
		.left = start->time, .woken = start->is_birth ? start->time : 0,
		.chain = g_byte_array_sized_new(sizeof(u64)), .held = g_byte_array_new(),
		.link.data = waiter,
	};
	g_hash_table_add(off->waiters, waiter);
	return waiter;
}

static void touch_files(struct off_cpu *off, const struct waiter *waiter,
			const struct sample *sample)
{
	const u64 *chain = (const u64 *)waiter->chain->data;
	u32 len = waiter->chain->len / sizeof(u64), first = 0;

	while (first < len && chain[first++] != PERF_CONTEXT_USER)
		;
	tracker_touch_callers(off->live->tracker, sample, chain + first, len - first);
}

static void emit_part(struct off_cpu *off, const struct waiter *waiter, enum wait_kind kind,
		      u64 length, u64 time)
{
	const u64 top[] = { PERF_CONTEXT_KERNEL, KIND_ADDRESS(kind) };
	const struct sample sample = {
		.ip = KIND_ADDRESS(kind), .time = time, .period = length, .pid = waiter->pid,
		.tid = waiter->tid, .cpu = waiter->cpu,
		.chain_len = G_N_ELEMENTS(top) + waiter->chain->len / sizeof(u64),
	};
	struct output_stats *stats = off->live->stats;
	u8 *chain;

	if (!length)
		return;
	if (waiter->needs_files)
		touch_files(off, waiter, &sample);

	chain = sample_append(g_byte_array_set_size(off->out, 0), off->output->attr.sample_type,
			      off->id, &sample);
	chain = mempcpy(chain, top, sizeof(top));
	memcpy(chain, waiter->chain->data, waiter->chain->len);
	stage_emit(&off->stage, off->output, (void *)off->out->data);

	stats->samples++;
	stats->waits.time[kind] += length;
	contents_add_sample(&stats->contents, time);
}

/* Counts the wait up to @time. */
static void count_wait(struct off_cpu *off, struct waiter *waiter, u64 time, bool is_over)
{
	u64 start = MAX(waiter->left, off->began), from = MAX(start, waiter->counted);
	u64 woken = waiter->woken ?: is_over && !waiter->is_known_asleep ? from : time;

	if (time <= from)
		return;

	waiter->is_long |= time - start >= off->threshold;
	if (!waiter->is_long) {
		off->live->stats->waits.dropped += is_over;
		return;
	}
	woken = CLAMP(woken, from, time);
	emit_part(off, waiter, waiter->kind, woken - from, time);
	emit_part(off, waiter, WAIT_FOR_CPU, time - woken, time);
	off->live->stats->waits.kept++;
	waiter->counted = time;
	waiter->needs_files = true;
}

static void end_wait(struct off_cpu *off, struct waiter *waiter)
{
	release_held(off, waiter, waiter->is_long);
	waiter->is_off = false;
}

static void begin_wait(struct off_cpu *off, struct waiter *waiter, const struct sample *sample,
		       bool can_run)
{
	off->live->stats->waits.unpaired += waiter->is_off && !waiter->is_guess;
	end_wait(off, waiter);

	*waiter = (struct waiter) {
		waiter->tid, sample->pid, sample->cpu, waiter->started, .is_off = true,
		.is_ours = true, .is_known_asleep = !can_run, .is_long = !off->threshold,
		.left = sample->time, .woken = can_run ? sample->time : 0,
		.counted = waiter->counted, .chain = g_byte_array_set_size(waiter->chain, 0),
		.held = waiter->held, .link = waiter->link,
	};
}

static void keep_chain(struct waiter *waiter, const struct sample *sample)
{
	bool has_context = sample->chain_len && load_u64(sample->chain) == PERF_CONTEXT_KERNEL;

	append(waiter->chain, sample->chain + has_context * sizeof(u64),
	       MIN(sample->chain_len - has_context, LONGEST_CHAIN) * sizeof(u64));
}

static u32 raw_field(const struct sample *sample, u32 offset)
{
	return offset + sizeof(u32) <= sample->raw_size ? load_u32(sample->raw + offset) : 0;
}

/* In a pid namespace, the mini recorder's samples have other ids than a tracepoint's fields. */
static void note_namespace(struct off_cpu *off, const struct sample *sample)
{
	u32 outer = raw_field(sample, COMMON_PID_AT);

	if (outer != sample->tid && sample->tid != UINT32_MAX)
		g_hash_table_insert(off->inner_ids, GUINT_TO_POINTER(outer),
				    GUINT_TO_POINTER(sample->tid));
}

static void take_leaving(struct off_cpu *off, const struct ordered_record *record)
{
	struct waiter *waiter = waiter_of(off, record->sample.tid);
	u32 state = raw_field(&record->sample, off->state_at);

	note_namespace(off, &record->sample);
	if (!waiter) {
		stage_emit(&off->stage, record->event, record->header);
		return;
	}
	begin_wait(off, waiter, &record->sample, !(state & STATE_ANY));
	waiter->kind = state & STATE_DISK ? WAIT_ON_DISK :
		       state & STATE_STOPPED ? WAIT_STOPPED : WAIT_SLEEPING;
	/* A walk may have listed it anew after its EXIT. */
	waiter->is_ours = !(state & STATE_DEAD);
	keep_chain(waiter, &record->sample);
	pass_or_hold(off, waiter, record);
}

static void take_wakeup(struct off_cpu *off, const struct sample *sample)
{
	u32 tid = raw_field(sample, off->pid_at);
	struct waiter *waiter;

	note_namespace(off, sample);
	if (g_hash_table_size(off->inner_ids))
		tid = GPOINTER_TO_UINT(g_hash_table_lookup(off->inner_ids, GUINT_TO_POINTER(tid)));

	waiter = waiter_of(off, tid);
	if (waiter && waiter->is_off && !waiter->woken)
		waiter->woken = sample->time;
}

/* The record of a leaving follows its sample. It begins the wait only if that one is missing. */
static void take_switch(struct off_cpu *off, const struct ordered_record *record)
{
	struct waiter *waiter = waiter_of(off, record->sample.tid);
	bool keeps_all = off->live->options->switch_events;
	u16 misc = record->header->misc;

	if (keeps_all)
		stage_emit(&off->stage, record->event, record->header);
	if (!waiter)
		return;

	if (misc & PERF_RECORD_MISC_SWITCH_OUT && off->sees_all &&
	    (!waiter->is_off || waiter->is_guess))
		begin_wait(off, waiter, &record->sample,
			   misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	if (!waiter->is_off)
		return;

	if (!(misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		waiter->pid = record->sample.pid;
		count_wait(off, waiter, record->sample.time, true);
		end_wait(off, waiter);
	}
	if (!keeps_all && (waiter->is_off || waiter->is_long))
		pass_or_hold(off, waiter, record);
}

/* The stack holds only if the thread has stayed off the CPU since before it was read. */
static void take_blocked(struct off_cpu *off, const struct sample *sample)
{
	struct waiter *waiter = waiter_of(off, sample->tid);

	if (!waiter || !waiter->is_off || waiter->chain->len ||
	    (off->lacks_children && start_of(off, sample->tid)->is_birth))
		return;

	waiter->pid = sample->pid;
	waiter->is_ours = true;
	waiter->needs_files = true;
	waiter->is_known_asleep |= sample->period != STATE_UNKNOWN;
	waiter->kind = sample->period == 'D' ? WAIT_ON_DISK :
		       g_ascii_tolower((char)sample->period) == 't' ? WAIT_STOPPED : WAIT_SLEEPING;
	keep_chain(waiter, sample);
}

/* A thread that has been running since before the start has no switch to show that. */
static void note_running(struct off_cpu *off, u32 tid)
{
	struct waiter *waiter = waiter_of(off, tid);

	if (waiter && waiter->is_guess && !waiter->woken)
		waiter->is_off = false;
}

static void off_cpu_take(struct stage *stage, const struct ordered_record *record)
{
	struct off_cpu *off = (struct off_cpu *)stage;
	const struct event *event = record->event;
	u32 type = record->header->type;

	off_cpu_advance(stage, record->sample.time);
	if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
		take_switch(off, record);
	} else if (type != PERF_RECORD_SAMPLE) {
		stage_emit(stage, event, record->header);
	} else if (event == &off->blocked) {
		take_blocked(off, &record->sample);
	} else if (event->wait_role == WAIT_SWITCH) {
		take_leaving(off, record);
	} else if (event->wait_role == WAIT_WAKEUP) {
		take_wakeup(off, &record->sample);
	} else {
		note_running(off, record->sample.tid);
		stage_emit(stage, event, record->header);
	}
}

/* Each output has the waits that are open at its end, up to then. */
static void off_cpu_drain(struct stage *stage)
{
	struct off_cpu *off = (struct off_cpu *)stage;
	u64 time = MAX(off->ended ?: off->live->pass_time, off->live->decoder.newest);
	struct waiter *waiter;
	GHashTableIter iter;

	off_cpu_advance(stage, time);
	g_hash_table_iter_init(&iter, off->waiters);
	while (g_hash_table_iter_next(&iter, (void **)&waiter, NULL)) {
		release_held(off, waiter, false);
		if (waiter->is_off && waiter->is_ours && is_alive(off, waiter))
			count_wait(off, waiter, time, false);
		waiter->needs_files = true;
	}
}

/* This is the event that perf 6.1's own --off-cpu writes. */
static void turn_into_output(struct off_cpu *off, struct event *event)
{
	const struct counters *counters = off->live->counters;
	guint index = 0;

	g_ptr_array_find(counters->plan->events, event, &index);
	off->id = g_array_index(counters->all[index].ids, u64, 0);
	off->output = event;
	off->pid_at = event_field_offset(event, "pid");

	event->attr.type = PERF_TYPE_SOFTWARE;
	event->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	event->attr.sample_type &= ~(u64)PERF_SAMPLE_RAW;
	event->attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	g_free(event->name);
	event->name = g_strdup(OFF_CPU_NAME);
	g_clear_pointer(&event->system, g_free);
	g_clear_pointer(&event->format, g_free);

	for (int kind = 0; kind < NR_WAIT_KINDS; kind++)
		ksymbols_add_own(&off->live->kernel->ksymbols, KIND_ADDRESS(kind), KIND_SIZE,
				 kind_names[kind]);
}

static bool off_cpu_claim(struct stage *stage, struct event *event)
{
	struct off_cpu *off = (struct off_cpu *)stage;

	/* samply looks for switch records only if the first event says that it has them. */
	if (event == off->live->counters->all->event)
		event->attr.context_switch = 1;

	if (event->wait_role == WAIT_SWITCH) {
		off->state_at = event_field_offset(event, "prev_state");
		blocked_event_init(&off->blocked, event);
		consumer_claim(stage->consumer, &off->blocked);
	} else if (event->wait_role == WAIT_WAKEUP) {
		turn_into_output(off, event);
	}
	return true;
}

/* An older target cannot say who is running, so then samples of the CPU's time must show it. */
static bool can_list_blocked(const struct off_cpu *off)
{
	const struct live_source *live = off->live;
	const struct perf_event_attr *first = &live->counters->all->event->attr;

	return off->sees_all &&
	       (live->counters->plan->scope != SCOPE_COMMAND || live->options->delay.is_set) &&
	       (live->target->caps & PERFNET_CAP_BLOCKED || generic_is_clock(first) ||
		first->type == PERF_TYPE_HARDWARE);
}

bool off_cpu_begin(struct stage *stage, GError **error)
{
	struct off_cpu *off = (struct off_cpu *)stage;
	bool ok;

	if (!off)
		return true;

	off->lacks_children = off->live->options->no_inherit &&
			      off->live->counters->plan->scope != SCOPE_SYSTEM;
	live_hold_rounds(off->live);
	ok = target_time(off->live->target, &off->began, error) &&
	     (!can_list_blocked(off) ||
	      blocked_queue_all(off->live, &off->blocked, off->began, error));
	live_release_rounds(off->live);
	return ok;
}

bool off_cpu_end(struct stage *stage, GError **error)
{
	struct off_cpu *off = (struct off_cpu *)stage;

	return !off || target_time(off->live->target, &off->ended, error);
}

static void off_cpu_free(struct stage *stage)
{
	struct off_cpu *off = (struct off_cpu *)stage;

	g_hash_table_unref(off->waiters);
	g_hash_table_unref(off->inner_ids);
	g_byte_array_unref(off->out);
	g_free(off);
}

struct stage *off_cpu_new(struct live_source *live)
{
	static const struct stage_ops ops = {
		.claim = off_cpu_claim,
		.take = off_cpu_take,
		.advance = off_cpu_advance,
		.drain = off_cpu_drain,
		.free = off_cpu_free,
	};
	struct off_cpu *off = g_new0(struct off_cpu, 1);

	off->stage.ops = &ops;
	off->live = live;
	off->sees_all = !live->options->cpus->len && !live->options->cgroups &&
			!options_select_tasks(live->options);
	off->threshold = live->options->off_cpu_thresh;
	off->began = UINT64_MAX;
	off->waiters = g_hash_table_new_full(g_int_hash, g_int_equal, waiter_free, NULL);
	off->inner_ids = g_hash_table_new(NULL, NULL);
	off->out = g_byte_array_new();
	return &off->stage;
}
