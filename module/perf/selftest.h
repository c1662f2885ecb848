/* SPDX-License-Identifier: GPL-2.0 */
/* A check at load time that perf_event_open's handler understands our calls. */
#ifndef PERFNET_PERF_SELFTEST_H
#define PERFNET_PERF_SELFTEST_H

/* Needs the handler and the loader's address space. Logs why it fails. */
int perfnet_selftest_run(void);

#endif
