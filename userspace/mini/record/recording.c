// SPDX-License-Identifier: GPL-2.0
#include "mini/log.h"
#include "mini/record/recording.h"

enum { UEVENTS, RINGS, EXECS };

static void learn_cpus(struct recording *rec)
{
	rec->nr_cpus = cpus_read(&rec->possible, "possible");
	cpus_read(&rec->present, "present");
	cpus_read(&rec->online, "online");
}

int recording_new(const struct perfnet_begin *begin, struct perfnet_request *req,
		  struct recording **rec)
{
	struct recording *new = calloc(1, sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;

	err = timebase_init(&new->timebase, begin, req) ?: stream_init(&new->stream, begin);
	if (err) {
		free(new);
		return err;
	}

	if (begin->ring_pages)
		timebase_sync(&new->timebase);

	/* Before looking at either, so that no change is missed. */
	new->uevents = uevents_open();
	if (new->uevents < 0)
		log_error("without uevents, CPUs and modules that come later are left out");
	learn_cpus(new);
	modules_init(&new->modules, &new->timebase);

	memcpy(new->id, begin->id, sizeof(new->id));
	new->resume_ms = le32toh(begin->resume_ms);
	pace_init(&new->pace, le32toh(begin->flags));
	pace_set_cpus(&new->pace, &new->online);
	walk_init(&new->walk);
	*rec = new;
	return 0;
}

/* A probe can go only once its events have. */
void recording_free(struct recording *rec)
{
	if (!rec)
		return;

	recording_stop(rec);
	while (rec->nr_events)
		event_free(rec->events[--rec->nr_events]);
	stream_free(&rec->stream);
	probes_free(&rec->probes);
	holds_free(&rec->holds);
	walk_free(&rec->walk);
	modules_free(&rec->modules);
	follow_free(&rec->follow);
	drop_fd(&rec->uevents);
	free(rec);
}

void recording_stop(struct recording *rec)
{
	if (!rec->stopped) {
		events_disable(rec);
		pace_free(&rec->pace);
	}
	rec->stopped = true;
	rec->sampling = false;
}

void recording_prepare(const struct recording *rec, bool can_send,
		       struct pollfd fds[RECORDING_FDS])
{
	int rings = can_send && !rec->pace.polling ? rec->stream.wakeups : -1;
	int execs = can_send && !rec->pace.exec_seen ? rec->pace.execs : -1;

	fds[UEVENTS] = (struct pollfd) { rec->uevents, POLLIN, 0 };
	fds[RINGS] = (struct pollfd) { rings, POLLIN, 0 };
	fds[EXECS] = (struct pollfd) { execs, POLLIN, 0 };
}

static void take_changes(struct recording *rec, bool has_uevents)
{
	struct changes changes = {};

	if (has_uevents)
		uevents_read(rec->uevents, &changes);
	sleeps_look(&rec->sleeps, &changes);
	if (changes.modules)
		modules_scan(&rec->modules);
	if (!changes.cpus || rec->stopped)
		return;

	learn_cpus(rec);
	for (u32 cpu = 0; cpu < rec->nr_cpus; cpu++) {
		if (cpus_has(&changes.came_up, cpu))
			events_replug(rec, cpu);
	}
	pace_set_cpus(&rec->pace, &rec->online);
}

void recording_tend(struct recording *rec, const struct pollfd fds[RECORDING_FDS], bool ending)
{
	if (fds[RINGS].revents)
		pace_woken(&rec->pace, rec->stream.wakeups);
	if (fds[EXECS].revents)
		pace_exec_seen(&rec->pace);
	take_changes(rec, fds[UEVENTS].revents);
	if (ending) {
		rec->ending = true;
		recording_stop(rec);
	}
}

static int report_state(struct recording *rec, struct conn *conn)
{
	const struct perfnet_state now = {
		.flags = htole32((rec->ending ? PERFNET_STATE_ENDING : 0) |
				 (follow_gone(&rec->follow) ? PERFNET_STATE_GONE : 0)),
		.modules = htole64(rec->modules.epoch),
	};

	if (now.flags == rec->reported.flags && now.modules == rec->reported.modules)
		return 0;
	rec->reported = now;
	return conn_send(conn, PERFNET_STATE, &now, sizeof(now), false);
}

/* Returns what stream_look() did, or an error. */
static int pass(struct recording *rec, struct conn *conn, bool always, bool more)
{
	u64 time = timebase_now(&rec->timebase);
	int share = stream_look(&rec->stream);
	int err = report_state(rec, conn);

	modules_note_pass(&rec->modules, time);

	/* A reader holds a record back for two rounds, and a host may skip one. */
	if (share)
		rec->rounds_owed = rec->pace.no_delay ? 1 : 2;
	else if (rec->rounds_owed)
		rec->rounds_owed--;
	else if (!always)
		return err;
	return err ?: stream_send(&rec->stream, conn, time, more && share) ?: share;
}

static int make_passes(struct recording *rec, struct conn *conn, bool always)
{
	int first, second = 0;

	pace_passing(&rec->pace);
	first = pass(rec, conn, always, rec->pace.no_delay);
	if (first > 0 && rec->pace.no_delay)
		second = pass(rec, conn, true, false);
	pace_passed(&rec->pace, MAX(first, 0));
	return MIN(first, 0) ?: MIN(second, 0);
}

int recording_flush(struct recording *rec, struct conn *conn)
{
	return make_passes(rec, conn, true);
}

int recording_send(struct recording *rec, struct conn *conn, bool heartbeat, u64 *until)
{
	int err = heartbeat || now_ms() >= rec->pace.due ? make_passes(rec, conn, heartbeat) : 0;

	*until = rec->pace.due;
	return err ?: report_state(rec, conn);
}

int recording_resume(struct recording *rec, struct perfnet_reader *positions)
{
	if (stream_ack(&rec->stream, positions) < 0)
		return -ERANGE;

	stream_rewind(&rec->stream);
	rec->reported = (struct perfnet_state) {};
	rec->pace.due = 0;
	return 0;
}

void recording_show(const struct recording *rec, struct perfnet_buffer *out)
{
	perfnet_printf(out, "events: %u\n", rec->nr_events);
	stream_show(&rec->stream, out);
	perfnet_printf(out, "lost: %" PRIu64 "\n", events_lost(rec));
}
