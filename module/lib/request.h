/* SPDX-License-Identifier: GPL-2.0 */
/* A host's request, and whether it may be served. */
#ifndef PERFNET_LIB_REQUEST_H
#define PERFNET_LIB_REQUEST_H

#include "lib/buffer.h"

#define PERFNET_WHY_SIZE	200
#define PERFNET_MAX_SESSIONS	16

struct perfnet_request {
	u16 type;
	u32 grant;		/* the host's, once the request is admitted */
	struct perfnet_reader in;
	struct perfnet_buffer out;
	char why[PERFNET_WHY_SIZE];	/* the sentence that goes with an error */
};

enum perfnet_phase {
	PERFNET_IDLE,		/* no recording */
	PERFNET_RECORDING,
	PERFNET_CUT,		/* a recording that waits for RESUME */
};

/* Sets the sentence and returns @err. */
__printf(3, 4) int perfnet_refuse(struct perfnet_request *req, int err, const char *fmt, ...);

/* Sets the sentence for a host that has greeted and gets no session. */
void perfnet_refuse_host(struct perfnet_request *req, int err);

/* 0 if the payload was read to its end and no further. */
int perfnet_request_parsed(struct perfnet_request *req);
int perfnet_request_malformed(struct perfnet_request *req);

bool perfnet_request_known(u16 type);
u32 perfnet_request_needs(u16 type);	/* PERFNET_GRANT_* */
int perfnet_request_admit(struct perfnet_request *req, enum perfnet_phase phase, u32 grant);

/* Refuses @req unless its host has all of @grant. */
int perfnet_request_require(struct perfnet_request *req, u32 grant);

/* Turns ->out into the payload of an ERROR frame. */
void perfnet_request_set_error(struct perfnet_request *req, int err);

/*
 * Whether the reply may come as a FILE frame, which has no seal. @payload is the
 * request's or the reply's. A walk without maps tells the host whom to attach to.
 */
static inline bool perfnet_reply_may_be_bulk(u16 type, const void *payload)
{
	const struct perfnet_cursor *cursor = payload;

	return type == PERFNET_READ ||
	       (type == PERFNET_WALK && !(le32_to_cpu(cursor->flags) & PERFNET_WALK_NO_MAPS));
}

#endif
