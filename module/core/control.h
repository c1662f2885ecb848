/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that take a recording from its beginning to its end. */
#ifndef PERFNET_CORE_CONTROL_H
#define PERFNET_CORE_CONTROL_H

#include "core/request.h"

int perfnet_serve_begin(struct perfnet_request *req);
int perfnet_serve_rings(struct perfnet_request *req);
int perfnet_serve_follow(struct perfnet_request *req);
int perfnet_serve_running(struct perfnet_request *req);
int perfnet_serve_flush(struct perfnet_request *req);
int perfnet_serve_snapshot(struct perfnet_request *req);
int perfnet_serve_resume(struct perfnet_request *req);
int perfnet_serve_stop(struct perfnet_request *req);
int perfnet_serve_end(struct perfnet_request *req);

#endif
