/* SPDX-License-Identifier: GPL-2.0 */
/* What the walk does not tell of a task: its user and its namespaces. */
#ifndef PERFNET_CORE_TASKS_H
#define PERFNET_CORE_TASKS_H

#include "core/request.h"

int perfnet_serve_tasks(struct perfnet_request *req);
int perfnet_serve_user(struct perfnet_request *req);

#endif
