/* SPDX-License-Identifier: GPL-2.0 */
/* How long a target waits for a host. patience_ms= and silence_ms= change that. */
#ifndef PERFNET_LIB_TIMEOUT_H
#define PERFNET_LIB_TIMEOUT_H

#include "lib/env.h"

/* For a greeting, and for any progress while loading or unloading. */
#define PERFNET_PATIENCE_MS		5000
#define PERFNET_MIN_PATIENCE_MS		100

/* For one wait as a whole, whatever progress the host makes. */
#define PERFNET_MAX_PATIENCE_MS		120000

/* An idle host speaks only at each heartbeat, and the target may be busy when it does. */
#define PERFNET_MIN_SILENCE_MS		(2 * PERFNET_HEARTBEAT_MS)
#define PERFNET_MAX_SILENCE_MS		3600000

/* Clocks that were read further apart than this are read again. */
#define PERFNET_CLOCK_GAP_NS		10000
#define PERFNET_CLOCK_TRIES		5

#endif
