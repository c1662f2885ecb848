/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names the frames of samples, for the live log, top and export. That takes two steps. A frame is
 * placed while the maps of its time are at hand, and named once its file is in the cache.
 */
#ifndef PERFNET_NAMES_NAMER_H
#define PERFNET_NAMES_NAMER_H

#include "data/layout.h"
#include "names/kernel_maps.h"
#include "pipeline/tasks.h"

struct stack_frame {
	u64 address;
	u64 offset;		/* in the code */
	struct code *code;	/* NULL if no map has the address */
	bool is_kernel;
};

struct namer {
	struct codes codes;
	struct kernel_maps kernel;
};

void namer_init(struct namer *namer, struct files *files);
void namer_clear(struct namer *namer);

/* Appends the sampled address and then its callers to @frames. @misc is the sample's. */
void namer_place(struct namer *namer, const struct tasks *tasks, const struct perf_event_attr *attr,
		 u16 misc, const struct sample *sample, GArray *frames);

/* NULL if there is no name. Take a reference to keep it beyond the next call. */
static inline GRefString *frame_function(const struct stack_frame *frame, u64 time)
{
	return frame->code ? code_function(frame->code, frame->offset, time) : NULL;
}

#endif
