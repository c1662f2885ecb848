// SPDX-License-Identifier: GPL-2.0
#include <linux/cpuhotplug.h>
#include <linux/ktime.h>
#include <linux/sched/clock.h>

#include "fetch/hold.h"
#include "fetch/modules.h"
#include "lib/timeout.h"
#include "record/command.h"
#include "record/probe.h"
#include "record/recording.h"
#include "record/walk.h"

static DEFINE_MUTEX(recordings_lock);	/* covers the list, and takes no other mutex */
static LIST_HEAD(recordings);
static DEFINE_PER_CPU(unsigned int, epochs);
static int hotplug_state;

void perfnet_recordings_wake(enum perfnet_news news)
{
	struct perfnet_recording *rec;

	mutex_lock(&recordings_lock);
	list_for_each_entry(rec, &recordings, node)
		perfnet_wake(rec->waker, news);
	mutex_unlock(&recordings_lock);
}

unsigned int perfnet_cpu_epoch(int cpu)
{
	return READ_ONCE(per_cpu(epochs, cpu));
}

/* Opening an event takes the hotplug lock, so that is left to the sessions. */
static int cpu_came_up(unsigned int cpu)
{
	WRITE_ONCE(per_cpu(epochs, cpu), per_cpu(epochs, cpu) + 1);
	perfnet_recordings_wake(PERFNET_NEWS_HOTPLUG);
	return 0;
}

int perfnet_recordings_init(void)
{
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "perfnet:online",
						  cpu_came_up, NULL);
	return min(hotplug_state, 0);
}

void perfnet_recordings_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}

static u64 perf_own_clock(void)
{
	return local_clock();
}

static int choose_clock(struct perfnet_recording *rec, struct perfnet_request *req)
{
	static u64 (*const clocks[])(void) = {
		[CLOCK_REALTIME] = ktime_get_real_ns,
		[CLOCK_MONOTONIC] = ktime_get_ns,
		[CLOCK_MONOTONIC_RAW] = ktime_get_raw_ns,
		[CLOCK_BOOTTIME] = ktime_get_boottime_ns,
		[CLOCK_TAI] = ktime_get_clocktai_ns,
	};
	u32 id = rec->stream.forward.clockid;

	if (!rec->stream.forward.use_clockid)
		rec->clock = perf_own_clock;
	else if (id < ARRAY_SIZE(clocks))
		rec->clock = clocks[id];
	return rec->clock ? 0 : perfnet_refuse(req, -EINVAL, "perf cannot use clock %u", id);
}

struct perfnet_recording *perfnet_recording_new(const struct perfnet_begin *begin,
						struct perfnet_waker *waker,
						struct perfnet_request *req)
{
	struct perfnet_recording *rec = kzalloc(sizeof(*rec), GFP_KERNEL);
	int err;

	if (!rec)
		return ERR_PTR(-ENOMEM);

	perfnet_stream_init(&rec->stream, begin, waker);
	err = choose_clock(rec, req);
	if (err) {
		kfree(rec);
		return ERR_PTR(err);
	}

	memcpy(rec->id, begin->id, sizeof(rec->id));
	rec->resume_ms = le32_to_cpu(begin->resume_ms);
	rec->waker = waker;
	mutex_init(&rec->lock);
	xa_init(&rec->events);
	xa_init_flags(&rec->holds, XA_FLAGS_ALLOC1);
	INIT_LIST_HEAD(&rec->probes);
	perfnet_modules_get();
	rec->began = ktime_get_ns();

	mutex_lock(&recordings_lock);
	list_add(&rec->node, &recordings);
	mutex_unlock(&recordings_lock);

	/* Only now, so that a CPU which comes up meanwhile is not missed. */
	perfnet_pace_init(rec, le32_to_cpu(begin->flags));
	return rec;
}

/* Events go before the rings, the follow set and the probes that they use. */
void perfnet_recording_free(struct perfnet_recording *rec)
{
	if (!rec)
		return;

	mutex_lock(&recordings_lock);
	list_del(&rec->node);
	mutex_unlock(&recordings_lock);

	perfnet_recording_stop(rec);
	perfnet_command_free(rec->command);
	perfnet_events_free(rec);
	perfnet_stream_free(&rec->stream);
	perfnet_follow_free(rec->follow);
	perfnet_probes_free(rec);
	perfnet_walk_forget(rec);
	perfnet_holds_free(rec);
	perfnet_modules_put();
	kfree(rec);
}

void perfnet_recording_stop(struct perfnet_recording *rec)
{
	if (rec->stopped)
		return;

	rec->stopped = true;
	rec->sampling = false;
	perfnet_events_disable(rec);
	perfnet_pace_exit(rec);
}

void perfnet_recording_tend(struct perfnet_recording *rec, bool ending)
{
	if (ending) {
		rec->ending = true;
		perfnet_recording_stop(rec);
	}
	if (perfnet_take_news(rec->waker, PERFNET_NEWS_HOTPLUG) && !rec->stopped) {
		perfnet_events_replug(rec);
		perfnet_pace_replug(rec);
	}
}

static int report_state(struct perfnet_recording *rec, struct perfnet_conn *conn)
{
	struct perfnet_state state = {
		.flags = cpu_to_le32((rec->ending ? PERFNET_STATE_ENDING : 0) |
				     (perfnet_follow_gone(rec->follow) ? PERFNET_STATE_GONE : 0)),
		.modules = cpu_to_le64(perfnet_modules_epoch()),
	};

	perfnet_command_state(rec->command, &state);
	if (!memcmp(&state, &rec->reported, sizeof(state)))
		return 0;

	rec->reported = state;
	return perfnet_conn_send(conn, PERFNET_STATE, &state, sizeof(state), false);
}

/* Returns 1 if the rings had something new. */
static int pass(struct perfnet_recording *rec, struct perfnet_conn *conn, bool always, bool more)
{
	u64 time = rec->clock();
	bool fresh;
	int err;

	perfnet_pace_passing(rec);
	fresh = perfnet_stream_look(&rec->stream);

	/* After the heads: the host hears of a module before it gets samples in it. */
	err = report_state(rec, conn);
	if (err || !(fresh || always || rec->rounds_owed))
		return err;

	/* A reader lets a record out at the second round after it, and a host may skip one. */
	if (fresh)
		rec->rounds_owed = rec->pace.no_delay ? 1 : 2;
	else if (rec->rounds_owed)
		rec->rounds_owed--;
	return perfnet_stream_send(&rec->stream, conn, time, more && fresh) ?: fresh;
}

static int send_pass(struct perfnet_recording *rec, struct perfnet_conn *conn, bool always)
{
	int fresh = pass(rec, conn, always, rec->pace.no_delay);
	int ret = fresh;

	if (fresh > 0 && rec->pace.no_delay)
		ret = pass(rec, conn, true, false);
	perfnet_pace_passed(rec, fresh > 0);
	return min(ret, 0);
}

int perfnet_recording_flush(struct perfnet_recording *rec, struct perfnet_conn *conn)
{
	return send_pass(rec, conn, true);
}

int perfnet_recording_send(struct perfnet_recording *rec, struct perfnet_conn *conn,
			   bool heartbeat, unsigned long *until)
{
	int err = perfnet_pace_due(rec) || heartbeat ? send_pass(rec, conn, heartbeat) :
						       report_state(rec, conn);

	*until = rec->pace.due;
	return err;
}

int perfnet_recording_resume(struct perfnet_recording *rec, struct perfnet_reader *positions)
{
	int err = perfnet_stream_ack(&rec->stream, positions);

	if (err < 0)
		return err;

	perfnet_stream_rewind(&rec->stream);
	memset(&rec->reported, 0, sizeof(rec->reported));
	rec->pace.due = jiffies;
	return 0;
}

int perfnet_recording_clock(struct perfnet_recording *rec, struct perfnet_request *req)
{
	u64 time, wall, before, after;
	int tries = PERFNET_CLOCK_TRIES;

	do {
		before = ktime_get_ns();
		time = rec->clock();
		wall = ktime_get_real_ns();
		after = ktime_get_ns();
	} while (after - before > PERFNET_CLOCK_GAP_NS && --tries);

	perfnet_put_le64(&req->out, time);
	perfnet_put_le64(&req->out, wall);
	perfnet_put_le64(&req->out, before + (after - before) / 2);
	return perfnet_request_parsed(req);
}

void perfnet_recording_show(struct perfnet_recording *rec, struct perfnet_buffer *out)
{
	/* Opening thousands of events holds the lock for long. */
	if (!mutex_trylock(&rec->lock)) {
		perfnet_printf(out, "events: opening\n");
		return;
	}
	perfnet_printf(out, "events: %u\n", rec->nr_events);
	perfnet_stream_show(&rec->stream, out);
	perfnet_printf(out, "lost: %llu\n", perfnet_events_lost(rec));
	mutex_unlock(&rec->lock);
}
