/* SPDX-License-Identifier: GPL-2.0 */
/* Files that are kept open for the host, so that they outlive their process and their name. */
#ifndef PERFNET_CORE_HOLD_H
#define PERFNET_CORE_HOLD_H

#include "core/array.h"
#include "core/request.h"

int perfnet_serve_hold(struct perfnet_request *req);
int perfnet_serve_read(struct perfnet_request *req);
int perfnet_serve_release(struct perfnet_request *req);
int perfnet_serve_identify(struct perfnet_request *req);

void perfnet_holds_free(struct perfnet_array *holds);

#endif
