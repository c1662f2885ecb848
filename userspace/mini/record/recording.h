/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that exists between a host's BEGIN and END. */
#ifndef PERFNET_MINI_RECORD_RECORDING_H
#define PERFNET_MINI_RECORD_RECORDING_H

#include <poll.h>

#include "mini/fetch/hold.h"
#include "mini/fetch/modules.h"
#include "mini/record/event.h"
#include "mini/record/follow.h"
#include "mini/record/pace.h"
#include "mini/record/probe.h"
#include "mini/record/stream.h"
#include "mini/record/uevents.h"
#include "mini/record/walk.h"

#define RECORDING_FDS	3

struct recording {
	u8 id[PERFNET_ID_SIZE];
	u32 resume_ms;
	struct timebase timebase;
	struct pace pace;
	unsigned int rounds_owed;
	bool sampling;		/* events are enabled, and write to rings */
	bool running;		/* the host has finished its set-up */
	bool stopped;		/* for good */
	bool ending;		/* at the target's wish */
	struct perfnet_state reported;

	int uevents;
	struct sleeps sleeps;
	u32 nr_cpus;
	struct cpus possible, present, online;

	struct follow follow;
	struct modules modules;
	struct walk walk;
	struct holds holds;
	struct probes probes;

	u32 nr_events, nr_slots;
	struct event *events[PERFNET_MAX_EVENTS];
	struct stream stream;
};

int recording_new(const struct perfnet_begin *begin, struct perfnet_request *req,
		  struct recording **rec);
void recording_free(struct recording *rec);
void recording_stop(struct recording *rec);

/* Around a poll: what to wait for, then the work that needs no socket. */
void recording_prepare(const struct recording *rec, bool can_send,
		       struct pollfd fds[RECORDING_FDS]);
void recording_tend(struct recording *rec, const struct pollfd fds[RECORDING_FDS], bool ending);

/* Sends what is due, or a round at least if @heartbeat. Says when to call again. */
int recording_send(struct recording *rec, struct conn *conn, bool heartbeat, u64 *until);
int recording_flush(struct recording *rec, struct conn *conn);

int recording_resume(struct recording *rec, struct perfnet_reader *positions);
void recording_show(const struct recording *rec, struct perfnet_buffer *out);

#endif
