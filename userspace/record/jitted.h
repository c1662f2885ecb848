/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The last pass over a file in which generated code ran. A runtime buffers its
 * jitdump, so the maps for its functions can only be put among the records now.
 */
#ifndef PERFNET_RECORD_JITTED_H
#define PERFNET_RECORD_JITTED_H

#include "record/stream.h"

/* Also counts the samples that stay unnamed. A failure costs names, and the summary says so. */
void jitted_finish(struct stream *stream, struct output *output);

#endif
