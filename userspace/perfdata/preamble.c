// SPDX-License-Identifier: GPL-2.0
#include <perfnet/marker.h>
#include <time.h>

#include "data/output.h"
#include "data/packer.h"
#include "perfdata/machine.h"
#include "perfdata/perfdata.h"
#include "perfdata/preamble.h"
#include "perfdata/tracing.h"

/* Then each thread has its own id. Otherwise only an old mini recorder gives it one. */
static bool samples_have_counts(const struct counters *counters)
{
	for (u32 i = 0; i < counters->len; i++)
		if (counters->all[i].event->attr.sample_type & PERF_SAMPLE_READ)
			return true;
	return false;
}

static bool put_attr(GByteArray *out, const struct counters *counters,
		     const struct counter *counter, u64 more_fields, GError **error)
{
	struct perf_event_attr attr = counter->event->attr;
	GByteArray *body = g_byte_array_new();

	attr.size = PIPE_ATTR_SIZE;
	attr.sample_type |= more_fields;
	if (counter->event->role == EVENT_MARKER) {
		attr.type = PERF_TYPE_TRACEPOINT;
		attr.config = PERFNET_MARKER_EVENT_ID;
	}

	/* perf sched timehist shows no call chain unless every event has one. */
	if (counter->event->role == EVENT_TRACKING)
		attr.sample_type |= counters->all->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	append(body, &attr, PIPE_ATTR_SIZE);
	append(body, counter->ids->data, counter->ids->len * sizeof(u64));
	return put_record(out, RECORD_ATTR, body) ||
	       fail(error, E2BIG, "%s has %u CPUs times threads, above the limit of %zu; %s",
		    counter->event->name, counter->ids->len,
		    (LONGEST_BODY - PIPE_ATTR_SIZE) / sizeof(u64),
		    samples_have_counts(counters) ? "remove :S, or choose threads with -t" :
						    "use a newer mini recorder, or -t");
}

static void put_name(GByteArray *out, const struct counter *counter)
{
	GByteArray *body = body_with(EVENT_UPDATE_NAME);

	append_u64(body, g_array_index(counter->ids, u64, 0));
	append_text(body, counter->event->name);
	put_record(out, RECORD_EVENT_UPDATE, body);
}

static void put_text(GByteArray *out, enum feature feature, const char *text)
{
	GByteArray *body;

	if (!text || !*text)
		return;
	body = body_with(feature);
	append_string(body, text);
	put_record(out, RECORD_FEATURE, body);
}

static void put_number(GByteArray *out, enum feature feature, u64 number)
{
	GByteArray *body = body_with(feature);

	append_u64(body, number);
	put_record(out, RECORD_FEATURE, body);
}

static void put_cpus(GByteArray *out, struct target *target)
{
	g_autofree char *info = target_read(target, "proc/cpuinfo", NULL);
	g_autoptr(GArray) online = target_cpus(target, "online", NULL);
	g_autofree char *name = field_of(info, "model name");
	g_autofree char *vendor = field_of(info, "vendor_id");
	g_autofree char *family = field_of(info, "cpu family");
	g_autofree char *model = field_of(info, "model");
	g_autofree char *stepping = field_of(info, "stepping");
	g_autofree char *id = vendor ? g_strjoin(",", vendor, family, model, stepping, NULL) : NULL;
	GByteArray *body = body_with(FEATURE_NRCPUS);

	append_u32(body, target->nr_cpus);
	append_u32(body, online ? online->len : target->nr_cpus);
	put_record(out, RECORD_FEATURE, body);
	put_text(out, FEATURE_CPUDESC, name);
	put_text(out, FEATURE_CPUID, id);
}

static void put_machine(GByteArray *out, struct target *target)
{
	GByteArray *features[NR_FEATURES] = {};
	enum feature feature;

	/* The target is asked only once for a series of files. */
	if (!target->description) {
		target->description = g_byte_array_new();
		machine_describe(target, features);
	}
	for (feature = 0; feature < NR_FEATURES; feature++) {
		if (!features[feature])
			continue;
		put_record(target->description, RECORD_FEATURE,
			   g_byte_array_append(body_with(feature), features[feature]->data,
					       features[feature]->len));
		g_byte_array_unref(features[feature]);
	}
	append(out, target->description->data, target->description->len);
}

static void put_command_line(GByteArray *out, char **argv)
{
	GByteArray *body = body_with(FEATURE_CMDLINE);

	append_u32(body, g_strv_length(argv));
	while (*argv)
		append_string(body, *argv++);
	put_record(out, RECORD_FEATURE, body);
}

static void put_groups(GByteArray *out, const struct counters *counters)
{
	GByteArray *body = body_with(FEATURE_GROUP_DESC);
	u32 i, j, groups = 0;

	append_u32(body, 0);
	for (i = 0; i < counters->len; i++) {
		const struct counter *leader = &counters->all[i];
		u32 members = 1;

		for (j = i + 1;
		     j < counters->len && counters->all[j].event->leader == leader->event; j++)
			members += counters->all[j].open;
		if (members == 1)
			continue;
		append_string(body, leader->event->group_name ?: "{anon_group}");
		append_u32(body, leader->index);
		append_u32(body, members);
		groups++;
	}

	memcpy(body->data + sizeof(u64), &groups, sizeof(groups));
	if (groups)
		put_record(out, RECORD_FEATURE, body);
	else
		g_byte_array_unref(body);
}

/* perf's own clock has no id. It runs from boot like CLOCK_MONOTONIC, so it is given that one. */
static bool put_clock(GByteArray *out, struct target *target, const struct options *options,
		      GError **error)
{
	struct perfnet_clock clock;
	GByteArray *body;

	if (!link_ask(target->link, PERFNET_CLOCK, NULL, 0, &clock, sizeof(clock), error))
		return false;

	if (options->use_clockid)
		put_number(out, FEATURE_CLOCKID, 1);
	body = body_with(FEATURE_CLOCK_DATA);
	append_u32(body, 1);
	append_u32(body, options->use_clockid ? options->clockid : CLOCK_MONOTONIC);
	append_u64(body, le64toh(clock.wall));
	append_u64(body, le64toh(clock.time));
	return put_record(out, RECORD_FEATURE, body);
}

/* TRACING_DATA's payload follows the record, so a record's limit on size does not apply. */
static void put_tracing_data(GByteArray *out, const struct counters *counters)
{
	g_autoptr(GByteArray) data = tracing_data_build(counters);
	GByteArray *body;

	if (!data->len)
		return;

	append_padding(data, 8);
	body = g_byte_array_new();
	append_u32(body, data->len);
	put_record(out, RECORD_TRACING_DATA, body);
	append(out, data->data, data->len);
}

static bool is_marker(const struct counter *counter)
{
	return counter->event->role == EVENT_MARKER;
}

static bool has_tracepoints(const struct counters *counters)
{
	u32 i;

	for (i = 0; i < counters->len; i++) {
		if (counters->all[i].event->format)
			return true;
	}
	return false;
}

/* perf takes only one set of formats, so with other tracepoints the marker's cannot wait. */
GByteArray *preamble_build_late(const struct counters *counters)
{
	struct late_prefix prefix = {
		.header = { RECORD_OBSOLETE, 0, sizeof(prefix) }, .magic = LATE_PREFIX_MAGIC,
	};
	g_autoptr(GByteArray) out = g_byte_array_new();
	const struct counter *marker = counters->all + 1;

	while (marker < counters->all + counters->len && !is_marker(marker))
		marker++;
	if (marker >= counters->all + counters->len || !marker->open || has_tracepoints(counters))
		return NULL;

	append(out, &prefix, sizeof(prefix));
	if (!put_attr(out, counters, marker, 0, NULL))
		return NULL;
	put_name(out, marker);
	put_tracing_data(out, counters);

	prefix.size = out->len;
	memcpy(out->data, &prefix, sizeof(prefix));
	return prefix.size <= UINT16_MAX ? g_steal_pointer(&out) : NULL;
}

GByteArray *preamble_build(const struct counters *counters, const struct options *options,
			   bool marker_is_late, GError **error)
{
	g_autoptr(GByteArray) out = body_with(PERF_MAGIC);
	bool pipes_counts = options->stat_record && output_path_is_pipe(perfdata_path(options));
	/* perf refuses a file of counts without this field, and perf script a pipe with it. */
	u64 more_fields = options->stat_record && !pipes_counts ? PERF_SAMPLE_IDENTIFIER : 0;
	struct target *target = counters->target;
	const struct counter *counter;

	append_u64(out, PIPE_HEADER_SIZE);
	for (counter = counters->all; counter < counters->all + counters->len; counter++) {
		if (counter->open && !(marker_is_late && is_marker(counter)) &&
		    !put_attr(out, counters, counter, more_fields, error))
			return NULL;
	}
	for (counter = counters->all; counter < counters->all + counters->len; counter++) {
		if (counter->open && !(marker_is_late && is_marker(counter)))
			put_name(out, counter);
	}

	put_text(out, FEATURE_HOSTNAME, target->hostname);
	put_text(out, FEATURE_OSRELEASE, target->release);
	put_text(out, FEATURE_VERSION, "perfnet " PERFNET_VERSION);
	put_text(out, FEATURE_ARCH, target->machine);
	put_cpus(out, target);
	put_machine(out, target);
	put_number(out, FEATURE_TOTAL_MEM, target_memory(target).total / 1024);
	put_command_line(out, options->argv);
	put_groups(out, counters);
	if (options->compression)
		packer_describe(out, options->compression);
	if (options->stat_record)
		put_number(out, FEATURE_STAT, 0);
	/* perf stat report needs the formats in a file, and cannot skip them in a pipe. */
	if (!marker_is_late && !pipes_counts)
		put_tracing_data(out, counters);
	return put_clock(out, target, options, error) ? g_steal_pointer(&out) : NULL;
}
