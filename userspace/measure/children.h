/* SPDX-License-Identifier: GPL-2.0 */
/* -p takes in only the children that are born while it measures. A server's workers are older. */
#ifndef PERFNET_MEASURE_CHILDREN_H
#define PERFNET_MEASURE_CHILDREN_H

#include "target/target.h"

/* For a measurement that saw next to nothing: a sentence that names such children, or NULL. */
char *children_hint(struct target *target, const struct options *options);

#endif
