/* SPDX-License-Identifier: GPL-2.0 */
/* Files held for the host, so that it can fetch them when sampling has stopped. */
#ifndef PERFNET_FETCH_HOLD_H
#define PERFNET_FETCH_HOLD_H

#include "fetch/chunk.h"
#include "record/recording.h"

int perfnet_hold(struct perfnet_recording *rec, struct perfnet_request *req);
int perfnet_hold_release(struct perfnet_recording *rec, struct perfnet_request *req);
int perfnet_hold_identify(struct perfnet_request *req);

/* On success, the caller sends *@chunk. */
int perfnet_hold_read(struct perfnet_recording *rec, struct perfnet_request *req,
		      struct perfnet_chunk **chunk);
void perfnet_holds_free(struct perfnet_recording *rec);

#endif
