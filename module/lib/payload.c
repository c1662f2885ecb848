// SPDX-License-Identifier: GPL-2.0
#include "lib/payload.h"

#define BEGIN_FLAGS	(PERFNET_BEGIN_CLOCKID | PERFNET_BEGIN_NO_DELAY | PERFNET_BEGIN_EXEC_FLUSH)
#define FOLLOW_FLAGS	(PERFNET_FOLLOW_THREADS | PERFNET_FOLLOW_CHILDREN)
#define OPEN_FLAGS	(PERFNET_OPEN_FOLLOW | PERFNET_OPEN_MARKER | PERFNET_OPEN_PARTIAL | \
			 PERFNET_OPEN_ONE_ID)
#define WALK_FLAGS	(PERFNET_WALK_TIMED | PERFNET_WALK_NO_MAPS | PERFNET_WALK_DATA_MAPS | \
			 PERFNET_WALK_TAGS)
#define PROBE_FLAGS	(PERFNET_PROBE_USER | PERFNET_PROBE_RETURN)

#define HIGHEST_PID	(4 << 20)

static const u8 zeros[PERFNET_ID_SIZE];

static int check_pages(struct perfnet_request *req, u32 pages, u32 page_size)
{
	if (pages > PERFNET_MAX_RING / page_size)
		return perfnet_refuse(req, -E2BIG, "a ring's limit is 1 GiB; use a smaller -m");
	return pages & (pages - 1) ? perfnet_request_malformed(req) : 0;
}

int perfnet_get_begin(struct perfnet_request *req, u32 page_size, struct perfnet_begin *begin)
{
	perfnet_get(&req->in, begin, sizeof(*begin));
	if (perfnet_request_parsed(req) || le32_to_cpu(begin->flags) & ~BEGIN_FLAGS ||
	    begin->reserved || !memcmp(begin->id, zeros, sizeof(begin->id)))
		return perfnet_request_malformed(req);
	if (le32_to_cpu(begin->resume_ms) > PERFNET_MAX_RESUME_MS)
		return perfnet_refuse(req, -E2BIG, "the limit of --resume-timeout is one day");
	return check_pages(req, le32_to_cpu(begin->ring_pages), page_size) ?:
	       check_pages(req, le32_to_cpu(begin->backward_pages), page_size);
}

int perfnet_get_meta_path(struct perfnet_request *req, const char **path)
{
	*path = perfnet_get_text(&req->in);
	if (perfnet_request_parsed(req))
		return -EBADMSG;
	if (req->type == PERFNET_META_LIST ? perfnet_may_list(*path) : perfnet_may_read(*path))
		return 0;
	return perfnet_refuse(req, -EPERM, "%.100s is not among the files served", *path);
}

int perfnet_get_follow(struct perfnet_request *req, u32 *flags)
{
	struct perfnet_follow follow;

	perfnet_get(&req->in, &follow, sizeof(follow));
	*flags = le32_to_cpu(follow.flags);
	if (req->in.failed || !req->in.left || req->in.left % sizeof(__le32) || follow.reserved ||
	    *flags & ~FOLLOW_FLAGS)
		return perfnet_request_malformed(req);
	return 0;
}

int perfnet_check_slots(struct perfnet_request *req, u32 nr_slots, u64 more)
{
	if (more > PERFNET_MAX_SLOTS - nr_slots)
		return perfnet_refuse(req, -E2BIG,
				      "events times CPUs times threads is above the limit of %d",
				      PERFNET_MAX_SLOTS);
	return 0;
}

int perfnet_check_open(struct perfnet_request *req, const struct perfnet_open *open,
		       u32 nr_events, u32 nr_slots, u32 nr_cpus)
{
	u64 slots = (u64)(le32_to_cpu(open->nr_cpus) ?: 1) * (le32_to_cpu(open->nr_tids) ?: 1);
	u32 leader = le32_to_cpu(open->leader);

	if (nr_events == PERFNET_MAX_EVENTS)
		return perfnet_refuse(req, -E2BIG, "a recording's limit is %d events",
				      PERFNET_MAX_EVENTS);
	if (perfnet_check_slots(req, nr_slots, slots))
		return -E2BIG;
	if (le32_to_cpu(open->index) != nr_events || le32_to_cpu(open->nr_cpus) > nr_cpus ||
	    le32_to_cpu(open->flags) & ~OPEN_FLAGS ||
	    (leader >= nr_events && leader != PERFNET_NO_LEADER))
		return perfnet_request_malformed(req);
	return 0;
}

int perfnet_get_open_texts(struct perfnet_request *req, const char **filter, const char **cgroup)
{
	const char *name;

	*filter = perfnet_get_text(&req->in);
	name = perfnet_get_text(&req->in);
	*cgroup = *name ? name + strspn(name, "/") : NULL;
	if (perfnet_request_parsed(req))
		return -EBADMSG;
	if (*cgroup && **cgroup && !perfnet_path_is_plain(*cgroup))
		return perfnet_refuse(req, -EPERM,
				      "a cgroup's name may have no empty or '..' part");
	return 0;
}

/* These PMUs make a probe out of an attr, and take a pointer from it. */
int perfnet_check_pmu(struct perfnet_request *req, const struct perf_event_attr *attr,
		      int (*type_of)(const char *path, u32 *type))
{
	static const char *const paths[] = {
		"sys/bus/event_source/devices/kprobe/type",
		"sys/bus/event_source/devices/uprobe/type",
		NULL
	};
	/* A hardware event names its PMU in the upper half of the config. */
	bool extended = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	u32 type = extended ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
	const char *const *path;

	for (path = paths; type >= PERF_TYPE_MAX && *path; path++) {
		u32 probe_type;
		int err = type_of(*path, &probe_type);

		if (err && err != -ENOENT)
			return err;
		if (!err && type == probe_type)
			return perfnet_refuse(req, -EPERM,
					      "an attr may not create a probe; use -e kprobe:NAME, with a key");
	}
	return 0;
}

int perfnet_get_range(struct perfnet_request *req, u32 nr_events, u32 *first, u32 *end)
{
	struct perfnet_range range;

	perfnet_get(&req->in, &range, sizeof(range));
	*first = le32_to_cpu(range.first);
	*end = *first + le32_to_cpu(range.count);
	if (*end < *first || *end > nr_events)
		return perfnet_request_malformed(req);
	return perfnet_request_parsed(req);
}

int perfnet_get_cursor(struct perfnet_request *req, struct perfnet_cursor *cursor)
{
	perfnet_get(&req->in, cursor, sizeof(*cursor));
	if (le32_to_cpu(cursor->flags) & ~WALK_FLAGS || cursor->reserved ||
	    le32_to_cpu(cursor->pid) > HIGHEST_PID)
		return perfnet_request_malformed(req);
	return perfnet_request_parsed(req);
}

int perfnet_get_hold(struct perfnet_request *req, struct perfnet_hold *hold, const char **path)
{
	perfnet_get(&req->in, hold, sizeof(*hold));
	*path = perfnet_get_text(&req->in);
	if (memcmp(hold->reserved, zeros, sizeof(hold->reserved)) != 0)
		return perfnet_request_malformed(req);
	if (le32_to_cpu(hold->kind) == PERFNET_HOLD_PROBED &&
	    perfnet_request_require(req, PERFNET_GRANT_PROBES))
		return -EPERM;
	return perfnet_request_parsed(req);
}

int perfnet_get_read(struct perfnet_request *req, struct perfnet_read *read)
{
	perfnet_get(&req->in, read, sizeof(*read));
	if (perfnet_request_parsed(req) || read->reserved)
		return perfnet_request_malformed(req);
	if (le32_to_cpu(read->len) > PERFNET_MAX_READ ||
	    le64_to_cpu(read->offset) > PERFNET_MAX_FILE)
		return perfnet_refuse(req, -E2BIG, "a read's limit is 256 KiB, within 4 GiB");
	return 0;
}

int perfnet_get_probe(struct perfnet_request *req, u32 nr_probes, struct perfnet_probe *probe,
		      const char **name, const char **place)
{
	perfnet_get(&req->in, probe, sizeof(*probe));
	*name = perfnet_get_text(&req->in);
	*place = perfnet_get_text(&req->in);
	if (perfnet_request_parsed(req) || le32_to_cpu(probe->index) > nr_probes ||
	    le32_to_cpu(probe->flags) & ~PROBE_FLAGS)
		return perfnet_request_malformed(req);
	if (!perfnet_probe_is_plain(*name, *place))
		return perfnet_refuse(req, -EPERM,
				      "a probe must fit one line, with a name of 1 to 63 letters and digits");
	if (le32_to_cpu(probe->index) == PERFNET_MAX_PROBES)
		return perfnet_refuse(req, -E2BIG, "a recording's limit is %d probes",
				      PERFNET_MAX_PROBES);
	return 0;
}
