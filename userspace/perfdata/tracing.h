/* SPDX-License-Identifier: GPL-2.0 */
/* perf's TRACING_DATA, which is the header of a trace-cmd file. */
#ifndef PERFNET_PERFDATA_TRACING_H
#define PERFNET_PERFDATA_TRACING_H

#include "measure/counters.h"

/* The tracepoints' formats, or an empty array if there are none. */
GByteArray *tracing_data_build(const struct counters *counters);

#endif
