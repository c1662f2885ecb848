/* SPDX-License-Identifier: GPL-2.0 */
/* One recording, from BEGIN to END, whoever dialled. */
#ifndef PERFNET_RECORD_RECORDER_H
#define PERFNET_RECORD_RECORDER_H

#include "pipeline/consumer.h"

/*
 * Takes over @consumer. Returns the exit status, and has printed any error. If the
 * recording never started it returns -1 and sets @error, and the caller ends the link.
 */
int record(struct target *target, const struct options *options, struct consumer *consumer,
	   GError **error);

#endif
