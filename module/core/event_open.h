/* SPDX-License-Identifier: GPL-2.0 */
/* Checks a host's description of an event, and opens it. */
#ifndef PERFNET_CORE_EVENT_OPEN_H
#define PERFNET_CORE_EVENT_OPEN_H

#include "core/request.h"

int perfnet_serve_open(struct perfnet_request *req);

#endif
