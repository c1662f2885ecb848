/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Unwinds the user's half of a sample, in the overflow handler. It steps as far as it has
 * tables, and leaves the rest of the stack to the host as a dump. It takes no lock, allocates
 * nothing and waits for no page.
 */
#ifndef PERFNET_UNWIND_UNWINDER_H
#define PERFNET_UNWIND_UNWINDER_H

#include "unwind/index.h"

struct perfnet_unwinder {
	struct perfnet_codes codes;
	struct perfnet_indexer indexer;
	struct perfnet_array cpus;	/* struct perfnet_unwinder_cpu, or NULL */
	bool congested;			/* dumps have filled a ring */
	u64 charged;
};

struct perfnet_unwinder *perfnet_unwinder_new(struct perfnet_request *req);

/* No handler may be left. */
void perfnet_unwinder_free(struct perfnet_unwinder *unwinder);

/* What the handlers of one CPU work in. It is made on first use. */
struct perfnet_unwinder_cpu *perfnet_unwinder_cpu(struct perfnet_unwinder *unwinder, int cpu,
						  struct perfnet_request *req);

struct perfnet_unwind_order {
	struct pt_regs *regs;		/* the sample's, or NULL if it is to have no user half */
	u64 time;
	u32 depth;
	u32 most;			/* bytes that the record has left: 16 KiB at least */
	u64 spare;			/* bytes of the ring that a dump may take */
};

/* With preemption off. The stack is valid until perfnet_unwind_end(). */
const struct perfnet_stack *perfnet_unwind_begin(struct perfnet_unwinder_cpu *cpu,
						 const struct perfnet_unwind_order *order);
void perfnet_unwind_end(struct perfnet_unwinder_cpu *cpu);

#endif
