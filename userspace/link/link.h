/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The transport to one target: requests with their replies, and the rings' bytes.
 * While a request waits, ring data keeps flowing to the sink. Within a recording,
 * a cut connection is resumed, and the caller does not notice.
 */
#ifndef PERFNET_LINK_LINK_H
#define PERFNET_LINK_LINK_H

#include "link/greeting.h"

/* Takes the rings' records. Its functions may not make requests. */
struct sink {
	/* Takes the whole records at the start of @bytes, and returns their size, or -1. */
	ssize_t (*data)(struct sink *sink, u32 ring, const u8 *bytes, size_t len, GError **error);

	/* The target has visited every ring, in a pass that began at @time. */
	void (*end_pass)(struct sink *sink, u64 time);

	/* What was taken is about to be acked, so it must be written now. */
	bool (*sync)(struct sink *sink, GError **error);

	u64 ring_sizes[PERFNET_RING_KINDS];	/* they tell the link when an ack is due */
};

/* The target's latest struct perfnet_state, in the host's byte order. */
struct target_state {
	u32 flags;
	int status;
	u64 modules;
	u64 output[2];
};

struct call {
	u16 type;
	GByteArray *request;
	GByteArray *reply;	/* one of these two is set when it is answered */
	GError *refusal;
};

/* Takes over the channel's descriptor. link_free() ends a recording that still runs. */
struct link *link_new(struct origin *origin, const struct channel *channel);
void link_free(struct link *link);

const struct channel *link_channel(const struct link *link);
const struct target_state *link_state(const struct link *link);
u64 link_shortest_round_trip(const struct link *link);

/* link_begin() makes a random id for the recording, unless one has been set. */
const u8 *link_recording_id(const struct link *link);
void link_set_recording_id(struct link *link, const u8 *id);

void link_set_sink(struct link *link, struct sink *sink);

/* Every wait ends once the program has had @count signals. The default is 1. */
void link_set_signal_limit(struct link *link, int count);

/* @fd is an eventfd that ends the wait in link_pump(). */
void link_set_wake_fd(struct link *link, int fd);

/* NULL, or the first error. Every use of a link that has failed gives that error again. */
const GError *link_failure(const struct link *link);
void link_fail(struct link *link, const GError *error);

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

/* Begins a recording, and fills in begin->id. */
bool link_begin(struct link *link, struct perfnet_begin *begin, GError **error);

/* @why is NULL for a recording that ran. END is sent even after a failure, if that is possible. */
void link_end(struct link *link, const char *why);

#endif
