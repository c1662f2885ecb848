// SPDX-License-Identifier: GPL-2.0
#include "core/policy.h"

#define PMUS	"sys/bus/event_source/devices"
#define CPUS	"sys/devices/system/cpu"
#define NODES	"sys/devices/system/node"

/* Only files are listed, never whole trees: sysfs has links from any folder to any device. */
static const char *const readable[] = {
	"proc/cpuinfo",
	"proc/meminfo",
	"proc/sys/kernel/perf_event_*",
	"sys/kernel/notes",
	CPUS "/online",
	CPUS "/possible",
	CPUS "/present",
	CPUS "/cpu*/topology/*",
	CPUS "/cpu*/cache/index*/*",
	CPUS "/cpu*/regs/identification/midr_el1",
	NODES "/online",
	NODES "/node*/cpulist",
	NODES "/node*/meminfo",
	"sys/devices/system/memory/block_size_bytes",
	PMUS "/*/type",
	PMUS "/*/cpus",
	PMUS "/*/cpumask",
	PMUS "/*/caps/*",
	PMUS "/*/events/*",
	PMUS "/*/format/*",
	"tracing/printk_formats",
	"tracing/events/header_event",
	"tracing/events/header_page",
	"tracing/events/*/*/format",
	"tracing/events/*/*/id",
	NULL
};

static const char *const listable[] = {
	NODES "/node*",
	PMUS,
	PMUS "/*",
	PMUS "/*/caps",
	PMUS "/*/events",
	PMUS "/*/format",
	"tracing/events",
	"tracing/events/*",
	NULL
};

static const char *perfnet_path_part_end(const char *path)
{
	while (*path && *path != '/')
		path++;
	return path;
}

bool perfnet_path_is_plain(const char *path)
{
	for (;;) {
		const char *end = perfnet_path_part_end(path);
		size_t len = end - path;

		if (len <= 2 && !strncmp(path, "..", len))
			return false;
		if (!*end)
			return true;
		path = end + 1;
	}
}

/* A star stands for the rest of one part of the path. */
static bool perfnet_path_matches(const char *pattern, const char *path)
{
	for (; *pattern; pattern++) {
		if (*pattern == '*')
			path = perfnet_path_part_end(path);
		else if (*pattern != *path++)
			return false;
	}
	return !*path;
}

static bool perfnet_path_matches_any(const char *const *patterns, const char *path)
{
	while (*patterns && !perfnet_path_matches(*patterns, path))
		patterns++;
	return *patterns && perfnet_path_is_plain(path);
}

bool perfnet_may_read(const char *path)
{
	return perfnet_path_matches_any(readable, path);
}

bool perfnet_may_list(const char *path)
{
	return perfnet_path_matches_any(listable, path);
}

/* Flags are allowed by name, since a newer kernel may add one that is not safe. */
static const struct perf_event_attr known_flags = {
	.disabled = 1, .inherit = 1, .pinned = 1, .exclusive = 1,
	.exclude_user = 1, .exclude_kernel = 1, .exclude_hv = 1, .exclude_idle = 1,
	.mmap = 1, .comm = 1, .freq = 1, .inherit_stat = 1, .enable_on_exec = 1, .task = 1,
	.precise_ip = 3, .mmap_data = 1, .sample_id_all = 1,
	.exclude_host = 1, .exclude_guest = 1,
	.exclude_callchain_kernel = 1, .exclude_callchain_user = 1,
	.mmap2 = 1, .comm_exec = 1, .use_clockid = 1, .context_switch = 1, .write_backward = 1,
	.namespaces = 1, .ksymbol = 1, .bpf_event = 1, .cgroup = 1, .text_poke = 1,
};

#define KNOWN_FLAGS		(perfnet_attr_flags(&known_flags) | PERFNET_ATTR_BUILD_ID | \
				 PERFNET_ATTR_INHERIT_THREAD)
#define KNOWN_SAMPLE_BITS	((PERF_SAMPLE_WEIGHT_STRUCT * 2ULL - 1) & ~(u64)PERF_SAMPLE_AUX)
#define KNOWN_READ_BITS		(PERF_FORMAT_LOST * 2ULL - 1)
#define KNOWN_BRANCH_BITS	(PERF_SAMPLE_BRANCH_PRIV_SAVE * 2ULL - 1)

/* From aux_sample_size on, only config3 may be set. Older headers lack the names. */
#define AUX_FIELDS_START	112
#define CONFIG3_END		136

static bool perfnet_bytes_are_zero(const u8 *bytes, size_t start, size_t end)
{
	while (start < end && !bytes[start])
		start++;
	return start >= end;
}

static bool perfnet_attr_is_known(const struct perf_event_attr *attr)
{
	const u8 *bytes = (const u8 *)attr;

	return !(perfnet_attr_flags(attr) & ~KNOWN_FLAGS) &&
	       !(attr->sample_type & ~KNOWN_SAMPLE_BITS) &&
	       !(attr->read_format & ~KNOWN_READ_BITS) &&
	       !(attr->branch_sample_type & ~KNOWN_BRANCH_BITS) && !attr->aux_watermark &&
	       perfnet_bytes_are_zero(bytes, AUX_FIELDS_START,
				      min(sizeof(*attr), (size_t)PERF_ATTR_SIZE_VER7)) &&
	       perfnet_bytes_are_zero(bytes, CONFIG3_END, sizeof(*attr));
}

int perfnet_get_attr(struct perfnet_request *req, u32 size, struct perf_event_attr *attr)
{
	const u8 *bytes = perfnet_take(&req->in, size);

	if (!bytes || size < PERF_ATTR_SIZE_VER0)
		return perfnet_request_malformed(req);
	if (!perfnet_bytes_are_zero(bytes, sizeof(*attr), size))
		return perfnet_refuse(req, -E2BIG, "the event needs a newer kernel on the target");

	memset(attr, 0, sizeof(*attr));
	memcpy(attr, bytes, size < sizeof(*attr) ? size : sizeof(*attr));
	attr->size = sizeof(*attr);

	if (perfnet_attr_flags(attr) & PERFNET_ATTR_SIGTRAP)
		return perfnet_refuse(req, -EPERM, "events with sigtrap are never opened");
	if (!perfnet_attr_is_known(attr))
		return perfnet_refuse(req, -EPERM, "the event has bits that perfnet does not know");
	return 0;
}

static bool perfnet_is_word_character(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_';
}

bool perfnet_probe_is_plain(const char *name, const char *place)
{
	size_t i;

	for (i = 0; name[i]; i++) {
		if (!perfnet_is_word_character(name[i]))
			return false;
	}
	if (!i || i >= 64)
		return false;

	for (i = 0; place[i]; i++) {
		if ((u8)place[i] < ' ' || place[i] == '#')
			return false;
	}
	return i && i < 3900;
}
