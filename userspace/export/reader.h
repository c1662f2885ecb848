/* SPDX-License-Identifier: GPL-2.0 */
/* Plays a saved recording's records into a profile. */
#ifndef PERFNET_EXPORT_READER_H
#define PERFNET_EXPORT_READER_H

#include "data/saved.h"
#include "export/profile.h"

struct reader *reader_new(struct saved *saved);

/* The profile refers to the reader's codes. */
void reader_free(struct reader *reader);

/* @chosen has a flag for each event. */
bool reader_fill(struct reader *reader, const bool *chosen, struct profile *profile,
		 GError **error);

#endif
