/* SPDX-License-Identifier: GPL-2.0 */
/* A host's request while it is being served. */
#ifndef PERFNET_CORE_REQUEST_H
#define PERFNET_CORE_REQUEST_H

#include "core/env.h"
#include "lib/buffer.h"

#define PERFNET_WHY_SIZE	200

struct perfnet_request {
	u16 type;
	u32 grant;			/* the host's PERFNET_GRANT_* */
	struct perfnet_session *session;
	struct perfnet_recording *rec;	/* NULL if the session has none */
	struct perfnet_reader in;
	struct perfnet_buffer out;
	struct perfnet_chunk *chunk;	/* a piece of a file, sent in place of @out */
	char why[PERFNET_WHY_SIZE];	/* the sentence that goes with an error */
};

/* Sets the sentence and returns @err. */
__printf(3, 4) int perfnet_refuse(struct perfnet_request *req, int err, const char *fmt, ...);

int perfnet_request_malformed(struct perfnet_request *req);

/* 0 if the payload was read to its end and no further. */
int perfnet_request_parsed(struct perfnet_request *req);

/* 0 if the host has PERFNET_GRANT_PROBES. */
int perfnet_request_may_probe(struct perfnet_request *req);

#endif
