// SPDX-License-Identifier: GPL-2.0
#include "options/value.h"
#include "target/container.h"
#include "target/target.h"
#include "util/message.h"

static char *text_of(GByteArray *bytes)
{
	if (!bytes)
		return NULL;
	append(bytes, "", 1);
	return (char *)g_byte_array_free(bytes, false);
}

static GByteArray *ask_about(struct target *target, u16 type, const char *path, GError **error)
{
	GByteArray *bytes = link_call(target->link, type, path, strlen(path) + 1, error);

	if (!bytes && !link_failure(target->link))
		g_prefix_error(error, "cannot read the target's %s: ", path);
	return bytes;
}

GByteArray *target_read_bytes(struct target *target, const char *path, GError **error)
{
	return ask_about(target, PERFNET_META, path, error);
}

char *target_read(struct target *target, const char *path, GError **error)
{
	return text_of(target_read_bytes(target, path, error));
}

/* In tracefs, "events/enable/format" is as absent as "events/none/format". */
static void treat_as_absent(GError **error)
{
	if (error && *error && (*error)->code == ENOTDIR)
		(*error)->code = ENOENT;
}

static char *source_read(struct event_source *source, const char *path, GError **error)
{
	char *text = target_read((struct target *)source, path, error);

	treat_as_absent(error);
	return text;
}

static char **source_list(struct event_source *source, const char *path, GError **error)
{
	g_autofree char *text = text_of(ask_about((struct target *)source, PERFNET_META_LIST, path,
						  error));

	treat_as_absent(error);
	return text ? g_strsplit(g_strchomp(text), "\n", -1) : NULL;
}

static char *name_of(const char *field, size_t size)
{
	g_autofree char *text = g_strndup(field, size);

	return escape(text);
}

struct target *target_new(struct origin *origin, const struct channel *channel, GError **error)
{
	struct target *target = g_new0(struct target, 1);
	g_autoptr(GByteArray) reply = NULL;
	struct perfnet_reader in = {};
	struct perfnet_info info;

	target->link = link_new(origin, channel);
	reply = link_call(target->link, PERFNET_INFO, NULL, 0, error);
	if (reply)
		in = reader_of(reply);
	if (!perfnet_get(&in, &info, sizeof(info))) {
		if (reply)
			fail(error, EPROTO, "the target broke the protocol: a reply is too short");
		target_free(target);
		return NULL;
	}

	target->hostname = name_of(info.hostname, sizeof(info.hostname));
	target->release = name_of(info.release, sizeof(info.release));
	target->machine = name_of(info.machine, sizeof(info.machine));
	target->word = machine_of(target->machine)->word;
	memcpy(target->boot_id, channel->hello.boot_id, sizeof(target->boot_id));
	target->text = le64toh(info.text);
	target->page_size = le32toh(info.page_size);
	target->nr_cpus = le32toh(info.nr_cpus);
	target->caps = le32toh(channel->hello.caps);
	target->source = (struct event_source) {
		.read = source_read,
		.list = source_list,
		.machine = target->machine,
		.sender = le32toh(info.sender),
		.lacks = perfnet_get_le64(&in),
	};

	if (target->page_size < 4096 || target->page_size & (target->page_size - 1) ||
	    !target->nr_cpus || target->nr_cpus > PERFNET_MAX_CPUS) {
		fail(error, EPROTO,
		     "the target claims pages of %u bytes and %u CPUs; the limit is %d",
		     target->page_size, target->nr_cpus, PERFNET_MAX_CPUS);
		target_free(target);
		return NULL;
	}
	return target;
}

void target_free(struct target *target)
{
	if (!target)
		return;

	link_free(target->link);
	g_clear_pointer(&target->description, g_byte_array_unref);
	g_free(target->hostname);
	g_free(target->release);
	g_free(target->machine);
	g_free(target);
}

char *field_of(const char *text, const char *key)
{
	const char *line;

	for (line = text; line && *line; line = strchr(line + 1, '\n')) {
		const char *rest = line + (*line == '\n');

		if (!g_str_has_prefix(rest, key))
			continue;
		rest += strlen(key);
		rest += strspn(rest, " \t");
		if (*rest == ':') {
			g_autofree char *value = g_strndup(rest + 1,
							   MIN(strcspn(rest + 1, "\n"), 200));

			return escape(g_strstrip(value));
		}
	}
	return NULL;
}

GArray *target_cpus(struct target *target, const char *which, GError **error)
{
	g_autofree char *path = g_strconcat("sys/devices/system/cpu/", which, NULL);
	g_autofree char *text = target_read(target, path, error);
	g_autoptr(GArray) cpus = g_array_new(false, false, sizeof(u32));

	if (!text)
		return NULL;
	if (!value_cpus(g_strstrip(text), cpus, NULL)) {
		fail(error, EPROTO, "the target's %s is not a list of CPUs", path);
		return NULL;
	}
	return g_steal_pointer(&cpus);
}

static u64 bytes_in(const char *meminfo, const char *key, u64 otherwise)
{
	g_autofree char *kib = field_of(meminfo, key);

	return kib ? g_ascii_strtoull(kib, NULL, 10) * 1024 : otherwise;
}

bool target_begin_without_rings(struct target *target, const struct options *options,
				GError **error)
{
	struct perfnet_begin begin = {
		.flags = htole32(PERFNET_BEGIN_CLOCKID),
		.clockid = htole32(CLOCK_MONOTONIC),
		.resume_ms = htole32((u32)(options->resume_timeout * 1000)),
	};

	return link_begin(target->link, &begin, error);
}

bool target_can_do(const struct target *target, const char *option, GError **error)
{
	return target->caps & PERFNET_CAP_TASKS ||
	       fail(error, EOPNOTSUPP, "the target's perfnet is too old for %s; update it", option);
}

bool target_time(struct target *target, u64 *time, GError **error)
{
	struct perfnet_clock clock;

	if (!link_ask(target->link, PERFNET_CLOCK, NULL, 0, &clock, sizeof(clock), error))
		return false;
	*time = le64toh(clock.time);
	return true;
}

struct target_memory target_memory(struct target *target)
{
	g_autofree char *text = target_read(target, "proc/meminfo", NULL);
	u64 available = bytes_in(text, "MemAvailable", UINT64_MAX);

	return (struct target_memory) {
		.total = bytes_in(text, "LowTotal", 0) ?: bytes_in(text, "MemTotal", 0),
		.available = available - MIN(available, bytes_in(text, "CmaFree", 0)),
	};
}

bool target_merge_options(struct target *target, struct options *options, GError **error)
{
	g_autoptr(GByteArray) reply = link_call(target->link, PERFNET_OPTIONS, NULL, 0, error);
	struct adopted adopted = {
		!options_have_tasks(options), !options->cgroups, !options->events->len,
	};
	struct target_options given;
	struct perfnet_reader in;

	if (!reply)
		return false;

	in = reader_of(reply);
	given.events = perfnet_get_text(&in);
	given.freq = perfnet_get_text(&in);
	given.callgraph = perfnet_get_text(&in);
	given.record = perfnet_get_text(&in);
	if (!options_merge_target(options, &given, error))
		return false;

	adopted.cgroups = adopted.cgroups && options->cgroups;
	return container_translate(options, adopted, in, error);
}
