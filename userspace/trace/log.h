/* SPDX-License-Identifier: GPL-2.0 */
/* The consumer that prints the live log: a line for each sample and each loss. */
#ifndef PERFNET_TRACE_LOG_H
#define PERFNET_TRACE_LOG_H

#include "pipeline/consumer.h"

struct consumer *log_new(const struct options *options);

#endif
