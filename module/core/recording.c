// SPDX-License-Identifier: GPL-2.0
#include "core/account.h"
#include "core/event_set.h"
#include "core/hotplug.h"
#include "core/recording.h"
#include "core/ring_loss.h"

struct perfnet_recording *perfnet_recording_new(const struct perfnet_begin *begin,
						struct perfnet_waker *waker,
						struct perfnet_request *req)
{
	struct perfnet_recording *rec = perfnet_zalloc(sizeof(*rec));
	u32 flags = le32_to_cpu(begin->flags);
	int err;

	if (!rec || perfnet_account_charge(PERFNET_COST_BUFFERS, PERFNET_RECORDING_BYTES, req)) {
		perfnet_free(rec);
		return ERR_PTR(-ENOMEM);
	}

	memcpy(rec->id, begin->id, sizeof(rec->id));
	rec->resume_ms = le32_to_cpu(begin->resume_ms);
	rec->began = perfnet_os_clock_ns(CLOCK_MONOTONIC);
	rec->began_realtime = perfnet_os_clock_ns(CLOCK_REALTIME);
	rec->use_clockid = flags & PERFNET_BEGIN_CLOCKID;
	rec->clockid = rec->use_clockid ? le32_to_cpu(begin->clockid) : 0;
	rec->waker = waker;
	mutex_init(&rec->lock);

	rec->stream.config = (struct perfnet_ring_config) {
		.use_clockid = rec->use_clockid,
		.clockid = rec->clockid,
		.waker = waker,
	};
	rec->stream.tallies = flags & PERFNET_BEGIN_RING_LOSS;
	rec->stream.pages[0] = le32_to_cpu(begin->ring_pages);
	rec->stream.pages[PERFNET_RING_BACKWARD] = le32_to_cpu(begin->backward_pages);
	perfnet_pace_init(&rec->pace, flags, waker);

	err = perfnet_os_recording_init(rec);
	if (err) {
		perfnet_account_refund(PERFNET_COST_BUFFERS, PERFNET_RECORDING_BYTES);
		perfnet_free(rec);
		return ERR_PTR(err);
	}

	/* The system now reports hotplug, so a CPU that comes up from here on is not missed. */
	perfnet_mmap_watch_open(&rec->pace.mmap_watch, rec);
	return rec;
}

void perfnet_recording_free(struct perfnet_recording *rec)
{
	if (!rec)
		return;

	perfnet_account_expect_refunds(true);

	/* The hooks use what the system keeps, and the events use the rings and the probes. */
	perfnet_recording_stop(rec);
	perfnet_events_unhook(rec);
	perfnet_os_recording_exit(rec);
	perfnet_events_free(rec);
	perfnet_stream_free(&rec->stream);
	perfnet_probes_free(&rec->probes, rec->waker);
	perfnet_holds_free(&rec->holds);
	perfnet_pinned_clear(&rec->pinned);
	perfnet_account_refund(PERFNET_COST_BUFFERS, PERFNET_RECORDING_BYTES);
	perfnet_account_expect_refunds(false);
	perfnet_free(rec);
}

void perfnet_recording_stop(struct perfnet_recording *rec)
{
	if (rec->stopped)
		return;

	rec->stopped = true;
	rec->sampling = false;
	perfnet_events_disable(rec);
	perfnet_mmap_watch_close(&rec->pace.mmap_watch);
}

void perfnet_recording_poll(struct perfnet_recording *rec, bool ending)
{
	bool hotplug = perfnet_os_take_wakeup(rec->waker, PERFNET_WAKEUP_HOTPLUG);

	if (ending) {
		rec->ending = true;
		perfnet_recording_stop(rec);
	}

	rec->hotplug_pending |= perfnet_os_recording_poll(rec, hotplug);
	if (rec->hotplug_pending && !rec->stopped && !rec->opening) {
		rec->hotplug_pending = false;
		perfnet_hotplug_reopen(rec);
		perfnet_mmap_watch_open(&rec->pace.mmap_watch, rec);
	}
	perfnet_pinned_poll(rec);
}

static int perfnet_recording_send_state(struct perfnet_recording *rec, struct perfnet_conn *conn)
{
	struct perfnet_state state = {
		.flags = cpu_to_le32((rec->ending ? PERFNET_STATE_ENDING : 0) |
				     (rec->pinned.has_news ? PERFNET_STATE_URGENT : 0) |
				     (rec->has_gaps ? PERFNET_STATE_GAPS : 0)),
	};

	perfnet_os_recording_state(rec, &state);
	if (!memcmp(&state, &rec->reported, sizeof(state)))
		return 0;

	rec->reported = state;
	return perfnet_conn_send(conn, PERFNET_STATE, &state, sizeof(state), false);
}

/* One pass over the rings, which ends with a ROUND. Returns 1 if they had something new. */
static int perfnet_recording_pass(struct perfnet_recording *rec, struct perfnet_conn *conn,
				  bool always, bool more)
{
	u64 time = perfnet_os_recording_time(rec, true);
	bool fresh;
	int err;

	perfnet_mmap_watch_pause(&rec->pace.mmap_watch, false);
	fresh = perfnet_stream_take_heads(&rec->stream);

	/* The state is read after the heads, so the host hears of a module before its samples. */
	err = perfnet_recording_send_state(rec, conn);
	if (err || !(fresh || always || rec->rounds_owed))
		return err;

	/* A reader lets a record out at the second round after it, and a host may skip one. */
	if (fresh)
		rec->rounds_owed = rec->pace.no_delay ? 1 : 2;
	else if (rec->rounds_owed)
		rec->rounds_owed--;
	return perfnet_stream_send(&rec->stream, conn, time, more && fresh) ?: fresh;
}

/* While the pace polls the rings, the events need not wake the sender for each sample. */
static void perfnet_recording_sync_wakeups(struct perfnet_recording *rec)
{
	if (rec->wakeups_off != rec->pace.polling && perfnet_os.set_wakeup_events)
		perfnet_events_set_wakeups(rec, !rec->pace.polling);
	rec->wakeups_off = rec->pace.polling;
}

/* In no-delay mode a second pass follows at once, since its ROUND lets the records out. */
static int perfnet_recording_send_rings(struct perfnet_recording *rec, struct perfnet_conn *conn,
					bool always)
{
	int fresh, ret;
	bool busy;

	/* Polling begins just before a pass, and ends just after one. */
	perfnet_recording_sync_wakeups(rec);
	fresh = perfnet_recording_pass(rec, conn, always, rec->pace.no_delay);
	busy = rec->stream.busy;
	ret = fresh;
	if (fresh > 0 && rec->pace.no_delay)
		ret = perfnet_recording_pass(rec, conn, true, false);
	perfnet_pace_passed(&rec->pace, fresh > 0, busy);
	perfnet_recording_sync_wakeups(rec);
	return min(ret, 0);
}

int perfnet_recording_flush(struct perfnet_recording *rec, struct perfnet_conn *conn)
{
	return perfnet_recording_send_rings(rec, conn, true);
}

int perfnet_recording_send(struct perfnet_recording *rec, struct perfnet_conn *conn,
			   bool heartbeat, u64 *until)
{
	bool due = perfnet_pace_due(&rec->pace, &rec->stream);
	int err;

	if (due || heartbeat)
		err = perfnet_recording_send_rings(rec, conn, heartbeat);
	else
		err = perfnet_recording_send_state(rec, conn);

	*until = rec->pace.due;
	if (perfnet_stream_tally(&rec->stream))
		*until = min(*until, perfnet_os_now_ms() + PERFNET_TICK_MS);
	return err;
}

int perfnet_recording_resume(struct perfnet_recording *rec, struct perfnet_reader *positions)
{
	int err = perfnet_stream_ack(&rec->stream, positions);

	if (err < 0)
		return err;

	perfnet_stream_rewind(&rec->stream);
	memset(&rec->reported, 0, sizeof(rec->reported));
	rec->pace.due = 0;
	return 0;
}

void perfnet_recording_show(struct perfnet_recording *rec, struct perfnet_buffer *out)
{
	/* Opening thousands of events holds the lock for long. */
	if (!mutex_trylock(&rec->lock)) {
		perfnet_printf(out, "events: opening\n");
		return;
	}
	perfnet_printf(out, "events: %u\n", rec->events.len);
	perfnet_stream_show(&rec->stream, out);
	perfnet_printf(out, "lost: %llu%s\n", (__u64)perfnet_events_lost(rec),
		       rec->stream.tallies ? ", and what only the host can count" : "");
	mutex_unlock(&rec->lock);
}
