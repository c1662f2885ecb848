/* SPDX-License-Identifier: GPL-2.0 */
/* What the host knows about the machine at the other end of a link. */
#ifndef PERFNET_TARGET_TARGET_H
#define PERFNET_TARGET_TARGET_H

#include "events/events.h"
#include "link/link.h"

struct target {
	struct event_source source;
	struct link *link;
	struct job *job;	/* runs commands after an ssh start; else NULL */

	/* These are escaped, and so safe to print. */
	char *hostname, *release, *machine;

	u8 word;		/* the size of the kernel's long */
	u8 boot_id[PERFNET_ID_SIZE];
	u64 text;		/* the address of the kernel's code */
	u32 page_size;
	u32 nr_cpus;
	u32 caps;
	u32 nr_probes;
	const struct options *measured;	/* they say where to look for USDT probes */
	GByteArray *description;	/* of its hardware, as records; made when first needed */
};

/* Takes over the channel's descriptor, even on failure. */
struct target *target_new(struct origin *origin, const struct channel *channel, GError **error);
void target_free(struct target *target);

/* A file of the target's metadata, or NULL. */
GByteArray *target_read_bytes(struct target *target, const char *path, GError **error);
char *target_read(struct target *target, const char *path, GError **error);

/* The value of the first "@key: value" line in @text, or NULL. */
char *field_of(const char *text, const char *key);

/* The CPUs that are "possible", "present" or "online", as an array of uint32_t. */
GArray *target_cpus(struct target *target, const char *which, GError **error);

/* Begins a recording that takes no samples. Its clock is CLOCK_MONOTONIC. */
bool target_begin_without_rings(struct target *target, const struct options *options,
				GError **error);

/* Refuses @option by name unless the target has PERFNET_CAP_TASKS. */
bool target_can_do(const struct target *target, const char *option, GError **error);

/* By the recording's clock. */
bool target_time(struct target *target, u64 *time, GError **error);

/* In bytes. */
struct target_memory {
	u64 total;		/* 0 if unknown */
	u64 available;		/* to the kernel; huge if unknown */
};

struct target_memory target_memory(struct target *target);

/* Adds the options that insmod was given. */
bool target_merge_options(struct target *target, struct options *options, GError **error);

#endif
