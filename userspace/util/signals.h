/* SPDX-License-Identifier: GPL-2.0 */
/* SIGINT, SIGTERM and SIGHUP are counted as requests to stop. SIGUSR2 sets a flag of its own. */
#ifndef PERFNET_UTIL_SIGNALS_H
#define PERFNET_UTIL_SIGNALS_H

#include <stdbool.h>

void signals_init(void);
int signals_count(void);
int signals_last(void);
bool signals_take_usr2(void);

/* Every wait for a target ends once there have been @count signals. Returns the old limit. */
int signals_set_limit(int count);
bool signals_at_limit(void);

/*
 * The same, but never for the first signal: the user insists, so even output is given up. From
 * then on any system call that blocks fails with EINTR within a second. A signal that comes three
 * seconds later still finds the program stuck, and kills it.
 */
bool signals_insist(void);

#endif
