/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel copies an inherited event for each new task, within the fork and so
 * out of perfnet's sight. With hundreds of events that is a megabyte for each thread.
 * So a probe on the fork adds the copies up. When the account cannot bear them any
 * more, the events stop being inherited, and the host hears of the tasks left out.
 */
#ifndef PERFNET_RECORD_COPIES_H
#define PERFNET_RECORD_COPIES_H

#include "core/os.h"

struct perfnet_copies;

/* See struct perfnet_os. It is repeated for an event that has got more slots. */
int perfnet_copies_count(struct perfnet_event *event, struct perfnet_request *req);

/* These three take NULL. The events must still be open. */
void perfnet_copies_poll(struct perfnet_copies *copies);
bool perfnet_copies_left_out_a_task(const struct perfnet_copies *copies);
void perfnet_copies_free(struct perfnet_copies *copies);

#endif
