/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's uevents, which tell that a CPU or a module has come or gone. */
#ifndef PERFNET_MINI_RECORD_UEVENTS_H
#define PERFNET_MINI_RECORD_UEVENTS_H

#include "mini/base/cpus.h"

struct changes {
	bool modules;
	bool cpus;
	struct cpus came_up;
};

/* Returns a descriptor to poll. */
int uevents_open(void);
void uevents_read(int fd, struct changes *changes);

/* A suspend takes CPUs down and up with no uevent. All zeros at first. */
struct suspends {
	u64 next_check;
	u64 count;
	u64 time;
};

/* Adds to @changes if the machine has slept since the last call. */
void suspends_check(struct suspends *suspends, struct changes *changes);

#endif
