/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up one event's samples by top's sort keys, and lets old ones fade. */
#ifndef PERFNET_TOP_TALLY_H
#define PERFNET_TOP_TALLY_H

#include "names/backlog.h"
#include "top/table.h"

struct tally *tally_new(const struct options *options);
void tally_free(struct tally *tally);

void tally_add(struct tally *tally, const struct late_sample *sample);

/* The table has no status yet. */
struct top_table *tally_to_table(const struct tally *tally);

/* Multiplies all weights by @factor, and forgets the rows that have next to nothing left. */
void tally_fade(struct tally *tally, double factor);

#endif
