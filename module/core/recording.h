/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that exists between a host's BEGIN and END. */
#ifndef PERFNET_CORE_RECORDING_H
#define PERFNET_CORE_RECORDING_H

#include "core/hold.h"
#include "core/pace.h"
#include "core/pinned.h"
#include "core/probe.h"
#include "core/stream.h"

struct perfnet_recording {
	u8 id[PERFNET_ID_SIZE];
	u32 resume_ms;
	u64 began;			/* CLOCK_MONOTONIC */
	u64 began_realtime;
	bool use_clockid;		/* else the records carry perf's own clock */
	clockid_t clockid;
	u32 nr_cpus;			/* the highest possible CPU, plus one */
	struct perfnet_waker *waker;
	struct perfnet_os_recording *os;

	/* Held to add rings and events or to swap their files, and to show the status. */
	struct mutex lock;
	struct perfnet_stream stream;
	struct perfnet_array events;	/* struct perfnet_event, by index */
	u32 nr_slots;
	bool opening;			/* this thread holds the lock, in an OPEN */
	bool hotplug_pending;
	bool has_gaps;			/* a CPU has come online since its events were enabled */

	struct perfnet_pace pace;
	bool wakeups_off;		/* the events have been told that the pace polls */
	unsigned int rounds_owed;
	bool follows;			/* the host has sent FOLLOW */
	bool sampling;			/* events are enabled, and write to rings */
	bool running;			/* the host has finished its set-up */
	bool stopped;			/* the events are disabled for good */
	bool ending;			/* the target wants the host to finish */
	struct perfnet_state reported;

	struct perfnet_array holds;	/* struct perfnet_held_file, or NULL, by handle - 1 */
	struct perfnet_pinned pinned;
	struct perfnet_array probes;
};

struct perfnet_recording *perfnet_recording_new(const struct perfnet_begin *begin,
						struct perfnet_waker *waker,
						struct perfnet_request *req);
void perfnet_recording_free(struct perfnet_recording *rec);
void perfnet_recording_stop(struct perfnet_recording *rec);

/* After each sleep: the work that needs no socket. */
void perfnet_recording_poll(struct perfnet_recording *rec, bool ending);

/* Sends what is due, or a round at least if @heartbeat. Says when to call again. */
int perfnet_recording_send(struct perfnet_recording *rec, struct perfnet_conn *conn,
			   bool heartbeat, u64 *until);
int perfnet_recording_flush(struct perfnet_recording *rec, struct perfnet_conn *conn);

/* Takes the host's @positions as an ack, and arranges to send all after them again. */
int perfnet_recording_resume(struct perfnet_recording *rec, struct perfnet_reader *positions);
void perfnet_recording_show(struct perfnet_recording *rec, struct perfnet_buffer *out);

#endif
