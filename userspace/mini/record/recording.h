/* SPDX-License-Identifier: GPL-2.0 */
/* The mini recorder's part of a recording. */
#ifndef PERFNET_MINI_RECORD_RECORDING_H
#define PERFNET_MINI_RECORD_RECORDING_H

#include "core/recording.h"
#include "mini/record/follow.h"
#include "mini/record/modules.h"
#include "mini/record/uevents.h"
#include "mini/record/walk.h"

struct perfnet_os_recording {
	struct timebase timebase;
	struct follow follow;
	struct modules modules;
	struct walk_cache walk;

	int uevents;
	struct suspends suspends;
	struct cpus possible, present, online;
	unsigned int epochs[];		/* of each CPU */
};

#endif
