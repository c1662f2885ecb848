/* SPDX-License-Identifier: GPL-2.0 */
/* The consumer that shows the hottest functions while the target runs. */
#ifndef PERFNET_TOP_TOP_H
#define PERFNET_TOP_TOP_H

#include "pipeline/consumer.h"

struct consumer *top_new(const struct options *options);

#endif
