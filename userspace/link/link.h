/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A conversation with one target. While a request waits, ring data keeps
 * flowing to the sink; and within a recording, a cut link resumes unseen.
 */
#ifndef PERFNET_LINK_LINK_H
#define PERFNET_LINK_LINK_H

#include "link/greeting.h"
#include "link/inbox.h"

struct call {
	u16 type;
	GByteArray *request;
	GByteArray *reply;	/* one of these two is set when it is answered */
	GError *refusal;
};

struct link {
	struct origin *origin;
	struct channel channel;
	struct sender *sender;
	struct inbox inbox;
	u64 heard;
	u64 round_trip;		/* the shortest seen */
	int signal_limit;	/* this many signals end any wait */
	int wake_fd;		/* an eventfd that ends link_pump()'s wait, or -1 */

	/* Once set, every use of the link gives this again. */
	GError *failure;

	bool recording;
	u8 id[PERFNET_ID_SIZE];
	u64 resume_time;
	u64 cut_at;		/* 0 unless a resume is under way */

	GQueue calls;		/* sent and not answered, oldest first */
	size_t in_flight;
};

/* Takes over the channel's descriptor. */
struct link *link_new(struct origin *origin, const struct channel *channel);
void link_free(struct link *link);

/* Handles one frame, or returns after @timeout_ms or a signal. */
bool link_pump(struct link *link, int timeout_ms, GError **error);

struct call *call_new(u16 type, const void *request, size_t len);
void call_free(void *call);

/* Makes all @calls without waiting for each. False only if the link has failed. */
bool link_call_all(struct link *link, GPtrArray *calls, GError **error);

/* The reply, or NULL if the target refused or the link has failed. */
GByteArray *link_call(struct link *link, u16 type, const void *request, size_t len, GError **error);

/* The same, for a reply of which the first @size bytes count; @size may be 0. */
bool link_ask(struct link *link, u16 type, const void *request, size_t len, void *reply,
	      size_t size, GError **error);

/* Sets begin->id: to ->id if that was given, else at random. */
bool link_begin(struct link *link, struct perfnet_begin *begin, GError **error);

/* @why is NULL for a recording that ran. Does its best, even after a failure. */
void link_end(struct link *link, const char *why);

#endif
