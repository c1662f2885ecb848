/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's word that a CPU or a module has come or gone. */
#ifndef PERFNET_MINI_RECORD_UEVENTS_H
#define PERFNET_MINI_RECORD_UEVENTS_H

#include "mini/record/cpus.h"

struct changes {
	bool modules;
	bool cpus;
	struct cpus came_up;
};

/* Returns a descriptor to poll. */
int uevents_open(void);
void uevents_read(int fd, struct changes *changes);

/* A suspend takes CPUs down and up without a word. All zeros at first. */
struct sleeps {
	u64 next_look;
	u64 count;
	u64 time;
};

/* Adds to @changes if the machine has slept since the last call. */
void sleeps_look(struct sleeps *sleeps, struct changes *changes);

#endif
