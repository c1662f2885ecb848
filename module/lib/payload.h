/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads each request's payload and checks what can be checked without looking
 * at the machine, so that every kind of target refuses the same things.
 */
#ifndef PERFNET_LIB_PAYLOAD_H
#define PERFNET_LIB_PAYLOAD_H

#include "lib/buildid.h"
#include "lib/policy.h"

#define PERFNET_GROUP_SIZE	20

int perfnet_get_begin(struct perfnet_request *req, u32 page_size, struct perfnet_begin *begin);

/* The path of a META or META_LIST. */
int perfnet_get_meta_path(struct perfnet_request *req, const char **path);

/* Leaves the pids, of which there is one at least. */
int perfnet_get_follow(struct perfnet_request *req, u32 *flags);

int perfnet_check_slots(struct perfnet_request *req, u32 nr_slots, u64 more);

/* Whether a new event fits beside those that a recording has, on a target with @nr_cpus. */
int perfnet_check_open(struct perfnet_request *req, const struct perfnet_open *open,
		       u32 nr_events, u32 nr_slots, u32 nr_cpus);

/* The texts that end an OPEN. The cgroup is relative to its root, or NULL for none. */
int perfnet_get_open_texts(struct perfnet_request *req, const char **filter, const char **cgroup);

/* Refuses an attr of the kprobe or uprobe PMU. @type_of returns the number in a sysfs file. */
int perfnet_check_pmu(struct perfnet_request *req, const struct perf_event_attr *attr,
		      int (*type_of)(const char *path, u32 *type));

int perfnet_get_range(struct perfnet_request *req, u32 nr_events, u32 *first, u32 *end);
int perfnet_get_cursor(struct perfnet_request *req, struct perfnet_cursor *cursor);
int perfnet_get_hold(struct perfnet_request *req, struct perfnet_hold *hold, const char **path);
int perfnet_get_read(struct perfnet_request *req, struct perfnet_read *read);

/* The index is at most @nr_probes; a lower one is being asked for again. */
int perfnet_get_probe(struct perfnet_request *req, u32 nr_probes, struct perfnet_probe *probe,
		      const char **name, const char **place);

/* The tracefs group of a recording's probes. */
static inline void perfnet_probe_group(const u8 *id, char group[PERFNET_GROUP_SIZE])
{
	snprintf(group, PERFNET_GROUP_SIZE, "perfnet_%02x%02x%02x%02x", id[0], id[1], id[2], id[3]);
}

static inline bool perfnet_hold_names(const struct perfnet_hold *hold,
				      const struct perfnet_build_id *id)
{
	return id->size && hold->build_id_size == id->size &&
	       !memcmp(hold->build_id, id->bytes, id->size);
}

#endif
