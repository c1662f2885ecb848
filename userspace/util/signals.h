/* SPDX-License-Identifier: GPL-2.0 */
/* SIGINT, SIGTERM and SIGHUP are counted as requests to stop. SIGUSR2 sets a flag of its own. */
#ifndef PERFNET_UTIL_SIGNALS_H
#define PERFNET_UTIL_SIGNALS_H

#include <stdbool.h>

void signals_init(void);
int signals_count(void);
int signals_last(void);
bool signals_take_usr2(void);

#endif
