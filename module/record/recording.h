/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that exists between a host's BEGIN and END. */
#ifndef PERFNET_RECORD_RECORDING_H
#define PERFNET_RECORD_RECORDING_H

#include "record/events.h"
#include "record/follow.h"
#include "record/pace.h"
#include "record/stream.h"

struct perfnet_recording {
	struct list_head node;
	u8 id[PERFNET_ID_SIZE];
	u32 resume_ms;
	u64 began;			/* CLOCK_MONOTONIC */
	u64 (*clock)(void);		/* the one that stamps the records */
	struct perfnet_waker *waker;

	/* Held to add rings and events, or to swap their files, and by /proc/perfnet. */
	struct mutex lock;
	struct perfnet_stream stream;
	struct xarray events;		/* struct perfnet_event, by index */
	u32 nr_events;
	u32 nr_slots;

	struct perfnet_pace pace;
	unsigned int rounds_owed;
	bool sampling;			/* events are enabled, and write to rings */
	bool running;			/* the host has finished its set-up */
	bool stopped;			/* for good */
	bool ending;			/* at the target's wish */
	struct perfnet_state reported;

	struct perfnet_follow_set *follow;
	struct perfnet_command *command;
	struct perfnet_walk_files *walk_files;
	struct xarray holds;
	struct list_head probes;
};

int perfnet_recordings_init(void);
void perfnet_recordings_exit(void);
void perfnet_recordings_wake(enum perfnet_news news);

/* Changes each time that @cpu comes online. */
unsigned int perfnet_cpu_epoch(int cpu);

struct perfnet_recording *perfnet_recording_new(const struct perfnet_begin *begin,
						struct perfnet_waker *waker,
						struct perfnet_request *req);
void perfnet_recording_free(struct perfnet_recording *rec);

/* Work that needs no socket. */
void perfnet_recording_tend(struct perfnet_recording *rec, bool ending);
void perfnet_recording_stop(struct perfnet_recording *rec);

/* Sends what is due, or a round at least if @heartbeat. Says when to call again. */
int perfnet_recording_send(struct perfnet_recording *rec, struct perfnet_conn *conn,
			   bool heartbeat, unsigned long *until);
int perfnet_recording_flush(struct perfnet_recording *rec, struct perfnet_conn *conn);

int perfnet_recording_resume(struct perfnet_recording *rec, struct perfnet_reader *positions);
int perfnet_recording_clock(struct perfnet_recording *rec, struct perfnet_request *req);
void perfnet_recording_show(struct perfnet_recording *rec, struct perfnet_buffer *out);

#endif
