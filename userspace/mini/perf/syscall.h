/* SPDX-License-Identifier: GPL-2.0 */
/* The core's perf events, through the system calls. */
#ifndef PERFNET_MINI_PERF_SYSCALL_H
#define PERFNET_MINI_PERF_SYSCALL_H

#include <sys/ioctl.h>

#include "mini/fetch/file.h"

/* Opens @attr on the calling thread, as an event that counts nothing and needs no privilege. */
struct file *perf_open_dummy(struct perf_event_attr attr);

/* See struct perfnet_os. */
void perf_adjust_attr(const struct perfnet_recording *rec, struct perf_event_attr *attr);
int perf_explain_open(int err, struct perfnet_request *req);

#endif
