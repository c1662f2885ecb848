/* SPDX-License-Identifier: GPL-2.0 */
/* The named stacks of a recording, each once, with their sums. */
#ifndef PERFNET_EXPORT_PROFILE_H
#define PERFNET_EXPORT_PROFILE_H

#include "names/namer.h"

enum frame_kind {
	FRAME_TASK,
	FRAME_USER,
	FRAME_KERNEL,
	FRAME_USER_OFF_CPU,
	FRAME_KERNEL_OFF_CPU,
	NR_FRAME_KINDS
};

/* Code with no name is called after its file, in brackets. */
struct label {
	GRefString *name;
	enum frame_kind kind;
	u32 index;
};

struct location {
	struct code *code;	/* or NULL */
	u64 offset;
	enum frame_kind kind;
	u32 index, label;
	u64 address;		/* in the first process that was there */
};

struct stack {
	u64 samples, weight;
	u32 len;

	/* The task's label, and then from the outermost frame on its label or its location. */
	u32 frames[];
};

struct profile {
	bool by_location;
	GPtrArray *labels, *locations, *stacks;
	u64 samples, weight;

	/* For the formats. */
	char *event, *host;
	bool weighs_time;	/* in ns; or else the weight is the sum of the periods */
	bool has_off_cpu;
	u64 period;		/* 0 if it varies */
	u64 began, duration;	/* the first by the wall clock */

	/* The rest is private. */
	GHashTable *label_set, *location_set, *stack_set;
	GByteArray *scratch;
};

void profile_init(struct profile *profile, bool by_location);
void profile_clear(struct profile *profile);

/* @frames has the innermost first. Their codes must outlive the profile. */
void profile_add(struct profile *profile, const char *comm, const GArray *frames, bool is_off_cpu,
		 u64 weight);

/* Sorts the labels by name, and the stacks by those. Nothing may be added afterwards. */
void profile_sort(struct profile *profile);

static inline const struct label *profile_label(const struct profile *profile, u32 index)
{
	return profile->labels->pdata[index];
}

#endif
